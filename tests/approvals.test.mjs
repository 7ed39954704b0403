import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { idIn, isAlive, program, until, World } from "./support/world.mjs";

const append = { command: "echo x >> count" };

test("each mode runs, asks or refuses as documented, with one tool list", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  const tools = await client.listTools();
  const modes = { "read-only": "ynnn", handoff: "ynyn", ask: "y???", edit: "yyy?", project: "yyyy", full: "yyyy" };
  for (const [mode, expected] of Object.entries(modes)) {
    await world.cli("project", "set", "app", "--mode", mode);
    let verdicts = "";
    for (const [name, args] of [
      ["directory_list", {}],
      ["file_write", { path: mode, content: "" }],
      ["file_write", { path: `.ai-bridge/${mode}`, content: "" }],
      ["execute_shell", { command: `echo ${mode}` }],
    ]) {
      const text = await client.call(name, { ...args, wait_seconds: 0 });
      verdicts += text.startsWith("refused") ? "n" : text.startsWith("pending") ? "?" : "y";
      if (text.startsWith("pending")) await world.cli("deny", idIn(text));
    }
    assert.equal(verdicts, expected, mode);
    assert.equal(world.exists(mode), expected[1] === "y");
    assert.deepEqual(await client.listTools(), tools);
  }
});

test("a client's own limits hold in full mode", async (t) => {
  const world = await World.create(t, { mode: "full" });
  await world.serve();
  const write = (client) => client.call("file_write", { path: "a", content: "", project: "app" });
  for (const reader of [await world.http("reader", ["--read-only"]), await world.stdio(["--read-only"])]) {
    assert.match(await write(reader), /^refused/);
    assert.match(await reader.call("execute_shell", append), /^refused/);
    assert.match(await reader.call("project_list"), /^app/);
  }
  const client = await world.http();
  assert.match(await write(client), /^Created/);
  await world.cli("client", "set", "web", "--projects");
  assert.match(await write(client), /^not_found/);
  assert.match(await client.call("project_manage", { action: "add" }), /^refused/);
});

test("a call cannot approve itself", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  assert.match(await client.call("execute_shell", { ...append, approved: true }), /^invalid_argument.*approved/);
  assert.deepEqual(await world.cli("approvals"), []);
  assert.ok(!world.exists("count"));
});

test("a repeat joins the waiting call, and the work runs once", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  const ids = await Promise.all([1, 2, 3, 4].map((n) => client.ask("execute_shell", { ...append, purpose: `${n}` })));
  assert.equal(new Set(ids).size, 1);
  const approvals = await Promise.all([world.run("approve", ids[0]), world.run("approve", ids[0])]);
  assert.deepEqual(approvals.map(({ code }) => code).sort(), [0, 1]);
  assert.match(await client.call("execute_shell", append), /^exit 0.*Nothing ran twice/s);
  assert.equal(world.read("count"), "x\n");
  assert.notEqual(await client.ask("execute_shell", append), ids[0]);
});

test("a call whose reply was lost is joined, until the client edits the project", async (t) => {
  const world = await World.create(t, { mode: "full" });
  await world.serve();
  const client = await world.http();
  const call = { command: "echo x >> count; until [ -e go ]; do sleep 0.02; done; rm go; echo ok" };
  const lose = async () => {
    const id = idIn(await client.call("execute_shell", { ...call, wait_seconds: 0 }));
    world.write({ go: "" });
    await until(() => !world.exists("go"));
    return id;
  };
  const first = await lose();
  assert.equal(idIn(await client.call("execute_shell", call)), first);
  assert.equal(world.read("count"), "x\n");
  const second = await lose();
  await client.call("file_write", { path: "a", content: "a" });
  assert.notEqual(await lose(), second);
  assert.equal(world.read("count"), "x\nx\nx\n");
});

test("an idempotency key gives the first result, even after a restart", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const client = await world.stdio();
  const call = { ...append, idempotency_key: "k" };
  const first = await client.call("execute_shell", call);
  assert.equal(await client.call("execute_shell", call), first);
  await world.cli("stop");
  assert.equal(idIn(await client.call("execute_shell", call)), idIn(first));
  assert.match(await client.call("execute_shell", { command: "ls", idempotency_key: "k" }), /^conflict/);
  assert.equal(world.read("count"), "x\n");
  await client.call("execute_shell", { ...append, idempotency_key: "other" });
  assert.equal(world.read("count"), "x\nx\n");
});

