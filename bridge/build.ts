// Bundles the bridge and its TUI plugin into the files that the omos binary embeds. With `--check`,
// fails if one of those is stale.

import { hash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";

const NOTICE = `for OpenCode v1 and v2. \`omos install\` writes this file and keeps it current.
// It is generated from bridge/src in the omos repository. Do not edit it.`;

/** Bundles `entryPoint`, writes or checks `src/assets/FILE_NAME`, and returns the bundle. */
function emitBundle(entryPoint: string, fileName: string, banner: string): string {
  const { outputFiles } = buildSync({
    absWorkingDir: import.meta.dirname,
    entryPoints: [entryPoint],
    banner: { js: banner },
    bundle: true,
    // OpenCode provides these.
    external: ["@opentui/solid", "solid-js"],
    format: "esm",
    platform: "node",
    target: "es2024",
    write: false,
  });
  const bundle = outputFiles[0].text;

  const path = join(import.meta.dirname, "../src/assets", fileName);
  if (!process.argv.includes("--check")) {
    writeFileSync(path, bundle);
  } else if (readFileSync(path, "utf8") !== bundle) {
    console.error(`src/assets/${fileName} is stale; run \`npm run build\` in bridge/`);
    process.exitCode = 1;
  }
  return bundle;
}

const tuiBundle = emitBundle("src/tui/index.ts", "tui.js", `// The omos TUI plugin, ${NOTICE}`);
// omos updates both files when the bridge is outdated, so the bridge changes with the TUI plugin.
const tuiHash = hash("sha256", tuiBundle).slice(0, 16);
emitBundle("src/index.ts", "bridge.js", `// The omos bridge, ${NOTICE}\n// TUI plugin: ${tuiHash}`);
