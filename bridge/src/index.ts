// The plugin's entry point. It translates OpenCode's events for `omos hook` and holds no policy.

import { startV1 } from "./v1.ts";
import { startV2 } from "./v2.ts";

export default { id: "omos", server: startV1, setup: startV2 };
