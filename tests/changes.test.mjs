import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { idIn, startShell, World } from "./support/world.mjs";

const titles = (text) => text.match(/^\S.* \(.*\)$/gm) ?? [];

test("show_changes has edits, new files and deletions, and no secret", async (t) => {
  const world = await World.create(t, {
    files: {
      a: "1\n2\n",
      gone: "g\n",
      ".env": "KEY=old\n",
      ".gitignore": "out\n",
      ".gitattributes": "* diff=x filter=x\n",
    },
  });
  world.commit();
  for (const key of ["core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"])
    world.git("config", key, "touch ../ran; true");
  const client = await world.stdio();
  assert.equal(await client.call("show_changes"), "Changes since the last commit: none");
  world.write({ a: "1\n3\n", "new/b": "b\n", ".env": "KEY=new\n", out: "ignored" });
  fs.rmSync(world.path("gone"));
  const reply = await client.call("show_changes");
  assert.deepEqual(titles(reply), [
    ".env (a secret file, not shown)",
    "a (modified, +1 -1, compared without the filter that git puts it through)",
    "gone (deleted, +0 -1)",
    "new/b (added, +1 -0)",
  ]);
  assert.match(reply, /\n 1\n-2\n\+3\n/);
  assert.deepEqual(titles(await client.call("show_changes", { path: "new" })), ["new/b (added, +1 -0)"]);
  assert.doesNotMatch(await client.call("git_history", { action: "show" }), /KEY=/);
  await client.call("git_history", { action: "blame", path: "a" });
  assert.ok(!world.exists("../ran"));
  world.git("diff");
  assert.ok(world.exists("../ran"));
});

