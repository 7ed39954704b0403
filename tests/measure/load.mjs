// 100,000 mixed calls from 32 clients, beside a build and the indexing of a large project.
//
//   PROFILE=release node measure/load.mjs LARGE_PROJECT

import { fork } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { addClient, load } from "../support/load.mjs";
import { native, World } from "../support/world.mjs";

const world = new World(native, {});
const { pid } = await world.serve();
await world.cli("project", "add", process.argv[2], "--name", "large", "--mode", "read-only");
const functions = Array.from({ length: 3000 }, (_, n) => `int f${n}(int x) { return x * ${n} % 7; }\n`);
world.write({ "../build/main.c": functions.join("") });
await world.cli("project", "add", world.path("../build"), "--mode", "project");
const call = await addClient(world, "builder", "--tools", "full");
const command = "while cc -O2 -c main.c -o /tmp/main.o; do :; done";
await call("execute_shell", { project: "build", command, timeout_seconds: 3600, wait_seconds: 0 });

let isOver = false;
const indexing = (async () => {
  for (; !isOver; await world.cli("inspect", "large")) await call("code_reindex", { project: "large" });
})().catch((error) => isOver || Promise.reject(error));

function onProgress(made) {
  if (made % 10_000) return;
  const kib = fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/RssAnon:\s*(\d+)/)[1];
  console.log(`${made} calls: ${kib >> 10} MiB private, ${fs.readdirSync(`/proc/${pid}/fd`).length} descriptors`);
}
const { url, token } = await world.cli("client", "add", "reader");
const reader = fork(`${import.meta.dirname}/reader.mjs`, [url, token], { detached: true });
async function report(when) {
  reader.send("report");
  const reads = (await once(reader, "message"))[0].sort((a, b) => a - b);
  const at = (share) => reads[Math.floor(reads.length * share)].toFixed(1);
  console.log(`Reads ${when}: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms`);
}
try {
  await sleep(30_000);
  await report("beside the build and the index");
  await load(world, 100_000, { pause: 50, onProgress });
  await report("with the 32 clients too");
} finally {
  isOver = true;
  reader.kill();
  await world.close();
  await indexing;
}
