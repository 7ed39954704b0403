// What a card shows is what allowing it does.

import assert from "node:assert/strict";
import { test } from "node:test";
import { idIn, until, World } from "./support/world.mjs";

async function start(t, files, options) {
  const world = await World.create(t, { files });
  const client = await world.stdio(["--tools", "full"], options);
  /** Gives the request's id, and its card as the terminal has it. */
  const ask = async (tool, args) => {
    const id = await client.ask(tool, args);
    return { id, card: (await world.run("approvals")).stdout.split(id)[1] };
  };
  const allow = async ({ id }) => {
    await world.run("approve", id);
    return client.call("action_status", { id });
  };
  return { world, client, ask, allow };
}

test("a card names each secret file among many that would be read", async (t) => {
  const outside = Array.from({ length: 15 }, (_, n) => `../out/${n}`);
  const { world, ask } = await start(t, Object.fromEntries([...outside, ".env"].map((name) => [name, "x"])));
  const { card } = await ask("file_read", { paths: [...outside.map(world.path), ".env"] });
  assert.match(card, /\.env may hold secrets/);
});

test("a card shows what a NUL, a large deletion, a mode or an empty folder could hide", async (t) => {
  const { world, ask } = await start(t, { big: "line\n".repeat(500_000), z: "old\n", "empty/a/.keep": "" });
  assert.match((await ask("file_write", { path: "run", content: "#\0\ntouch x\n" })).card, /\+touch x/);
  const patch = "*** Begin Patch\n*** Delete File: big\n*** Update File: z\n@@\n-old\n+new\n*** End Patch";
  assert.match((await ask("file_patch", { patch })).card, /\+new/);
  const program = "diff --git a/go b/go\nnew file mode 100755\n--- /dev/null\n+++ b/go\n@@ -0,0 +1 @@\n+true\n";
  assert.match((await ask("file_patch", { patch: program })).card, /run as a program/);
  assert.match((await ask("file_delete", { path: world.path("empty"), recursive: true })).card, /: Delete empty\n/);
});

test("a plan's card says which steps do not wait for an earlier one", async (t) => {
  const { ask } = await start(t, { a: "a" });
  const steps = (after) => [
    { tool: "execute_shell", arguments: { command: "false" } },
    { tool: "file_delete", arguments: { path: "a" }, after },
  ];
  assert.doesNotMatch((await ask("plan_apply", { steps: steps() })).card, /neither waits/);
  assert.match((await ask("plan_apply", { steps: steps([]) })).card, /Step 2: It neither waits for step 1/);
});

test("the card for typing into a job has that job's reach", async (t) => {
  const { world, client, ask } = await start(t, { ".env": "KEY=1" });
  const { id } = await ask("execute_shell", { command: "cat", tty: true, outside_paths: [".env"] });
  await world.cli("approve", id);
  const job = await until(async () => /job_\w+/.exec(await client.call("action_status", { id, wait_seconds: 0 }))?.[0]);
  assert.match((await ask("shell_input", { id: job, text: "x" })).card, /can read and change .*\.env/);
});

test("a request goes stale when a secret is staged, or its project renamed, while it waits", async (t) => {
  const { world, ask, allow } = await start(t, { ".gitignore": ".env", ".env": "KEY=1" });
  world.commit();
  const command = await ask("execute_shell", { command: "git show :.env" });
  world.git("add", "-f", ".env");
  assert.match(await allow(command), /^stale: /);
  assert.match(await allow(await ask("execute_shell", { command: "git show :.env" })), /KEY=1/);

  const removal = await ask("project_manage", { action: "remove", name: "app" });
  await world.cli("project", "set", "app", "--name", "keep");
  assert.match(await allow(removal), /^stale: /);
  assert.match(await allow(await ask("project_manage", { action: "remove", name: "keep" })), /^Removed/);
});

test("the undo of a secret file is not relayed", async (t) => {
  const capabilities = { elicitation: { form: {} } };
  const { world, client, ask, allow } = await start(t, { ".env": "KEY=1", a: "a" }, { capabilities });
  await world.cli("client", "set", "local", "--relay", "true");
  client.setRequestHandler("elicitation/create", () => ({ action: "cancel" }));
  for (const [path, reply] of [
    [".env", /^refused: .*only in Deskgate/],
    ["a", /^pending/],
  ]) {
    const deleted = await allow(await ask("file_delete", { path }));
    const { id } = await ask("changes_undo", { id: idIn(deleted, "chk") });
    assert.match(await client.call("action_review", { id }), reply);
  }
});

test("a card has all that is written, and the start of what is deleted", async (t) => {
  const bundle = `start${"x".repeat(100_000)}end`;
  const world = await World.create(t, { files: { "old.js": bundle } });
  const client = await world.stdio();
  await client.ask("file_delete", { path: "old.js" });
  await client.ask("file_write", { path: "new.js", content: bundle });
  const [deleted, written] = (await world.cli("approvals")).map(({ previews }) => previews[0].hunks);
  assert.match(deleted, /-startx{1,2100}\n\\ Another .* too long to show/);
  assert.ok(written.includes(bundle));
});

test("a card says so when it cannot show all that would be written", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  for (const lines of [10, 100_000])
    await client.ask("file_write", { path: "a", content: `${"x".repeat(30)}\n`.repeat(lines) });
  const warned = (await world.cli("approvals")).map(({ notes }) => notes.some((note) => note.includes("not shown")));
  assert.deepEqual(warned, [false, true]);
});