test("show_changes counts the new files of an environment that nothing ignores", async (t) => {
  const world = await World.create(t, { files: { "env/kept": "1\n" } });
  world.commit();
  world.write({ "env/kept": "2\n", "env/pyvenv.cfg": "", "env/lib/a.py": "a\n", "my_node_modules/b": "b\n" });
  const client = await world.stdio();
  const reply = await client.call("show_changes");
  assert.deepEqual(titles(reply), [
    "env/kept (modified, +1 -1)",
    "env/pyvenv.cfg (added, +0 -0)",
    "my_node_modules/b (added, +1 -0)",
  ]);
  assert.match(reply, /\n\[and 1 new file in env\/lib,/);
  assert.equal(titles(await client.call("show_changes", { path: "env/lib" })).length, 1);
});

for (const kind of ["git project", "plain folder"]) {
  test(`show_changes since a review or a checkpoint in a ${kind}`, async (t) => {
    const world = await World.create(t, { mode: "edit", files: { a: "1\n", b: "1\n" } });
    if (kind === "git project") world.commit();
    const client = await world.stdio();
    const edit = (old_text, new_text) => client.call("file_edit", { path: "a", old_text, new_text });
    const id = idIn(await edit("1", "2"), "chk");
    assert.match(await client.call("show_changes", { since: "review" }), /-1\n\+2$/);
    assert.match(await client.call("show_changes", { since: "review" }), /none$/);
    await edit("2", "3");
    world.write({ b: "outside\n" });
    assert.match(await client.call("show_changes", { since: "review" }), /-2\n\+3\n.*-1\n\+outside$/s);
    assert.match(await client.call("show_changes", { since: id }), /-1\n\+3\n.*-1\n\+outside$/s);
    assert.match(await client.call("show_changes", { since: "chk_nope" }), /^not_found/);
  });
}

test("several repositories, a submodule, a worktree and a subfolder each show their own part", async (t) => {
  const world = await World.create(t, { mode: null, files: { "x/f": "1\n", "y/sub/f": "1\n", "y/above": "1\n" } });
  const git = (folder, ...args) => world.git("-C", folder, "-c", "protocol.file.allow=always", ...args);
  for (const folder of ["x", "y"])
    for (const args of [
      ["init", "-q"],
      ["add", "-A"],
      ["commit", "-qm", `Start ${folder}`],
    ])
      git(folder, ...args);
  git("x", "submodule", "add", "-q", "../y", "module");
  git("x", "commit", "-qm", "Add a module");
  git("y", "worktree", "add", "-q", "../tree");
  const changed = ["tree/above", "x/f", "x/module/above", "y/above", "y/sub/f"];
  world.write(Object.fromEntries(changed.map((name) => [name, "2\n"])));
  await world.cli("project", "add", world.project, "--name", "all");
  await world.cli("project", "add", world.path("y/sub"));
  const client = await world.stdio();
  const names = async (args) => titles(await client.call("show_changes", args)).map((title) => title.split(" ")[0]);
  assert.deepEqual(await names({ project: "all" }), changed);
  assert.deepEqual(await names({ project: "all", path: "x/f" }), ["x/f"]);
  assert.deepEqual(await names({ project: "sub" }), ["f"]);
  assert.match(await client.call("git_history", { project: "all", path: "x" }), /Add a module\n.*Start x$/);
  assert.deepEqual(titles(await client.call("git_history", { project: "sub", action: "show" })), ["f (added, +1 -0)"]);

  world.write({ "borrowed/.git": `gitdir: ${world.path("y/.git")}\n` });
  assert.match(await client.call("git_history", { project: "all", path: "borrowed" }), /^refused/);
});

test("git_history gives log, show and blame, and no object by its id", async (t) => {
  const world = await World.create(t, { files: { a: "1\n2\n", ".env": "KEY=1\n" } });
  world.commit("First");
  world.write({ a: "1\ntwo\n" });
  world.commit("Second");
  world.write({ b: "b\n" });
  world.commit("Third");
  const client = await world.stdio();
  const history = (args) => client.call("git_history", args);
  assert.match(await history({ max_results: 2 }), /^\w{10} [\d-]+ Test: Third\n.*Second\n\[more: cursor="2"\]$/);
  assert.match(await history({ path: "a" }), /^.*Second\n.*First$/);
  assert.match(await history({ action: "show", revision: "HEAD~1" }), /Second\n.*-2\n\+two$/s);
  assert.match(await history({ action: "blame", path: "a" }), /First\n1\t1\n.*Second\n2\ttwo$/);
  for (const revision of ["HEAD:.env", "--output=x"])
    assert.match(await history({ action: "show", revision }), /^not_found/);
  await client.ask("git_history", { action: "blame", path: ".env" });
});

test("a diff too long for one reply is paged to its end", async (t) => {
  const world = await World.create(t);
  world.commit();
  world.write({ big: Array.from({ length: 30_000 }, (_, n) => `${n}\n`).join(""), small: "last\n" });
  const client = await world.stdio();
  const added = [];
  for (let cursor; cursor !== null;) {
    const page = await client.call("show_changes", { cursor });
    added.push(...page.match(/^\+.*/gm));
    cursor = JSON.parse(page.match(/cursor=(".*")\]/)?.[1] ?? "null");
  }
  assert.ok(added.length === 30_001 && added.every((line, n) => line === `+${n < 30_000 ? n : "last"}`));
});

test("what a sparse checkout leaves out is not deleted, and a repository inside is new", async (t) => {
  const world = await World.create(t, { files: { a: "a\n", "kept/b": "b\n", "kept/c": "c\n", "left/d": "d\n" } });
  world.commit();
  world.git("sparse-checkout", "set", "kept");
  fs.rmSync(world.path("kept/c"));
  world.git("init", "-q", "inner");
  world.write({ "inner/e": "e\n" });
  assert.match(await (await world.stdio()).call("project_open"), /; 2 changed: D kept\/c, \? inner\n/);
});

