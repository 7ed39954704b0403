// The time of the tools that everything.mjs leaves out, which need a screen, a language server, a
// framework, a model, a host or a person. The last three are stand-ins that answer at once.
//
//   PROFILE=release sh support/isolate node measure/surroundings.mjs

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { APPS, idOf, install } from "../support/apps.mjs";
import { startHosts } from "../support/hosts.mjs";
import { addDesktop } from "../support/window.mjs";
import { idIn, native, until, World } from "../support/world.mjs";
import { Timings } from "./timings.mjs";

const world = new World(native, { DBUS_SYSTEM_BUS_ADDRESS: "unix:path=/none" });
const [app, attachment] = [APPS["React 19"], Buffer.alloc(1 << 20)];
const transcript = [
  { id: "one", cwd: world.project, timestamp: "2026-01-01" },
  ...Array(200).fill({ role: "user", content: [{ text: "Go on" }] }),
];
world.write({
  ...app.files,
  "cart.py": "def tax0(price):\n    return price / 5\n",
  "till.py": "from cart import tax0\n\nprint(tax0(1))\n",
  "../bin/xdg-open": "#!/bin/sh\n",
  "../home/.codex/sessions/one.jsonl": transcript.map((payload) => JSON.stringify({ payload })).join("\n"),
});
install(world, app);
fs.chmodSync(world.path("../bin/xdg-open"), 0o755);
world.env.PATH = [world.path("../bin"), path.resolve("node_modules/.bin"), process.env.PATH].join(":");
await addDesktop(world);
const context = { after: (cleanup) => world.cleanups.push(cleanup) };
const host = await startHosts(context, world, ["files.oaiusercontent.com"], (_, response) => response.end(attachment));
const answer = JSON.stringify({ data: [{ id: "tiny" }], choices: [{ message: { content: "A note" } }] });
const model = http.createServer((request, response) => request.resume().on("end", () => response.end(answer)));
await once(model.listen(0, "127.0.0.1"), "listening");
context.after(() => model.close().closeAllConnections());

await world.cli("project", "add", world.project, "--name", "app", "--mode", "full");
await world.cli("project", "add", world.path("../bin"), "--name", "asks", "--mode", "ask");
await world.cli("settings", "set", "model_url", `http://127.0.0.1:${model.address().port}/v1`);
await world.cli("settings", "set", "share_agent_history", "true");
// While something shows the queue, no window is opened for a request.
world.spawn(["-qc", `${native.command[0]} serve`, "/dev/null"], ["script"]);
await world.running();
const options = { capabilities: { elicitation: { form: {} } }, modern: true };
const clients = { local: await world.stdio([], options), web: await world.http("web", [], options) };

const timings = new Timings(["A small project"]);
let [serial, renames] = [0, 0];
for (const [name, client] of Object.entries(clients)) {
  await world.cli("client", "set", name, "--tools", "full", "--relay", "true");
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { allow: true } }));
  const call = async (tool, args, expected = /^(?![a-z_]+: )/) => {
    const isInProject = !args.id && !["project_manage", "screen_list"].includes(tool);
    const reply = await client.call(tool, isInProject ? { project: "app", ...args } : args);
    assert.match(reply, expected, `${tool}: ${reply}`);
    return reply;
  };
  const time = (tool, args, { note = "", expected } = {}) =>
    timings.time(`\`${tool}\`${note}`, 0, (prepared) => call(tool, prepared, expected), args);

  const terminal = idIn(await call("execute_shell", { command: "cat", tty: true, wait_seconds: 0 }, /^running/));
  await time("shell_input", () => ({ id: terminal, text: `${serial++}` }), { expected: /^running/ });
  await call("shell_cancel", { id: terminal });
  await time("project_manage", () => ({ action: "rename", name: "asks", new_name: `a${serial++}`, wait_seconds: 0 }), {
    note: ", until it is queued",
    expected: /^pending/,
  });
  const write = () => ({ project: "asks", path: `${serial++}.txt`, content: "a" });
  await time("action_review", async () => ({ id: await client.ask("file_write", write()) }), { note: " of a write" });
  const download_url = `https://files.oaiusercontent.com:${host.port}/file`;
  await time("file_import", () => ({ file: { download_url, file_id: "file_1" }, path: `${serial++}.bin` }), {
    note: " of 1 MiB over TLS",
  });
  await time("agent_history", () => ({ session: "one" }));
  await time("local_complete", () => ({ prompt: `${serial++}` }));
  await time("local_summarize", () => ({ path: "cart.py" }));
  await time("screen_list", () => ({ project: "app" }));
  await time("screenshot_capture", () => ({}));
  await time("browser_open", () => ({ url: `http://localhost/${serial++}` }));

  const [use, exact] = [{ path: "till.py", line: 3, column: 8 }, /\[exact/];
  await time("code_reindex", () => ({}));
  await until(async () => exact.test(await call("code_definition", use)));
  await time("code_definition", () => use, { note: ", exact", expected: exact });
  await time("code_references", () => use, { note: ", exact", expected: exact });
  await time("code_rename", () => ({ ...use, new_name: `tax${++renames}` }));

  const page = await call("frontend_session_start", {});
  const id = idIn(page, "web");
  await time("frontend_source", () => ({ id, element: idOf(page, "Buy now") }));
  await call("frontend_session_stop", { id });
}
timings.print();
await world.close();
