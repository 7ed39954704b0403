import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/** Every entry below `folder` but `.git`, with its mode and its content's hash or its link's target. */
export function tree(folder, prefix = "") {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).filter(({ name }) => name !== ".git");
  return entries.flatMap((entry) => {
    const [full, name] = [path.join(folder, entry.name), prefix + entry.name];
    const mode = (fs.lstatSync(full).mode & 0o777).toString(8);
    if (entry.isSymbolicLink()) return `${name} -> ${fs.readlinkSync(full)}`;
    if (entry.isDirectory()) return [`${name}/ ${mode}`, ...tree(full, `${name}/`)];
    return `${name} ${mode} ${createHash("md5").update(fs.readFileSync(full)).digest("hex")}`;
  });
}

/** A repeatable source of whole numbers below a bound. */
export function seeded(seed) {
  let count = 0;
  return (bound) => createHash("md5").update(`${seed} ${count++}`).digest().readUInt32LE() % bound;
}

export const envelope = (...parts) => `*** Begin Patch\n${parts.join("")}*** End Patch\n`;
export const update = (name, old, now) => `*** Update File: ${name}\n@@\n-${old}\n+${now}\n`;
