// Times reads for load.mjs, from a process that does nothing else.

import assert from "node:assert/strict";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { request, toolCall } from "../support/raw.mjs";

const [url, token] = process.argv.slice(2);
const options = { headers: { Authorization: `Bearer ${token}` }, agent: new http.Agent({ keepAlive: true }) };
const times = [];
process.on("message", () => process.send(times.splice(0)));
for (;;) {
  await sleep(20);
  const start = performance.now();
  const { text } = await request(url, {
    ...options,
    body: toolCall("file_read", { project: "build", path: "main.c", max_lines: 200 }),
  });
  times.push(performance.now() - start);
  assert.match(text, /lines 1-200 of/);
}
