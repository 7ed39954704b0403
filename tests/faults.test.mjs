// What goes wrong around a server that is left running.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { seeded } from "./support/trees.mjs";
import { isAlive, program, startShell, until, World } from "./support/world.mjs";

const filesBelow = (folder) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => `${entry.parentPath}/${entry.name}`);

test("kills at random moments lose no confirmed change, and repeat none", async (t) => {
  const world = await World.create(t, { mode: "full", files: { edits: "END\n", runs: "" } });
  const [random, { call }] = [seeded(3), await world.stdio()];
  const [confirmed, checkpoints] = [{ edits: [], runs: [] }, []];
  for (let [round, number] = [0, 0]; round < 25; round++) {
    await call("project_list");
    const { pid } = await world.cli("status");
    let isKilled = false;
    const killing = sleep(random(60)).then(() => (isKilled = process.kill(pid, "SIGKILL")));
    while (!isKilled) {
      const key = `n${number++}`;
      const [file, tool, args] = random(2)
        ? ["edits", "file_edit", { path: "edits", old_text: "END", new_text: `${key}\nEND` }]
        : ["runs", "execute_shell", { command: `echo ${key} >> runs` }];
      const send = () => call(tool, { ...args, idempotency_key: key });
      const reply = await send().catch(send);
      assert.match(reply, /^(Edited|exit 0|interrupted:)/);
      if (!reply.startsWith("interrupted")) confirmed[file].push(key);
      if (reply.startsWith("Edited")) checkpoints.push(reply.match(/chk_\w+/)[0]);
    }
    await killing;
    await until(() => call("project_list").catch(() => false));
  }
  for (const [file, keys] of Object.entries(confirmed)) {
    const lines = world.read(file).split("\n");
    assert.equal(new Set(lines).size, lines.length, "something ran twice");
    assert.ok(keys.length > 0);
    assert.deepEqual(
      keys.filter((key) => !lines.includes(key)),
      [],
    );
  }
  assert.deepEqual(fs.readdirSync(world.project).sort(), ["edits", "runs"]);
  for (const since of checkpoints) assert.match(await call("show_changes", { since, path: "edits" }), /^Changes from/);
});

test("a project whose folder is gone says so, and has its history again when it is back", async (t) => {
  const { world, client, sh } = await startShell(t, { files: { a: "one\n" } });
  await client.call("file_edit", { path: "a", old_text: "one", new_text: "two" });
  await sh("true");
  await client.call("text_search", { query: "two" });
  fs.renameSync(world.project, `${world.project} moved`);
  const calls = {
    file_read: { path: "a" },
    file_write: { path: "b", content: "b" },
    execute_shell: { command: "true" },
    text_search: { query: "two" },
    changes_undo: {},
  };
  for (const [tool, args] of Object.entries(calls))
    assert.match(await client.call(tool, args), /^\w+: .*folder.*owner/s, tool);
  assert.ok(!fs.existsSync(world.project));
  assert.match((await world.run("doctor")).stdout, /app.*folder|folder.*app/i);
  fs.renameSync(`${world.project} moved`, world.project);
  assert.match(await client.call("text_search", { query: "two" }), /^1 match/);
  await client.call("changes_undo");
  assert.equal(world.read("a"), "one\n");
});

test("a damaged history stops changes but not reads, and is kept", async (t) => {
  const { world, client, sh } = await startShell(t, { files: { a: "one\n" } });
  await sh("echo two > a");
  await world.cli("stop");
  const database = filesBelow(`${world.data}/history`).find((file) => file.endsWith(".db"));
  fs.writeFileSync(database, "damaged ".repeat(999));
  fs.rmSync(`${database}-wal`, { force: true });
  assert.match(await client.call("file_write", { path: "b", content: "b" }), /^unavailable: .*history.db.*damaged/);
  assert.match(await sh("rm a"), /^unavailable: .*damaged/);
  assert.match(await client.call("file_read", { path: "a" }), /two/);
  assert.match((await world.run("doctor")).stdout, /history of app.*damaged.*history.db/s);
  assert.equal(fs.readFileSync(database, "utf8"), "damaged ".repeat(999));
  fs.renameSync(database, `${world.top}/kept`);
  assert.match(await client.call("file_write", { path: "b", content: "b" }), /^Created/);
});

test("a damaged index gives the same answers", async (t) => {
  const files = Object.fromEntries(
    Array.from({ length: 60 }, (_, n) => [`m${n}.py`, `def f${n}(): return f${n % 7}()\n`]),
  );
  const world = await World.create(t, { files });
  const { call } = await world.stdio();
  const answers = async () => [
    await call("text_search", { query: "def f42" }),
    await call("code_references", { symbol: "f3" }),
  ];
  // Only files that have settled are stored.
  await sleep(2100);
  await answers();
  await world.cli("inspect");
  const before = await answers();
  for (const name of ["facts", "symbols", "text"]) {
    const file = await until(() => filesBelow(`${world.data}/index`).find((file) => file.endsWith(`/${name}`)));
    await world.cli("stop");
    fs.writeFileSync(file, fs.readFileSync(file).reverse());
    await answers();
    await world.cli("inspect");
    assert.deepEqual(await answers(), before, name);
  }
});