test("a waiting request survives a crash, and can be approved with no server running", async (t) => {
  const world = await World.create(t, { files: { a: "old\n" } });
  const client = await world.stdio();
  const id = await client.ask("file_edit", { path: "a", old_text: "old", new_text: "new" });
  const card = await world.card();
  await world.crash();
  assert.deepEqual(await world.cli("approvals"), [card]);
  await world.cli("approve", id);
  assert.equal(world.read("a"), "new\n");
  await world.crash();
  assert.match(await client.call("action_status", { id }), /^Edited a/);
});

test("work that a crash cut off is reported, ended and never rerun", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const client = await world.stdio();
  const call = { command: "echo $$ >> pids; sleep 100" };
  const waiting = assert.rejects(client.call("execute_shell", call), /stopped during this call/);
  await until(() => world.exists("pids") && world.read("pids"));
  const pids = world.read("pids");
  process.kill((await world.cli("status")).pid, "SIGKILL");
  await waiting;
  await until(() => !isAlive(Number(pids)));
  assert.match(await client.call("execute_shell", call), /^interrupted/);
  assert.equal(world.read("pids"), pids);
});

test("what changed after the card was shown does not run", async (t) => {
  const world = await World.create(t, { files: { a: "old\n", "sub/b": "old\n", "../other/b": "old\n" } });
  const client = await world.stdio();
  const edit = (path) => client.ask("file_edit", { path, old_text: "old", new_text: "new" });
  const ids = [await edit("a"), await edit("sub/b"), await client.ask("file_write", { path: "c", content: "new" })];
  world.write({ a: "old\nthe owner's line\n", c: "the owner's file" });
  fs.rmSync(world.path("sub"), { recursive: true });
  fs.symlinkSync("../other", world.path("sub"));
  for (const id of ids) {
    await world.cli("approve", id);
    assert.match(await client.call("action_status", { id }), /^(stale|io|not_found):/);
  }
  assert.deepEqual(
    ["a", "c", "../other/b"].map((name) => world.read(name)),
    ["old\nthe owner's line\n", "the owner's file", "old\n"],
  );
  assert.deepEqual(fs.readdirSync(world.project).sort(), ["a", "c", "sub"]);
});

test("an unanswered request expires as denied", async (t) => {
  const world = await World.create(t);
  await world.cli("settings", "set", "approval_seconds", "1");
  assert.match(await (await world.stdio()).call("execute_shell", append), /^expired/);
  assert.deepEqual(await world.cli("approvals"), []);
  assert.ok(!world.exists("count"));
});

test("tightening the mode, pausing or revoking settles what waits", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  for (const [change, back] of [
    [
      ["project", "set", "app", "--commands", "off"],
      ["project", "set", "app", "--commands", "sandbox"],
    ],
    [["pause"], ["resume"]],
  ]) {
    const id = await client.ask("execute_shell", append);
    await world.cli(...change);
    assert.match(await client.call("execute_shell", { command: "ls" }), /^refused/);
    await world.cli(...back);
    assert.match(await client.call("action_status", { id }), /^refused/);
  }
  const waiting = client.call("execute_shell", append);
  await world.card();
  await world.cli("client", "revoke", "local");
  assert.match(await waiting, /^unauthorized/);
  await assert.rejects(world.stdio(), /revoked/);
  assert.ok(!world.exists("count"));
});

test("grants cover their client and target, and are revoked one by one", async (t) => {
  const world = await World.create(t);
  const [client, other] = [await world.stdio(), await world.stdio(["--client", "other"])];
  const write = (path) => ["file_write", { path, content: "" }];
  const [first, sibling] = [await client.ask(...write("src/a")), await client.ask(...write("src/b"))];
  await world.cli("approve", first, "--hour");
  assert.match(await client.call("action_status", { id: sibling }), /^Created/);
  await other.ask(...write("src/c"));
  await world.cli("approve", await client.ask(...write("docs/a")), "--always");
  const [hour, always] = await world.cli("grants");
  assert.deepEqual([hour.expires_at > Date.now(), always.expires_at], [true, null]);
  await world.cli("grants", "revoke", hour.id);
  await world.cli("stop");
  assert.match(await client.call(...write("docs/b")), /^Created/);
  await world.cli("approve", await client.ask(...write("src/d")), "--all-edits");
  assert.match(await client.call(...write("anywhere")), /^Created/);
  assert.equal((await world.run("approve", await client.ask(...write("docs/.envrc")), "--always")).code, 1);
});

