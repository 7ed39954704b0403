// Who can read a file does not change when it is edited, moved or brought back.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";
import { envelope } from "./support/trees.mjs";
import { idIn, World } from "./support/world.mjs";

const edit = (path, old_text, new_text) => ({ tool: "file_edit", arguments: { path, old_text, new_text } });
const sh = (command) => ({ tool: "execute_shell", arguments: { command } });

async function start(t, mode = "project") {
  const files = { "d/a": "one\n", "d/b": "one\n", plain: "one\n" };
  const world = await World.create(t, { mode, files });
  const run = (command) => execSync(command, { cwd: world.project, encoding: "utf8" });
  run("chmod 600 d/* plain; chmod 700 d; setfacl -m u:1001:rw d/a; setfacl -m u:1002:r d/b");
  run("setfacl -m u:1001:rx,d:u:1003:r d; setfattr -n user.tag -v red d/a; setfacl -m d:u:1004:rw .");
  // Only root may give a file to any group.
  if (process.getuid() === 0) run("chgrp 1005 d/b");
  const rights = (path) => run(`getfacl -n ${path}; getfattr -d ${path}`).replace(/^# file.*\n/gm, "");
  const all = (folder = "d") => [folder, `${folder}/a`, `${folder}/b`, "plain"].map(rights);
  return { world, client: await world.stdio(), run, rights, all, before: all() };
}

test("an edit and a move keep lists and attributes, and only a new file takes its folder's", async (t) => {
  const { world, client, rights, all, before } = await start(t);
  assert.match(before[1], /user:1001:rw-\ngroup::---.*user.tag="red"/s);
  for (const path of ["d/a", "d/b", "plain"]) await client.call("file_edit", { path, old_text: "one", new_text: "1" });
  await client.call("file_move", { from: "d", to: "e" });
  assert.equal(world.read("e/a"), "1\n");
  assert.deepEqual(all("e"), before);
  await client.call("file_patch", { patch: envelope("*** Update File: e/a\n*** Move to: z\n@@\n-1\n+2\n") });
  assert.deepEqual([world.read("z"), rights("z")], ["2\n", before[1]]);
  await client.call("file_write", { path: "new", content: "" });
  assert.match(rights("new"), /user:1004:rw/);
});

test("undo brings back the rights of what a tool or a command removed", async (t) => {
  const { world, client, all, before } = await start(t);
  await client.call("file_delete", { path: "d", recursive: true });
  await world.cli("undo");
  assert.deepEqual(all(), before);
  assert.match(await client.call("execute_shell", { command: "rm -r d plain" }), /changed 3 files/);
  await world.cli("undo", "--all");
  assert.deepEqual(all(), before);
});

test("undo restores the rights of a file that was made anew, and leaves those that the owner set", async (t) => {
  const { world, client, run, rights, before } = await start(t);
  const id = idIn(await client.call("file_delete", { path: "plain" }), "chk");
  await client.call("file_write", { path: "plain", content: "new" });
  await world.cli("undo", id, "--and-later");
  assert.deepEqual([world.read("plain"), rights("plain")], ["one\n", before[3]]);
  await client.call("file_edit", { path: "d/a", old_text: "one", new_text: "1" });
  run("setfacl -b d/a");
  const tightened = rights("d/a");
  await world.cli("undo");
  assert.deepEqual([world.read("d/a"), rights("d/a")], ["one\n", tightened]);
});

test("an edit that waited keeps what the owner set meanwhile, and a card names a move", async (t) => {
  const { world, client, run, rights } = await start(t, "ask");
  const id = await client.ask("file_edit", { path: "d/a", old_text: "one", new_text: "1" });
  run("setfacl -b d/a; chmod 700 d/a");
  const set = rights("d/a");
  await world.cli("approve", id);
  assert.deepEqual([world.read("d/a"), rights("d/a")], ["1\n", set]);
  await client.ask("file_move", { from: "plain", to: "z" });
  assert.deepEqual((await world.card()).previews.map(({ hunks }) => hunks).sort(), [
    "\\ Moved from plain\n@@ -0,0 +1 @@\n+one\n",
    "\\ Moved to z\n",
  ]);
});

test("a plan with a chmod is one checkpoint, and one that comes to nothing is none", async (t) => {
  const { world, client, rights, before } = await start(t);
  await client.call("plan_apply", { steps: [edit("plain", "one", "1"), sh("true"), edit("plain", "1", "one")] });
  assert.deepEqual(await world.cli("history"), []);
  await client.call("plan_apply", {
    steps: [sh("chmod u+x plain"), edit("plain", "one", "1"), edit("d/a", "one", "1")],
  });
  assert.equal((await world.cli("history")).length, 1);
  await world.cli("undo", "--all");
  assert.deepEqual([world.read("plain"), rights("plain")], ["one\n", before[3]]);
});

test("neither a move nor an undo gives back access that the owner has taken away", async (t) => {
  const { world, client, run, rights } = await start(t, "ask");
  const allow = async (tool, args, meanwhile = "true") => {
    const id = await client.ask(tool, args);
    run(meanwhile);
    await world.cli("approve", id);
    await client.call("action_status", { id });
  };
  await allow("execute_shell", { command: "chmod u+x d/a; echo two > d/a" });
  run("setfacl -x u:1001 d/a");
  await world.cli("undo", "--all");
  assert.equal(world.read("d/a"), "one\n");
  assert.doesNotMatch(rights("d/a"), /1001/);
  await allow("file_move", { from: "d/b", to: "c" }, "setfacl -x u:1002 d/b; setfacl -m u:1006:r d/b");
  assert.deepEqual(rights("c").match(/user:\d+/g), ["user:1006"]);
  run("setfacl -b c");
  await world.cli("undo");
  assert.doesNotMatch(rights("d/b"), /user:\d/);
});

test("a command that only changes an access list can be undone", async (t) => {
  const { world, client, rights, before } = await start(t, "full");
  const id = idIn(await client.call("execute_shell", { command: "setfacl -m u:1006:r d/b" }), "chk");
  assert.match((await world.run("history", id)).stdout, /access list changes/);
  await world.cli("undo", "--all");
  assert.equal(rights("d/b"), before[2]);
});
