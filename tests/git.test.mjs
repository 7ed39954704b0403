// The review and the history tell what git tells.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { seeded } from "./support/trees.mjs";
import { World } from "./support/world.mjs";

async function start(t, files) {
  const world = await World.create(t, { files, mode: "edit" });
  world.commit();
  const client = await world.stdio();
  const history = (args) => client.call("git_history", args);
  return { world, client, history, review: (args) => client.call("show_changes", args) };
}

test("a submodule's new commit shows before and after it is staged and committed", async (t) => {
  const { world, history, review } = await start(t, { a: "1\n" });
  const advance = () => {
    world.git("-C", "s", "commit", "-qm", "Next", "--allow-empty");
    return world.git("-C", "s", "rev-parse", "HEAD").trim();
  };
  world.git("init", "-q", "s");
  world.write({ "s/b": "b\n" });
  world.git("-C", "s", "add", "b");
  const first = advance();
  assert.match(await review(), RegExp(`\ns \\(added.*\\+Subproject commit ${first}`, "s"));
  world.commit();
  assert.match(await review(), /: none$/);
  const bump = RegExp(`-Subproject commit ${first}\n\\+Subproject commit ${advance()}`);
  assert.match(await review(), bump);
  world.git("add", "s");
  assert.match(await review(), bump);
  world.commit();
  assert.match(await history({ action: "show" }), bump);
});

test("a mode, line endings, a move and the end of a long line show", async (t) => {
  const long = `${"wörd ".repeat(300)}price 10\n`;
  const { world, history, review } = await start(t, { run: "1\n", ends: "1\n2\n", old: "kept\n", long });
  world.write({ run: "2\n", ends: "1\r\n3\r\n", long: `new\n${long.replace("10", "99")}` });
  fs.chmodSync(world.path("run"), 0o755);
  fs.renameSync(world.path("old"), world.path("new"));
  const uncommitted = await review();
  world.commit();
  for (const reply of [uncommitted, await history({ action: "show" })]) {
    assert.match(reply, /run \(modified, \+1 -1, mode 644 becomes 755\)/);
    assert.match(reply, /ends \(modified, \+1 -1\)\n\\ The line endings differ too: LF, then CRLF/);
    assert.match(reply, /new \(added, the same as the deleted old\)\n\nold \(deleted/);
    assert.match(reply, /\n-….*price 10\n\+new\n\+….*price 99\n/);
  }
  assert.match(await review({ path: "run" }), /: none$/);
  assert.match(await review({ path: "runn" }), /^not_found.*Did you mean run/);
});

test("what git would not store is no change", async (t) => {
  const { world, review } = await start(t, { a: "1\n2\n" });
  world.write({ a: "1\r\n3\r\n" });
  fs.chmodSync(world.path("a"), 0o755);
  assert.match(await review(), /mode 644.*line endings/s);
  world.git("config", "core.filemode", "false");
  world.git("config", "core.autocrlf", "input");
  assert.match(await review(), /a \(modified, \+1 -1\)\n@@/);
  world.git("config", "core.autocrlf", "false");
  world.write({ ".gitattributes": "* text=auto\n" });
  assert.match(await review(), /a \(modified, \+1 -1\)\n@@/);
});

test("a conflict is named, and a path's log leaves out what a merge threw away", async (t) => {
  const { world, history, review } = await start(t, { a: "base\n" });
  world.git("switch", "-qc", "side");
  world.write({ a: "dropped\n" });
  world.commit("Dropped");
  world.git("switch", "-q", "main");
  world.write({ a: "kept\n" });
  world.commit("Kept");
  assert.throws(() => world.git("merge", "side"));
  assert.match(await review(), /a \(modified, .*unmerged\)/);
  world.write({ a: "kept\n" });
  world.commit("Merge");
  const subjects = async (args) => (await history(args)).replace(/^.*: /gm, "").split("\n");
  assert.deepEqual(await subjects({ path: "a" }), ["Kept", "Start"]);
  assert.deepEqual(await subjects({}), ["Merge", "Kept", "Dropped", "Start"]);
  const cursor = (await history({ path: "a", max_results: 1 })).match(/cursor="(\d+)"/)[1];
  assert.deepEqual(await subjects({ path: "a", cursor }), ["Start"]);
  assert.match(await history({ path: "*.py" }), /^invalid_argument/);
});

test("blame owns up to a clone that lacks history", async (t) => {
  const { world, history } = await start(t, { a: "1\n" });
  world.write({ a: "1\n2\n" });
  world.commit("Second");
  world.git("config", "uploadpack.allowfilter", "true");
  const source = URL.parse(`file://${world.project}`).href;
  world.git("clone", "-q", "--filter=blob:none", source, "partial");
  world.git("clone", "-q", "--depth=1", source, "shallow");
  assert.match(await history({ action: "blame", path: "a" }), /Start\n1\t1\n.*Second\n2\t2$/);
  assert.match(await history({ action: "blame", path: "partial/a" }), /^unavailable: This clone lacks/);
  for (const action of ["log", "blame"]) assert.match(await history({ action, path: "shallow/a" }), /is shallow/);
});

test("a patch that deletes an empty file leaves one that has content", async (t) => {
  const { world, client } = await start(t, { a: "" });
  world.git("rm", "-q", "a");
  const patch = world.git("diff", "--cached");
  world.write({ a: "work\n" });
  assert.match(await client.call("file_patch", { patch }), /^no_match/);
  world.write({ a: "" });
  assert.match(await client.call("file_patch", { patch }), /D a/);
});

test("a repository with SHA-256 is like any other", async (t) => {
  const world = await World.create(t, { files: { a: "text\n", "test.pem": "fixture" }, mode: "project" });
  world.git("init", "--object-format=sha256");
  world.commit();
  const { call } = await world.stdio();
  assert.match(await call("execute_shell", { command: "cat test.pem; mv a b" }), /\nfixture/);
  assert.match(await call("show_changes"), /^b \(added, the same as the deleted a/m);
  assert.match(await call("git_history"), /Start/);
});

test("blame agrees with git across merges, renames and changes of every shape", async (t) => {
  const [random, line] = [
    seeded(7),
    (
      (made) => () =>
        `line ${made++}\n`
    )(0),
  ];
  const { world, history } = await start(t, { f0: Array.from({ length: 90 }, line).join("") });
  let name = "f0";
  const change = (from) => {
    const lines = world.read(name).split(/(?<=\n)/);
    lines.splice(from + random(25), random(3), ...Array.from({ length: random(4) }, line));
    world.write({ [name]: lines.join("") });
    world.commit("Change");
  };
  for (let round = 1; round <= 12; round++) {
    world.git("checkout", "-qB", "side");
    change(0);
    world.git("checkout", "-q", "main");
    if (round % 4 === 0) {
      world.git("mv", name, `f${round}`);
      name = `f${round}`;
    }
    change(45);
    world.git("merge", "-q", "--no-edit", "side");
    const theirs = world.git("blame", "-sl", "--root", name).match(/^\w{10}/gm);
    const blocks = (await history({ action: "blame", path: name, max_results: 500 })).split(/\n(?=\w{10} )/).slice(1);
    const ours = blocks.flatMap((block) => block.split("\n").slice(1).fill(block.slice(0, 10)));
    assert.deepEqual(ours, theirs);
  }
});