test("a command that is still starting when the owner pauses never runs on", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 3000 }, (_, n) => [`f/${n}`, `${n}`]));
  const { world, sh } = await startShell(t, { files });
  const started = sh("until [ -e ../go ]; do sleep 0.05; done; touch ../ran");
  await until(() => fs.existsSync(`${world.data}/history`));
  await world.cli("pause");
  assert.match(await started, /^(refused: |cancelled)/);
  await world.cli("resume");
  world.write({ "../go": "" });
  assert.match(await sh("test ! -e ../ran"), /^exit 0/);
});

test("a handoff that a crash cut off can be run again", async (t) => {
  const world = await World.create(t, { mode: "edit" });
  const { call } = await world.stdio();
  await call("handoff_write", { plan: "Wait." });
  world.spawn(["handoff", "run", "touch begun; sleep 300", "--yes"]);
  await until(() => world.exists("begun"));
  assert.match(await call("handoff_status", { wait_seconds: 0 }), /running/);
  await world.crash();
  assert.match(await call("handoff_status", { wait_seconds: 0 }), /failed/);
});

test("an emptied database is damaged, and is not taken for a new one", async (t) => {
  const { world, sh } = await startShell(t);
  await sh("touch a");
  await world.cli("stop");
  const database = `${world.data}/deskgate.db`;
  fs.truncateSync(database);
  assert.match((await world.run("project", "list")).stderr, /deskgate.db in the data folder is damaged/);
  assert.equal(fs.statSync(database).size, 0);
  fs.rmSync(database);
  assert.deepEqual(await world.cli("project", "list"), []);
});

test("a server whose data folder is removed runs nothing more, and leaves the next one alone", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const { pid } = await world.serve();
  const { call } = await world.http();
  assert.match(await call("execute_shell", { command: "true" }), /^exit 0/);
  await sleep(300);
  fs.rmSync(world.data, { recursive: true });
  const next = await world.serve();
  assert.doesNotMatch(await call("execute_shell", { command: "touch ran" }).catch(String), /^exit/);
  await until(() => !isAlive(pid));
  assert.deepEqual([world.exists("ran"), (await world.cli("status")).pid], [false, next.pid]);
});

test("a job does not outlive the data folder", async (t) => {
  const { world, sh } = await startShell(t);
  await sh("echo $$ > pid; sleep 300", { wait_seconds: 0 });
  const pid = await until(() => world.exists("pid") && Number(world.read("pid")));
  await sleep(1500);
  assert.ok(isAlive(pid));
  fs.rmSync(world.data, { recursive: true });
  await until(() => !isAlive(pid));
});

for (const end of ["stop", "crash"])
  test(`a job that a ${end} cut off stays in the owner's list, with its output`, async (t) => {
    const { world, client, sh } = await startShell(t);
    const [running] = (await sh("echo begun; sleep 300", { wait_seconds: 0 })).match(/job_\w+/);
    await until(async () => /begun/.test(await client.call("shell_status", { id: running, wait_seconds: 0 })));
    await (end === "stop" ? world.cli("stop") : world.crash());
    const [{ id, state }] = await world.cli("jobs");
    assert.deepEqual([state, (await world.run("jobs", "show", id)).stdout], ["interrupted", "begun\n"]);
    assert.match(await client.call("shell_status", { id }), /^interrupted: /);
  });

test("a server whose terminal closes stops in good order", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const terminal = world.spawn(["-qfc", `exec ${program("deskgate")} serve`, "/dev/null"], ["script"]);
  const { pid } = await world.running();
  const { call } = await world.http();
  await call("execute_shell", { command: "touch begun; sleep 300", wait_seconds: 0 });
  await until(() => world.exists("begun"));
  const sockets = () => fs.readdirSync(world.data).filter((name) => fs.statSync(`${world.data}/${name}`).isSocket());
  assert.equal(sockets().length, 2);
  terminal.kill("SIGKILL");
  await until(() => !isAlive(pid));
  assert.deepEqual(sockets(), []);
});

test("a suspended server is named, and answers once it is resumed", async (t) => {
  const world = await World.create(t);
  const { pid } = await world.serve();
  process.kill(pid, "SIGSTOP");
  const { stderr } = await world.run("project", "list").finally(() => process.kill(pid, "SIGCONT"));
  assert.match(stderr, new RegExp(`pid ${pid}.*does not answer`));
  assert.equal((await world.cli("status")).pid, pid);
});

test("doctor notices that the program to start at sign-in has moved", async (t) => {
  const world = await World.create(t);
  fs.mkdirSync(`${world.top}/installed`);
  fs.copyFileSync(program("deskgate"), `${world.top}/installed/deskgate`);
  world.write({ "../installed/deskgate-desktop": "" });
  await world.spawn(["autostart", "on"], [`${world.top}/installed/deskgate`]).exited;
  const complaint = async () => /sign-in names (.*), which is gone/.exec((await world.run("doctor")).stdout)?.[1];
  assert.equal(await complaint(), undefined);
  fs.rmSync(`${world.top}/installed`, { recursive: true });
  assert.equal(await complaint(), `${world.top}/installed/deskgate-desktop`);
});