test("an id belongs to the client that made it", async (t) => {
  const world = await World.create(t);
  const [client, other] = [await world.stdio(), await world.stdio(["--client", "other"])];
  const id = await client.ask("execute_shell", append);
  for (const tool of ["action_status", "shell_status", "shell_cancel"]) {
    assert.match(await other.call(tool, { id }), /^not_found/);
  }
  assert.match(await client.call("shell_cancel", { id }), /^Withdrew/);
  assert.deepEqual(await world.cli("approvals"), []);
});

test("a client's queue is bounded", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  for (let n = 0; n < 200; n++) await client.ask("execute_shell", { command: `echo ${n}` });
  assert.match(await client.call("execute_shell", append), /^busy/);
  await (await world.stdio(["--client", "other"])).ask("execute_shell", append);
});

test("projects are managed only by the owner, who picks the folder", async (t) => {
  const world = await World.create(t, { mode: "full", files: { "../second/a": "" } });
  const client = await world.stdio(["--tools", "full"]);
  const manage = async (args, ...flags) => {
    const id = await client.ask("project_manage", args);
    assert.equal((await world.run("approve", id, "--always")).code, 1);
    await world.cli("approve", id, ...flags);
    await client.call("action_status", { id });
    return client.call("project_list");
  };
  assert.equal(await manage({ action: "add", name: "b" }, "--folder", "second"), "app (full mode)\nb (ask mode)");
  assert.match(await client.call("directory_list"), /^invalid_argument.*app, b/);
  assert.equal(await (await world.stdio([], { cwd: world.path("../second") })).call("directory_list"), "a");
  assert.match(await manage({ action: "rename", name: "b", new_name: "c" }), /^c /m);
  assert.equal(await manage({ action: "remove", name: "c" }), "app (full mode)");
  assert.ok(world.exists("../second/a"));
});

test("a job cannot use the CLI to approve a request, and the owner can", async (t) => {
  const world = await World.create(t, { mode: "full", files: { ".env": "KEY=1" } });
  const client = await world.stdio();
  const id = await client.ask("file_read", { path: ".env" });
  const approve = `DESKGATE_HOME='${world.data}' '${program("deskgate")}' approve ${id}`;
  for (const command of [approve, `env -i ${approve}`, `(setsid sh -c "sleep 0.2; ${approve}" &) | cat`]) {
    assert.match(await client.call("execute_shell", { command }), /cannot control Deskgate/);
  }
  await world.cli("approve", id);
  assert.match(await client.call("action_status", { id }), /KEY=1/);
});

test("the activity log has every call and decision", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  await client.call("file_read", { path: "missing" });
  await client.call("file_read", { nonsense: 1 });
  await world.cli("deny", await client.ask("execute_shell", append));
  await world.cli("stop");
  const log = (await world.cli("activity")).map(({ actor, event, outcome }) => `${actor} ${event} ${outcome}`);
  assert.deepEqual(log.reverse(), [
    "owner project add ok",
    "local file_read not_found",
    "local file_read invalid_argument",
    "local execute_shell pending",
    "owner execute_shell denied",
  ]);
});

test("a server on a terminal asks there", async (t) => {
  const world = await World.create(t);
  const terminal = world.spawn(["-qfc", `${program("deskgate")} serve`, "/dev/null"], ["script"]);
  await world.running();
  const reply = (await world.stdio()).call("execute_shell", append);
  await until(() => terminal.output.includes("│ echo x >> count"));
  await until(() => terminal.stdin.write("y\n") && world.exists("count"));
  assert.match(await reply, /^exit 0/);
});

test("a retry after the client's own timeout joins the first call", async (t) => {
  const world = await World.create(t);
  await world.serve();
  for (const client of [await world.http(), await world.http("new", [], { modern: true }), await world.stdio()]) {
    world.write({ count: "" });
    const giveUp = new AbortController();
    const first = assert.rejects(client.call("execute_shell", append, { signal: giveUp.signal }));
    const { id } = await world.card();
    giveUp.abort();
    await first;
    await client.call("project_list");
    await world.cli("approve", id);
    await until(() => world.read("count"));
    assert.match(await client.call("execute_shell", append), /^exit 0.*Nothing ran twice/s);
    assert.equal(world.read("count"), "x\n");
  }
});

