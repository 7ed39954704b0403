import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { request, toolCall } from "./support/raw.mjs";
import { until, World } from "./support/world.mjs";

test("a data folder of format 1 opens whole, and its waiting requests still run", async (t) => {
  const world = await World.create(t, { mode: null, files: { "a.txt": "one\ntwo\n" } });
  fs.mkdirSync(world.data, { mode: 0o700 });
  const database = new DatabaseSync(path.join(world.data, "deskgate.db"), { enableForeignKeyConstraints: false });
  for (const file of ["../crates/store/migrations/1.sql", "stored/1.sql"]) {
    database.exec(fs.readFileSync(path.join(import.meta.dirname, file), "utf8"));
  }
  database.exec("PRAGMA user_version = 1");
  database.prepare("UPDATE projects SET path = ?").run(world.project);
  database.close();

  const [project] = await world.cli("project", "list");
  assert.deepEqual([project.name, project.mode, project.full_until], ["shop", "ask", null]);
  assert.deepEqual(
    (await world.cli("client", "list")).map(({ name }) => name),
    ["editor", "terminal"],
  );
  assert.equal(await world.cli("settings", "get", "history_days"), 36500);
  assert.equal((await world.cli("activity")).length, 10);
  assert.match((await world.run("call", "execute_shell", '{"command":"echo two >> a.txt"}')).stdout, /^exit 0/);
  world.write({ "a.txt": "one\ntwo\n" });
  const waiting = await world.cli("approvals");
  assert.equal(waiting.length, 2);
  for (const { id } of waiting) await world.cli("approve", id);
  await until(() => world.read("a.txt") === "1\ntwo\n");
});

test("a data folder of format 2 keeps its clients, grants, results and undo", async (t) => {
  const world = await World.create(t, { mode: null, files: { "a.txt": "one\n2\n", "b.txt": "made\n" } });
  fs.cpSync(path.join(import.meta.dirname, "stored/2"), world.data, { recursive: true });
  const database = new DatabaseSync(path.join(world.data, "deskgate.db"));
  database.prepare("UPDATE projects SET path = ?").run(world.project);
  database.close();

  const [project] = await world.cli("project", "list");
  assert.deepEqual([project.ports, project.dev_command, project.language_servers], [[5432], "npm run dev", "off"]);
  assert.equal((await world.cli("grants")).length, 1);
  const { url } = await world.serve();
  // It opens nothing but this fixture.
  const headers = { Authorization: "Bearer dg_SoxIUIIjrCyCzwpJqyyvKu9iQXlxDWJC9UlT_-E4fkQ" };
  assert.match((await request(url, { headers, body: toolCall("project_list") })).text, /shop/);
  const edit = { path: "a.txt", old_text: "two", new_text: "2", idempotency_key: "first" };
  assert.match((await world.run("call", "file_edit", JSON.stringify(edit))).stdout, /^Edited a.txt/);
  assert.equal((await world.run("jobs", "show", "job_hyeofnqyigp3")).stdout, "made\n");
  await world.cli("undo", "chk_lkcfo6op7eti", "--and-later");
  assert.deepEqual([world.read("a.txt"), world.exists("b.txt")], ["one\ntwo\n", false]);
});

test("a history of format 1 learns the access lists, and shows no change for that", async (t) => {
  const world = await World.create(t, { mode: "full", files: { a: "one\n" } });
  const list = () => execSync("getfacl -n a", { cwd: world.project, encoding: "utf8" });
  const sh = (command) => world.run("call", "execute_shell", JSON.stringify({ command }));
  execSync("setfacl -m u:1001:rw a", { cwd: world.project });
  const before = list();
  // A file that is any younger is read again anyway.
  await sleep(2100);
  await sh("true");
  await world.cli("stop");
  const database = new DatabaseSync(fs.globSync(path.join(world.data, "history/*/history.db"))[0]);
  database.exec("UPDATE baseline SET state = json_remove(state, '$.owner', '$.attributes'); PRAGMA user_version = 1");
  database.close();
  await sh("rm a");
  assert.equal((await world.cli("history")).length, 1);
  await world.cli("undo", "--all");
  assert.equal(list(), before);
});

test("a history of format 2 brings a file back with its access list", async (t) => {
  const world = await World.create(t, { mode: null });
  fs.cpSync(path.join(import.meta.dirname, "stored/2-history-2"), world.data, { recursive: true });
  const database = new DatabaseSync(path.join(world.data, "deskgate.db"));
  database.prepare("UPDATE projects SET path = ?").run(world.project);
  database.close();
  await world.cli("undo");
  assert.equal(world.read("a.txt"), "one\n");
  assert.match(execSync("getfacl -n a.txt", { cwd: world.project, encoding: "utf8" }), /user:1001:rw-.*\ngroup::---/);
});

test("a waiting plan runs with either stored form of handoff_status", async (t) => {
  const world = await World.create(t, { mode: "ask" });
  const steps = [{ tool: "handoff_status" }, { tool: "file_write", arguments: { path: "a", content: "made" } }];
  await world.run("call", "plan_apply", JSON.stringify({ steps, wait_seconds: 0 }));
  await world.cli("stop");
  const database = new DatabaseSync(path.join(world.data, "deskgate.db"));
  const today = '{"secs":0,"nanos":0}';
  const rewrite = database.prepare("UPDATE actions SET detail = replace(detail, ?, 'false') WHERE instr(detail, ?)");
  assert.equal(rewrite.run(today, today).changes, 1);
  database.close();
  await world.cli("approve", (await world.cli("approvals"))[0].id);
  await until(() => world.exists("a"));
});

test("a call that fits a released tool list still fits", async (t) => {
  const { tools } = await (await (await World.create(t)).stdio(["--tools", "full"])).listTools();
  // Each line is a tool and its arguments, with a question mark on the optional ones.
  const released = fs.readFileSync(path.join(import.meta.dirname, "stored/tools.txt"), "utf8");
  for (const [name, ...known] of released
    .trim()
    .split("\n")
    .map((line) => line.split(" "))) {
    const { properties = {}, required = [] } = tools.find((tool) => tool.name === name).inputSchema;
    assert.deepEqual(
      known.filter((argument) => !(argument.replace("?", "") in properties)),
      [],
      `gone from ${name}`,
    );
    assert.deepEqual(
      required.filter((argument) => !known.includes(argument)),
      [],
      `newly required by ${name}`,
    );
  }
});