test("show_changes sees a write through a new hard link, and a worktree that was replaced", async (t) => {
  const world = await World.create(t, { files: { a: "1\n" } });
  world.commit();
  world.git("worktree", "add", "-q", "../w", "-b", "first");
  await world.cli("project", "add", world.path("../w"));
  const client = await world.stdio();
  const changes = (project) => client.call("show_changes", { project });
  world.write({ "../w/a": "2\n" });
  world.git("-C", "../w", "commit", "-qam", "Next");
  for (const project of ["app", "w"]) assert.match(await changes(project), /none/);

  fs.linkSync(world.path("a"), world.path("../link"));
  fs.writeFileSync(world.path("../link"), "3\n");
  assert.match(await changes("app"), /\+3/);
  world.git("worktree", "move", "../w", "../w2");
  world.git("worktree", "add", "-q", "../w", "-b", "second");
  assert.match(await changes("w"), /none/);
});

test("a review within a plan that was taken back does not count for the next edit", async (t) => {
  const { client } = await startShell(t, { files: { a: "1\n", cancelled: "" } });
  const edit = { path: "a", old_text: "1", new_text: "2" };
  await client.call("show_changes");
  const steps = [
    { tool: "file_edit", arguments: edit },
    { tool: "show_changes" },
    { tool: "file_read", arguments: { path: "cancelled" } },
    { tool: "execute_shell", arguments: { command: "false" } },
  ];
  assert.match(await client.call("plan_apply", { steps, rollback: true }), /^3 of 4 steps.*were taken back/s);
  await client.call("file_edit", edit);
  assert.match(await client.call("show_changes", { since: "review" }), /-1\n\+2$/);
});

test("a review that takes several pages does not count for an edit between them", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { a: "1\n" } });
  const client = await world.stdio();
  await client.call("show_changes");
  world.write({ a: "2\n", b: "a line of some length\n".repeat(2000) });
  const cursor = (await client.call("show_changes", { since: "review" })).match(/cursor="(.*?)"/)[1];
  await client.call("file_edit", { path: "a", old_text: "2", new_text: "3" });
  assert.doesNotMatch(await client.call("show_changes", { since: "review", cursor }), /cursor=/);
  assert.match(await client.call("show_changes", { since: "review" }), /: 1 file.*-2\n\+3$/s);
});

test("a review names an ignored file, and shows it only when asked for it", async (t) => {
  const files = { ".gitignore": "*.json\ndist/\n", "old.json": "private\n" };
  const world = await World.create(t, { mode: "edit", files });
  const client = await world.stdio();
  await client.call("show_changes");
  world.write({ "local.json": "private\n" });
  await client.call("file_write", { path: "dist/new.js", content: "private\n" });
  await client.call("file_delete", { path: "old.json" });
  assert.match(await client.call("show_changes", { since: "review", path: "local.json" }), /\+private/);
  const all = await client.call("show_changes", { since: "review" });
  assert.match(all, /new.js \(ignored.*local.json \(ignored.*old.json \(ignored/s);
  assert.doesNotMatch(all, /private/);
});

test("a leftover .git file in a folder does not stop the review", async (t) => {
  const world = await World.create(t, { files: { a: "1\n", "cases/b": "1\n" } });
  world.commit();
  world.write({ a: "2\n", "cases/b": "3\n", "cases/.git": "gitdir: ../.git/modules/cases\n" });
  const { call } = await world.stdio();
  assert.match(await call("show_changes"), /\+2\n.*\+3\n\[cases has a .git file that leads to no repository/s);
});

test("a minified file is only named in a review, until it is the path", async (t) => {
  const world = await World.create(t, { files: { a: "1" } });
  world.commit();
  world.write({ "out.js": `bundled();${"x();".repeat(2000)}\n`, "prose.md": `worded ${"word ".repeat(2000)}\n` });
  const { call } = await world.stdio();
  assert.match(
    await call("show_changes"),
    /out.js \(added, \+1 -0, minified: set path to see it\)\n\nprose.md.*worded/s,
  );
  assert.match(await call("show_changes", { path: "out.js" }), /\+bundled/);
  await call("show_changes", { since: "review" });
  world.write({ "out.js": `rebuilt();${"x();".repeat(2000)}\n`, a: "2" });
  assert.match(await call("show_changes", { since: "review" }), /\+rebuilt/);
});
