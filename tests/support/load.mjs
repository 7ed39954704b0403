// Many clients at once, with edits to the same files, approvals and revocations.

import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { request, toolCall } from "./raw.mjs";
import { seeded } from "./trees.mjs";
import { idIn } from "./world.mjs";

const CLIENTS = 32;
const SHARED = 4;

/** Adds an HTTP client, and gives a function that calls a tool as that client. */
export async function addClient(world, name, ...args) {
  const { url, token } = await world.cli("client", "add", name, ...args);
  const options = { headers: { Authorization: `Bearer ${token}` }, agent: new http.Agent({ keepAlive: true }) };
  const call = async (tool, args) => {
    const { status, json, text } = await request(url, { ...options, body: toolCall(tool, args) });
    return json?.result?.content[0].text ?? `HTTP ${status} ${text}`;
  };
  call.close = () => options.agent.destroy();
  world.cleanups.push(call.close);
  return call;
}

/**
 * Makes at least `total` calls to a running server, checks every outcome, and gives the number of calls.
 * Each client rests for `pause` milliseconds on average between its calls.
 */
export async function load(world, total, { pause = 0, onProgress = () => {} } = {}) {
  const numbers = Array.from({ length: CLIENTS }, (_, number) => number);
  const counts = Array.from({ length: SHARED }, () => numbers.map(() => 0));
  const shown = (file) => counts[file].map((count, client) => `<${client}=${count}>\n`).join("");
  world.write(Object.fromEntries(counts.map((_, file) => [`shared${file}`, shown(file)])));
  world.write({ text: "a line of some length, to be read\n".repeat(200), runs: "", "../asks/keep": "" });
  await world.cli("project", "add", world.project, "--name", "app", "--mode", "project");
  await world.cli("project", "add", world.path("../asks"), "--mode", "ask");
  const [runs, allowed, latestJob] = [[], ["keep"], []];
  let made = 0;

  async function client(own) {
    const random = seeded(own + 1);
    let send = await addClient(world, `c${own}`);
    const call = async (tool, args, expected) => {
      onProgress(++made);
      const reply = await send(tool, { project: "app", ...args });
      assert.match(reply, expected, `${tool} of c${own}: ${reply}`);
      return reply;
    };
    const ask = async (key) => {
      const args = { project: "asks", command: `mkdir ${key}`, wait_seconds: 0 };
      return idIn(await call("execute_shell", args, /^pending/));
    };
    const deeds = [
      [600, () => call("file_read", { path: "text" }, /lines 1-200 of 200/)],
      [120, () => call("text_search", { query: `<${own}=`, glob: "shared*" }, /^4 matches in 4 files/)],
      [50, () => call("directory_list", {}, /shared3/)],
      [
        150,
        async () => {
          const file = random(SHARED);
          const [old_text, new_text] = [counts[file][own], ++counts[file][own]].map((count) => `<${own}=${count}>`);
          await call("file_edit", { path: `shared${file}`, old_text, new_text }, /^Edited/);
        },
      ],
      [
        20,
        async (key) => {
          const args = { command: `echo ${key} >> runs`, idempotency_key: key };
          const [first, second] = await Promise.all([1, 2].map(() => call("execute_shell", args, /^exit 0/)));
          assert.equal(idIn(first), idIn(second));
          latestJob[own] = idIn(first);
          runs.push(key);
        },
      ],
      [
        50,
        async () => {
          const id = latestJob[(own + 1 + random(CLIENTS - 1)) % CLIENTS];
          if (id) await call(["shell_status", "action_status", "shell_cancel"][random(3)], { id }, /^not_found/);
        },
      ],
      [
        8,
        async (key) => {
          const [id, allows] = [await ask(key), random(2)];
          await world.cli(allows ? "approve" : "deny", id);
          await call("action_status", { id }, allows ? /^exit 0/ : /^denied/);
          if (allows) allowed.push(key);
        },
      ],
      [
        2,
        async (key) => {
          const id = await ask(key);
          await world.cli("client", "revoke", `c${own}`);
          await call("file_read", { path: "text" }, /^HTTP 401/);
          assert.notEqual((await world.run("approve", id)).code, 0);
          send.close();
          send = await addClient(world, `c${own}`);
        },
      ],
    ].flatMap(([weight, deed]) => Array(weight).fill(deed));
    for (let turn = 0; made < total; turn++) {
      await deeds[random(deeds.length)](`k${own}-${turn}`);
      if (pause) await sleep(random(2 * pause));
    }
  }

  await Promise.all(numbers.map(client));
  for (const file of counts.keys()) assert.equal(world.read(`shared${file}`), shown(file));
  assert.deepEqual(world.read("runs").split("\n").filter(Boolean).sort(), runs.sort());
  assert.deepEqual(fs.readdirSync(world.path("../asks")).sort(), allowed.sort());
  return made;
}
