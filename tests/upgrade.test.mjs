import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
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