test("waiting edits to one file all apply, unless they touch the same lines", async (t) => {
  const world = await World.create(t, { files: { a: "one\ntwo\nthree\n" } });
  const client = await world.stdio();
  const edit = (old_text, new_text) => client.ask("file_edit", { path: "a", old_text, new_text });
  const ids = [await edit("one", "1\n1.5"), await edit("three", "3"), await edit("one", "uno")];
  await world.cli("approve", ids[0]);
  assert.deepEqual(
    (await world.cli("approvals")).map(({ id }) => id),
    [ids[1]],
  );
  await world.cli("approve", ids[1]);
  assert.equal(world.read("a"), "1\n1.5\ntwo\n3\n");
  assert.match(await client.call("action_status", { id: ids[2] }), /^stale/);
});

test("a read-only project or connection stays so by every way round", async (t) => {
  const world = await World.create(t, { mode: "full", files: { "vendor/a": "" } });
  await world.cli("project", "add", world.path("vendor"), "--mode", "read-only");
  const client = await world.stdio([], { cwd: world.project });
  assert.match(await client.call("file_write", { path: "vendor/b", content: "" }), /^refused/);
  assert.match(await client.call("file_write", { path: "b", content: "" }), /^Created/);
  const id = idIn(await client.call("execute_shell", { command: "sleep 100", wait_seconds: 0 }));
  assert.match(await (await world.stdio(["--read-only"])).call("shell_cancel", { id }), /^refused/);
  await world.cli("project", "set", "app", "--mode", "read-only");
  assert.match(await client.call("shell_status", { id }), /^cancelled/);
});

test("the log has a denial's reason and what a grant covers", async (t) => {
  const world = await World.create(t);
  const { call } = await world.stdio();
  const ask = async (content) => idIn(await call("file_write", { path: "src/a", content, wait_seconds: 0 }));
  await world.cli("deny", await ask("1"), "--reason", "not now");
  await world.cli("approve", await ask("2"), "--always");
  const log = await world.cli("activity");
  assert.match(log.find((entry) => entry.outcome === "denied").summary, /^src\/a.*: not now$/);
  assert.match(log.find((entry) => entry.event === "grant").summary, /^local may edit ordinary files at or below src/);
});

test("a named secret stays out of the log through grants, plans and undo", async (t) => {
  const world = await World.create(t);
  const { call } = await world.stdio();
  const commands = [
    `TOKEN="hidden${"x".repeat(320)}" touch a`,
    'API_KEY="hidden" env | grep "API_KEY=" > b',
    'grep -c "password:" a; API_KEY="hidden" touch c',
    `: ${"x".repeat(55)} postgres://me:hidden_and_long@db; touch d`,
    `: ${"x".repeat(275)} postgres://me:hidden_and_long@db; touch e`,
  ];
  const allow = async (tool, args, ...span) => {
    const id = idIn(await call(tool, { ...args, wait_seconds: 0 }));
    await world.cli("approve", id, ...span);
    await call("action_status", { id });
  };
  await allow("plan_apply", { steps: commands.map((command) => ({ tool: "execute_shell", arguments: { command } })) });
  await world.cli("undo", "--all");
  for (const command of commands) await allow("execute_shell", { command, network: ["example.test"] }, "--always");
  await world.cli("undo", "--all");
  for (const { id } of await world.cli("grants")) await world.cli("grants", "revoke", id);
  const log = JSON.stringify(await world.cli("activity", "--limit", "200"));
  assert.doesNotMatch(log, /hidden/);
  assert.match(log, /may no longer run exactly `TOKEN=\*\*\* touch a`.*may connect to example.test/);
});

test("what was half typed on a terminal for one request does not answer the next", async (t) => {
  const world = await World.create(t);
  const terminal = world.spawn(["-qfc", `${program("deskgate")} serve`, "/dev/null"], ["script"]);
  await world.running();
  const client = await world.stdio();
  const first = await client.ask("file_write", { path: "a", content: "a" });
  const second = await client.ask("execute_shell", append);
  await until(() => terminal.output.includes(first));
  terminal.stdin.write("a");
  await world.cli("deny", first);
  await until(() => terminal.output.includes(second));
  await client.call("action_status", { id: second, wait_seconds: 1 });
  terminal.stdin.write("\n");
  await until(() => terminal.output.includes("Answer again"));
  assert.deepEqual([await world.cli("grants"), world.exists("count")], [[], false]);
  terminal.stdin.write("y\n");
  await until(() => world.exists("count"));
});
