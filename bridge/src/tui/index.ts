// The TUI plugin's entry point. It reports sessions to `omos serve`, and draws what that sends.

import { startV1Tui } from "./v1.ts";
import { startV2Tui } from "./v2.ts";

export default { id: "omos", tui: startV1Tui, setup: startV2Tui };
