// The Windows build of the console program, under Wine.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { target } from "./world.mjs";

const prefix = path.join(target, "wine");
// Wine may say why a program did not start, and nothing else.
const env = { WINEPREFIX: prefix, WINEDEBUG: "-all,err+virtual,err+module", WINEDLLOVERRIDES: "mscoree,mshtml=" };
const quietly = { env: { PATH: process.env.PATH, HOME: target, LANG: "C.UTF-8", ...env }, stdio: "ignore" };

export const wine = {
  command: ["wine", path.join(target, "x86_64-pc-windows-gnu/debug/deskgate.exe")],
  env,
  path: (local) => `Z:${local.replaceAll("/", "\\")}`,
};

export function startWine() {
  fs.mkdirSync(prefix, { recursive: true });
  // Started here, Wine's services stay up between commands and hold none of a test's pipes.
  stopWine();
  execFileSync("wineserver", ["--persistent=600"], quietly);
  execFileSync("wineboot", [], quietly);
  const library = path.join(prefix, "drive_c/windows/system32/bcryptprimitives.dll");
  if (!fs.existsSync(library)) {
    // Wine 8 lacks this library, from which Rust's standard library takes one function.
    const exports = path.join(prefix, "bcryptprimitives.def");
    fs.writeFileSync(exports, "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n");
    execFileSync("x86_64-w64-mingw32-gcc", ["-shared", "-o", library, exports]);
  }
}

export function stopWine() {
  execFileSync("sh", ["-c", "wineserver --kill; wineserver --wait"], quietly);
}
