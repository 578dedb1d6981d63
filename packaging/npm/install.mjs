// Puts the platform's program in the launcher's place, so that `terret` on PATH is native code. It runs before npm
// links commands, because on Windows npm decides then how a command is started. Nothing is downloaded.
import { chmodSync, copyFileSync, renameSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const name = `terret-${process.platform}-${process.arch}`;
const command = fileURLToPath(new URL("bin/terret.exe", import.meta.url));
const draft = `${command}.new`;

/** @returns {string} the path of the program in the platform's package */
function program() {
  const file = process.platform === "win32" ? "terret.exe" : "terret";
  return createRequire(import.meta.url).resolve(`${name}/bin/${file}`);
}

try {
  copyFileSync(program(), draft);
  chmodSync(draft, 0o755);
  renameSync(draft, command);
} catch (error) {
  rmSync(draft, { force: true });
  console.error(`terret: cannot take the program from ${name}: ${error instanceof Error ? error.message : error}`);
  console.error("Install terret with its optional dependencies, or build it with cargo on any other platform.");
  process.exit(1);
}
