// The time of each tool that works on files, code, commands or a page, and of the CLI's commands,
// with 20 projects registered and a long history. It writes in the projects, so give it copies.
//
//   PROFILE=release node measure/everything.mjs FOLDER:SOURCE_FILE:SYMBOL…

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { addClient } from "../support/load.mjs";
import { idIn, native, World } from "../support/world.mjs";
import { Timings } from "./timings.mjs";

const world = new World(native, {});
const site = http.createServer((_, response) => response.end("<!doctype html><button>Go</button>")).unref();
await once(site.listen(0, "127.0.0.1"), "listening");
const origin = `http://localhost:${site.address().port}`;
const subjects = process.argv.slice(2).map((argument) => argument.split(":"));
const spares = Array.from({ length: 20 - subjects.length }, (_, n) => `../spare${n}`);
for (const spare of spares) world.write({ [`${spare}/a`]: "" });
for (const folder of [...subjects.map(([folder]) => folder), ...spares]) {
  const { name } = await world.cli("project", "add", world.path(folder), "--mode", "project");
  await world.cli("project", "set", name, "--language-servers", "off", "--dev-url", origin);
}
const database = new DatabaseSync(`${world.data}/deskgate.db`);
database.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
  INSERT INTO activity SELECT NULL, ${Date.now()}, 'local', 'app', 'file_read', 'src/file' || i, 'ok', NULL FROM n`);
database.close();
const clients = [(await world.stdio(["--tools", "full"])).call, await addClient(world, "web", "--tools", "full")];

const timings = new Timings(subjects.map(([folder]) => path.basename(folder)));
const { time } = timings;

let serial = 0;
for (const [column, [folder, file, symbol]] of subjects.entries()) {
  const project = path.basename(folder);
  await world.cli("inspect", project);
  for (let edit = 0; edit < 1000; edit++) {
    await clients[1]("file_write", { project, path: "scratch.txt", content: `${edit}`, overwrite: true });
  }
  for (const send of clients) {
    let last;
    const call = async (tool, args) => {
      last = await send(tool, tool === "project_list" || args.id ? args : { project, ...args });
      assert.doesNotMatch(last, /^(HTTP|[a-z_]+: )/, tool);
      return last;
    };
    const [written, moved] = [[], []];
    const keep = (list, name = `scratch${serial++}.txt`) => list.push(name) && name;
    const step = (tool, args) => ({ tool, arguments: args });
    const calls = {
      project_list: () => ({}),
      project_open: () => ({}),
      directory_list: () => ({ depth: 2 }),
      file_read: () => ({ path: file }),
      text_search: () => ({ query: symbol }),
      file_write: () => ({ path: keep(written), content: "one\n" }),
      file_edit: () => ({ path: written.at(serial++ % 6), old_text: "one", new_text: "two" }),
      file_patch: () => ({
        patch: `--- a/${written.at(serial % 6)}\n+++ b/${written.at(serial++ % 6)}\n@@ -1 +1 @@\n-two\n+six\n`,
      }),
      file_move: () => ({ from: written.pop(), to: keep(moved) }),
      file_delete: () => ({ path: moved.pop() }),
      changes_undo: () => ({}),
      execute_shell: () => ({ command: `echo ${serial++}` }),
      shell_status: () => ({ id: idIn(last) }),
      action_status: () => ({ id: idIn(last) }),
      shell_cancel: () => ({ id: idIn(last) }),
      show_changes: () => ({}),
      git_history: () => ({}),
      code_overview: () => ({}),
      code_symbols: () => ({ query: symbol.slice(0, -2) }),
      ...Object.fromEntries(
        ["definition", "references", "context", "hierarchy", "impact"].map((name) => [
          `code_${name}`,
          () => ({ symbol }),
        ]),
      ),
      code_diagnostics: () => ({ path: file }),
      plan_run: () => ({ steps: [step("text_search", { query: symbol }), step("file_read", { path: file })] }),
      plan_apply: () => ({
        steps: [step("file_write", { path: keep([]), content: "a" }), step("execute_shell", { command: "true" })],
      }),
      handoff_write: () => ({ plan: `Step ${serial++}` }),
      handoff_status: () => ({ wait_seconds: 0 }),
      context_export: () => ({ query: symbol }),
    };
    for (const [tool, args] of Object.entries(calls)) await time(`\`${tool}\``, column, () => call(tool, args()));
    const open = async () => idIn(await call("frontend_session_start", {}), "web");
    await time("`frontend_session_start` and `_stop`", column, async () =>
      call("frontend_session_stop", { id: await open() }),
    );
    const id = await open();
    for (const [tool, args] of Object.entries({
      frontend_snapshot: {},
      frontend_inspect: { element: "e1" },
      frontend_act: { action: "click", element: "e1" },
    }))
      await time(`\`${tool}\``, column, () => call(tool, { id, ...args }));
    await call("frontend_session_stop", { id });
  }
  const commands = [
    ...[
      "status",
      "doctor",
      "project list",
      "client list",
      "approvals",
      "grants",
      "jobs",
      "screenshots",
      "activity",
      "activity --search zzz",
      "settings get",
      "settings set history_days 30",
    ].map((line) => [line]),
    ...[
      "history --project",
      "inspect",
      "review",
      "context --project",
      "handoff --project",
      "undo --project",
      "project set --mode project",
    ].map((line) => [line, project]),
  ];
  for (const [line, ...rest] of commands) {
    const run = () => world.cli(...line.split(" "), ...rest);
    await time(`\`deskgate ${line.replace(/ --(project|mode .*)| history_days.*/, "")}\``, column, run);
  }
}

timings.print();
await world.close();
