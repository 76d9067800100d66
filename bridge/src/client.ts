// Runs `omos hook`: one process for each event, which exchanges lines of JSON on its standard
// streams.

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { InterimMessage, PermissionRequest } from "./protocol.ts";

const REPLY_TIMEOUT_MS = 150_000;

/** Asks the user for permission, and rejects if it is not granted. */
export type AskUser = (request: PermissionRequest) => Promise<unknown>;

/** Returns the patterns that the answer "always" approves for `action` on `resource`. */
export function listAlwaysPatterns(action: string, resource: string): string[] {
  // A stored pattern would also approve an external agent's later requests that it matches.
  if (action === "acp_request") return [];
  return ["webfetch", "grep", "edit"].includes(action) ? ["*"] : [resource];
}

export interface CallOptions {
  /** Cancels the call. A call without a signal times out after `REPLY_TIMEOUT_MS`. */
  signal?: AbortSignal;
  ask?: AskUser;
  reportProgress?: (title: string) => unknown;
}

/** The part of a child process that Bun and Node.js have in common. */
export interface OmosProcess {
  stdin: { write(text: string): unknown; end(): unknown };
  stdout: AsyncIterable<Uint8Array>;
  stderr: AsyncIterable<Uint8Array>;
  kill(): unknown;
}

declare const Bun: { spawn(command: string[], options: object): OmosProcess } | undefined;

function getBinaryRecordPath(): string {
  const stateHome = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return join(stateHome, "omos", "binary");
}

/**
 * Whether this user has installed a bridge, as opposed to having only the one that a repository
 * contains.
 */
export function hasUserInstallation(): boolean {
  const configDirectories = [
    join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode"),
    join(homedir(), ".opencode"),
    process.env.OPENCODE_CONFIG_DIR,
  ];
  return (
    existsSync(getBinaryRecordPath()) ||
    configDirectories.some((path) => path && existsSync(join(path, "plugins", "omos.js")))
  );
}

/** Returns the path that `omos install` recorded, or else `omos`, to be found on `PATH`. */
function findBinary(): string {
  const recordPath = getBinaryRecordPath();
  const binaryPath = existsSync(recordPath) ? readFileSync(recordPath, "utf8").trim() : "";
  return existsSync(binaryPath) ? binaryPath : "omos";
}

export async function spawnOmos(subcommand: "hook" | "serve"): Promise<OmosProcess> {
  // In its own process group, omos outlives a killed host long enough to stop its children.
  const detached = process.platform !== "win32";
  const options = { cwd: homedir(), env: process.env, detached, windowsHide: true };

  // Under Bun, loading Node's streams would cost more than the whole call.
  if (typeof Bun !== "undefined") {
    return Bun.spawn([findBinary(), subcommand], { ...options, stdin: "pipe", stderr: "pipe" });
  }
  const { spawn } = await import("node:child_process");
  const child = spawn(findBinary(), [subcommand], options);
  child.stdin.on("error", () => {});
  return new Promise((resolve, reject) => {
    child.on("spawn", () => resolve(child)).on("error", reject);
  });
}

/** Yields each complete line of the UTF-8 `stream`, without its line ending. */
export async function* readLines(stream: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partialLine = "";
  for await (const chunk of stream) {
    // Only the new text is searched, so that a long line takes linear time.
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop() ?? "";
    yield* lines;
  }
}

/**
 * Serializes `value` as one line. Lone surrogates are replaced, since omos rejects them as invalid
 * JSON.
 */
export function serializeLine(value: unknown): string {
  const replacer = (_key: string, item: unknown): unknown =>
    typeof item === "string" ? item.toWellFormed() : item;
  return `${JSON.stringify(value, replacer)}\n`;
}

/** Runs `write` and ignores its failure: if omos has exited, its missing reply reports that. */
export async function ignoreWriteError(write: () => unknown): Promise<void> {
  try {
    await write();
  } catch {}
}

async function isGranted(ask: AskUser | undefined, request: PermissionRequest): Promise<boolean> {
  if (!ask) return false;
  try {
    await ask(request);
    return true;
  } catch {
    return false;
  }
}

/**
 * Sends `event` to a new `omos hook` and returns its reply. Rejects with omos's stderr if there is
 * none.
 */
export async function callHook(event: object, options: CallOptions): Promise<unknown> {
  const { signal, ask, reportProgress } = options;
  const child = await spawnOmos("hook");
  const timer = signal ? undefined : setTimeout(() => child.kill(), REPLY_TIMEOUT_MS);
  const sendLine = (value: unknown) =>
    ignoreWriteError(() => child.stdin.write(serializeLine(value)));
  const closeInput = () => ignoreWriteError(() => child.stdin.end());

  signal?.addEventListener("abort", closeInput);
  sendLine(event);
  if (signal?.aborted) closeInput();

  try {
    for await (const line of readLines(child.stdout)) {
      const message: InterimMessage = JSON.parse(line);
      if (message.progress) {
        await reportProgress?.(message.progress);
      } else if (message.ask) {
        // Not awaited: omos may time out and reply while the question is open.
        isGranted(ask, message as PermissionRequest).then(sendLine);
      } else {
        return message;
      }
    }
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", closeInput);
    closeInput();
  }

  let stderr = "";
  for await (const line of readLines(child.stderr)) stderr += `${line} `;
  throw new Error(stderr.trim() || "it sent no reply");
}
