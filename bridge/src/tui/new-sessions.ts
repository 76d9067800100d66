// Keeps a session's preset out of new sessions. The TUI starts a new session on the model of the
// previous one, as if the user had chosen it, and gives a plugin no way to change that model.

import type { JsonObject } from "../protocol.ts";
import { addSelection } from "../session-presets.ts";

interface SessionClient {
  create(input?: { metadata?: JsonObject | null }, options?: never): unknown;
}

/** Makes each session that `client` creates replace the result of `findCarriedModel`, if any. */
export function markNewSessions(
  client: SessionClient,
  findCarriedModel: () => string | undefined,
): void {
  const create = client.create.bind(client);
  client.create = (input, options) => {
    const replaces = findCarriedModel();
    if (!replaces) return create(input, options);
    const metadata = addSelection(input?.metadata ?? {}, { preset: null, replaces });
    return create({ ...input, metadata }, options);
  };
}
