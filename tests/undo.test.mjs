import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { seeded, tree } from "./support/trees.mjs";
import { Window } from "./support/window.mjs";
import { idIn, startShell, until, World } from "./support/world.mjs";

const files = {
  "src/a.js": "a\n",
  "src/deep/b é.js": "b\r\n",
  ".gitignore": ".env\nnode_modules\n.idea\n",
  readme: "r\n",
};
const identity = {
  GIT_AUTHOR_NAME: "T",
  GIT_AUTHOR_EMAIL: "t@example.com",
  GIT_COMMITTER_NAME: "T",
  GIT_COMMITTER_EMAIL: "t@example.com",
};

async function start(t, options) {
  const { world, client, sh } = await startShell(t, { files, env: identity, ...options });
  /** A command that happened to take long needs the owner, who takes all of it back. */
  const undo = async (args) => {
    const reply = await client.call("changes_undo", { ...args, wait_seconds: 0 });
    if (!reply.startsWith("pending")) return reply;
    await world.cli("approve", idIn(reply));
    return client.call("action_status", { id: idIn(reply) });
  };
  return { world, client, sh, undo };
}

const gitState = (world) =>
  ["status --porcelain -b", "log --all --oneline", "stash list", "diff --cached"].map((line) =>
    world.git(...line.split(" ")),
  );

for (const kind of ["git project", "plain folder"]) {
  test(`rm -rf src is undone completely in a ${kind}, and so is the undo`, async (t) => {
    const { world, sh, undo } = await start(t);
    if (kind === "git project") world.commit();
    world.write({ "src/untracked": "u" });
    fs.mkdirSync(world.path("src/empty"), 0o750);
    fs.symlinkSync("a.js", world.path("src/link"));
    fs.chmodSync(world.path("src/a.js"), 0o755);
    const before = tree(world.project);
    assert.match(
      await sh("rm -rf src; mkdir new; echo x > new/f; chmod 600 readme"),
      /\[chk_\w+ changed 6 files: new\/f, readme, src/,
    );
    const after = tree(world.project);
    await world.cli("stop");
    const redo = (await undo()).match(/^Undid.*Undoing (\w+)/s)[1];
    assert.deepEqual(tree(world.project), before);
    await undo({ id: redo });
    assert.deepEqual(tree(world.project), after);
  });
}

for (const command of [
  "git reset -q --hard HEAD~3",
  "git clean -fdxq",
  "git stash -qu && git stash clear && git checkout -qb other && git branch -qD main",
  "git reset -q --hard HEAD~3 && git reflog expire --expire=now --all && git gc -q --prune=now",
  "rm -rf .git/objects/*",
  "rm -rf .git",
]) {
  test(`\`${command}\` over uncommitted work is undone`, async (t) => {
    const { world, sh, undo } = await start(t);
    for (const n of [1, 2, 3, 4]) {
      world.write({ [`f${n}`]: `${n}` });
      world.commit(`Commit ${n}`);
    }
    world.write({ readme: "staged\n", ".env": "KEY=1", ".idea/x.xml": "x", untracked: "u" });
    world.git("add", "readme");
    world.write({ readme: "unstaged\n" });
    const before = [tree(world.project), gitState(world)];
    assert.match(await sh(command), /^exit 0.*chk_/s);
    if (!command.startsWith("rm")) world.git("status");
    assert.match(await undo(), /^Undid/);
    assert.deepEqual([tree(world.project), gitState(world)], before);
    world.git("fsck", "--strict");
  });
}

test("a commit is undone from a worktree and from a subfolder", async (t) => {
  const { world, sh, undo } = await start(t, { mode: null });
  world.commit();
  world.git("worktree", "add", "-q", "../tree");
  for (const project of ["src", "tree"]) {
    await world.cli("project", "add", world.path(project === "src" ? "src" : "../tree"), "--mode", "full");
    const before = gitState(world);
    const reply = await sh("echo x > added && git add added && git commit -qm Added", { project });
    assert.ok(!reply.includes(world.top), reply);
    assert.notDeepEqual(gitState(world), before);
    assert.ok(!(await undo({ project })).includes(world.top));
    assert.deepEqual(gitState(world), before);
  }
});

test("a checkpoint leaves the repository alone, and says what it does not cover", async (t) => {
  const { world, sh, undo } = await start(t);
  world.commit();
  world.write({
    "node_modules/p/index.js": "p",
    "big.log": "x".repeat(2 << 20),
    ".gitignore": "node_modules\n*.log\n",
  });
  const repository = tree(world.path(".git"));
  assert.doesNotMatch(await sh("cat readme"), /chk_/);
  assert.deepEqual(tree(world.path(".git")), repository);
  assert.doesNotMatch(await sh("touch readme; git status -s >/dev/null"), /chk_/);
  // What comes out from under an ignore file is not the command's to have made.
  assert.match(await sh("rm .gitignore"), /changed 1 file: .gitignore\]$/);
  await undo();
  assert.ok(world.exists("big.log") && world.exists("node_modules/p/index.js"));
  assert.match(await sh("rm -rf node_modules"), /\[Beyond undo: node_modules\]/);
});

test("repeated undos step back, and keep permissions that were set since", async (t) => {
  const { world, client, undo } = await start(t);
  await client.call("file_edit", { path: "readme", old_text: "r", new_text: "one" });
  await client.call("file_write", { path: "added", content: "" });
  fs.chmodSync(world.path("readme"), 0o700);
  await world.cli("undo");
  await undo();
  assert.deepEqual(
    [world.exists("added"), world.read("readme"), fs.statSync(world.path("readme")).mode & 0o777],
    [false, "r\n", 0o700],
  );
  assert.match(await undo(), /^not_found/);
});

test("what may be the only copy of an uncovered file is not removed unasked", async (t) => {
  const { world, client, sh } = await start(t);
  world.write({ ".gitignore": "*.db\n", "a.db": "x".repeat(2 << 20), "b.db": "x".repeat(2 << 20) });
  assert.match(await sh("echo z > b.db"), /Beyond undo: b.db/);
  assert.match(await sh("mv a.db a.bak"), /Beyond undo: a.db/);
  await client.ask("changes_undo", {});
  assert.ok(world.exists("a.bak"));
});

test("a commit is not undone on another branch", async (t) => {
  const { world, sh, undo } = await start(t);
  world.commit();
  await sh("echo 2 > readme; git -c maintenance.auto=false commit -qam 2");
  world.git("checkout", "-qb", "other");
  assert.match(await undo(), /^conflict.*branch/);
  world.git("checkout", "-q", "main");
  assert.match(await undo(), /^Undid/);
});

test("the card says so when a project is too large to cover", async (t) => {
  const { world, client } = await start(t, { mode: "ask" });
  const notes = async (command) => {
    const id = await client.ask("execute_shell", { command });
    return [id, (await world.cli("approvals")).at(-1).undo];
  };
  assert.match((await notes("true"))[1], /Undo covers/);
  for (let n = 0; n < 20; n++) {
    world.write({ [`sparse${n}`]: "" });
    fs.truncateSync(world.path(`sparse${n}`), 120 << 20);
  }
  const [id, said] = await notes("rm readme");
  assert.match(said, /cannot be undone/);
  await world.cli("approve", id);
  assert.match(await client.call("action_status", { id }), /^exit 0.*cannot be undone/s);
});

test("undo refuses to destroy later work, and takes only the caller's own changes", async (t) => {
  const { world, client, undo } = await start(t);
  const edit = async (path, old_text, new_text) =>
    idIn(await client.call("file_edit", { path, old_text, new_text }), "chk");
  const [first, second] = [await edit("readme", "r", "one"), await edit("src/a.js", "a", "two")];
  const third = await edit("readme", "one", "three");
  assert.match(await undo({ id: first }), new RegExp(`^conflict.*later work in readme.*Undo ${third} first`));
  assert.match(await (await world.stdio(["--client", "other"])).call("changes_undo", { id: third }), /^not_found/);
  world.write({ "src/a.js": "the owner's\n" });
  assert.match(await undo({ id: first, and_later: true }), /^conflict.*later work in src\/a.js\./);
  assert.equal(world.read("readme"), "three\n");
  assert.equal((await world.run("undo", second)).code, 1);
  await world.cli("stop");
  await world.cli("undo");
  await world.cli("undo", first);
  assert.deepEqual([world.read("readme"), world.read("src/a.js")], ["r\n", "the owner's\n"]);
  await world.cli("project", "set", "app", "--mode", "read-only");
  assert.match(await undo({ id: second }), /^(refused|conflict)/);
});

test("a command that overlapped other work is the owner's to undo, file by file", async (t) => {
  const { world, client, sh } = await start(t);
  const job = idIn(await sh("echo job > readme; until [ -e ../go ]; do sleep 0.02; done", { wait_seconds: 1 }));
  world.write({ "src/a.js": "the owner's\n" });
  await client.call("file_write", { path: "tool", content: "t" });
  world.write({ "../go": "" });
  const id = idIn(await client.call("shell_status", { id: job }), "chk");
  assert.match((await world.run("undo", id)).stderr, /readme, src\/a.js.*--only/);
  const request = await client.ask("changes_undo", { id });
  const card = await world.card();
  assert.deepEqual([card.choices, card.grants], [["readme", "src/a.js"], []]);
  await world.cli("approve", request, "--only", "readme");
  assert.deepEqual(
    ["readme", "src/a.js", "tool"].map((name) => world.read(name)),
    ["r\n", "the owner's\n", "t"],
  );
});

test("what a command did before a crash can still be undone", async (t) => {
  const { world, sh } = await start(t);
  const before = tree(world.project);
  await sh("rm -rf src; sleep 100", { wait_seconds: 0 });
  await until(() => !world.exists("src"));
  await world.crash();
  await world.cli("undo", "--all");
  assert.deepEqual(tree(world.project), before);
});

test("a result that a command has outdated is not joined", async (t) => {
  const { world, sh } = await start(t);
  await sh("sleep 0.1; cat readme", { wait_seconds: 0 });
  await until(async () => (await world.cli("activity"))[0].outcome === "exit 0");
  await sh("echo mended > readme");
  assert.match(await sh("sleep 0.1; cat readme"), /\nmended$/);
});

test("random edits to files in any form, then undo, restore every byte", async (t) => {
  const { world, client, undo } = await start(t);
  const random = seeded(8);
  const pick = (options) => options[random(options.length)];
  const line = () => pick(["café crème", "\tx = 1", "", "  trailing  ", "$1 \\n"]) + pick(["\n", "\r\n"]);
  const forms = [
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\uFEFF${text}`),
    (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
    (text) => Buffer.from(text, "latin1"),
  ];
  for (let round = 0; round < 100; round++) {
    const [head, tail] = [0, 1].map(() => Array.from({ length: random(5) }, line).join(""));
    const [save, end, word] = [pick(forms), pick(["", "no newline"]), pick(["NEW", "NEW WORDS", "$&"])];
    const version = (middle) => save(`${head}${middle}\n${tail}${end}`);
    world.write({ f: version("OLD") });
    assert.match(await client.call("file_edit", { path: "f", old_text: "OLD", new_text: word }), /^Edited/);
    assert.deepEqual(world.read("f", null), version(word));
    await undo();
    assert.deepEqual(world.read("f", null), version("OLD"));
  }
});

test("the History page shows a change and takes it back", async (t) => {
  const { world, client, sh } = await start(t);
  const window = await Window.open(world);
  await client.call("file_edit", { path: "readme", old_text: "r", new_text: "Read me" });
  await sh("echo job > src/a.js; echo job > other; sleep 0.6");
  await window.click("History");
  await window.sees("2 files");
  await window.click("Review");
  await window.sees("+job");
  await window.tick("other");
  await window.picture("history");
  await window.click("Undo");
  await until(() => !world.exists("other"));
  assert.equal(world.read("src/a.js"), "job\n");
  await window.sees("owner in app");
  await window.sees("2 files, partly undone");
});

test("undo steps back past a write that changed nothing", async (t) => {
  const world = await World.create(t, { files: { a: "1" }, mode: "edit" });
  const client = await world.stdio();
  for (const content of ["2", "3", "3"]) await client.call("file_write", { path: "a", content, overwrite: true });
  await client.call("changes_undo");
  assert.equal(world.read("a"), "2");
  await world.cli("undo");
  assert.equal(world.read("a"), "1");
});

test("the history marks what is undone, and the log names it", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { a: "1\n" } });
  const { call } = await world.stdio();
  const [id] = (await call("file_edit", { path: "a", old_text: "1", new_text: "2" })).match(/chk_\w+/);
  const undone = async () => (await world.cli("history")).map((checkpoint) => checkpoint.undone);
  const [, undo] = (await call("changes_undo")).match(/Undoing (chk_\w+)/);
  assert.deepEqual(await undone(), [null, "wholly"]);
  const logged = (await world.cli("activity")).find((entry) => entry.event === "changes_undo");
  assert.equal(logged.summary, `the latest change: ${id} in a`);
  assert.match(await call("changes_undo", { id: undo }), new RegExp(`^Undid ${undo} .the undo of ${id}.: a`));
  assert.deepEqual(await undone(), [null, "wholly", null]);
  const steps = ["b", "c"].map((path) => ({ tool: "file_write", arguments: { path, content: "1" } }));
  const [plan] = (await call("plan_apply", { steps })).match(/chk_\w+/);
  await world.cli("undo", plan, "--only", "b");
  assert.match((await world.run("history")).stdout, /file_write b, file_write c \(2 files, partly undone\)/);
});

test("an undo of several checkpoints marks only those that it took back whole", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { a: "1", b: "1", c: "1" } });
  const { call } = await world.stdio();
  const write = (path, content) => call("file_write", { path, content, overwrite: true });
  const [first] = (await write("a", "2")).match(/chk_\w+/);
  for (const [path, content] of ["b2", "c2", "c1"]) await write(path, content);
  await world.cli("undo", first, "--and-later", "--only", "a");
  const undone = (await world.cli("history")).map((checkpoint) => checkpoint.undone);
  assert.deepEqual(undone, [null, "wholly", "wholly", "partly", "wholly"]);
});

test("a repository and a worktree in an ignored folder come back whole", async (t) => {
  const { world, client, sh } = await startShell(t, { files: { ".gitignore": "ext", "ext/r/a": "a" } });
  world.commit();
  const inner = (...args) => world.git("-C", "ext/r", ...args);
  inner("init");
  inner("add", "a");
  inner("commit", "-m", "Inner");
  world.git("worktree", "add", "ext/w");
  const id = idIn(await sh("git worktree remove ext/w; rm -rf ext"), "chk");
  await world.cli("undo", id, "--all");
  assert.match(inner("log", "--oneline"), /Inner/);
  assert.equal(world.git("-C", "ext/w", "branch", "--show-current"), "w\n");

  const since = idIn(await sh("mkdir -p env/lib; touch env/pyvenv.cfg env/lib/{a,b}"), "chk");
  assert.match(await client.call("show_changes", { since }), /\[and 2 new files in env\/lib, which looks generated/);
});

test("undo keeps the only copy of a file, and what the owner deleted stays deleted", async (t) => {
  const files = {
    ".gitignore": "dist\nuploads",
    "dist/report": "only",
    "dist/other": "",
    "uploads/keep": "old",
    a: "a",
  };
  const { world, client, sh } = await startShell(t, { files });
  const undo = (id) => world.run("undo", idIn(id, "chk"), "--all");
  for (const name of ["a", "dist/report"]) fs.utimesSync(world.path(name), 1e9, 1e9);
  assert.match((await world.run("undo", idIn(await sh("mv dist/report ."), "chk"))).stderr, /only copy.*report/);
  assert.ok(world.exists("report"));
  assert.equal((await world.run("undo", idIn(await sh("cp -p a copy"), "chk"))).code, 0);
  const renamed = await sh("mv a b");
  assert.match((await world.run("undo", idIn(renamed, "chk"), "--only", "c")).stderr, /c is not among/);

  await client.call("file_write", { path: "n", content: "old" });
  fs.rmSync(world.path("n"));
  await undo(await sh("echo new > n"));
  assert.ok(!world.exists("n"));

  await undo(await sh("cd uploads; echo new > keep; touch $(seq 250)"));
  assert.equal(world.read("uploads/keep"), "old");
});

test("the latest change is the edit, and not the job that began before it", async (t) => {
  const { world, client, sh } = await startShell(t, { files: {} });
  await sh("echo up; sleep 600", { wait_seconds: 1 });
  await client.call("file_write", { path: "a", content: "" });
  world.write({ "dev.log": "" });
  assert.match(await client.call("changes_undo"), /^Undid .*file_write/);
});

async function withRepository(t) {
  const world = await World.create(t, { files: { a: "1\n" }, mode: "full" });
  world.commit();
  const { call } = await world.stdio();
  const git = "git -c user.name=Test -c user.email=test@example.com";
  const run = async (command) => idIn(await call("execute_shell", { command: command.replaceAll("git", git) }), "chk");
  const undo = (id) => world.run("undo", id, "--all").then(({ stdout, stderr }) => stdout + stderr);
  return { world, run, undo, subjects: () => world.git("log", "--format=%s").trim().split("\n") };
}

test("after the owner's git gc, a commit is undone whole or not at all", async (t) => {
  const { world, run, undo, subjects } = await withRepository(t);
  const loose = await run("echo 2 > a; git commit -qam Second");
  world.git("gc", "-q");
  assert.match(await undo(loose), /^Undid/);
  assert.deepEqual([subjects(), world.git("status", "-s")], [["Start"], ""]);
  world.git("gc", "-q");
  const packed = await run("echo 3 > a; git commit -qam Third");
  world.git("gc", "-q");
  assert.match(await undo(packed), /^conflict: Git has packed/);
  assert.deepEqual([subjects(), world.read("a")], [["Third", "Start"], "3\n"]);
});

test("what was purged from git comes back only with an undo that needs it", async (t) => {
  const { world, run, undo, subjects } = await withRepository(t);
  const purge = [
    ["reflog", "expire", "--expire=now", "--all"],
    ["gc", "-q", "--prune=now"],
  ];
  const leak = (password) => {
    world.write({ password });
    world.commit("Leak");
    const id = world.git("rev-parse", "HEAD:password").trim();
    return () => world.git("cat-file", "--batch-all-objects", "--batch-check").includes(id);
  };
  const hasFirst = leak("first");
  const reset = await run("git reset -q --hard HEAD~");
  for (const words of purge) world.git(...words);
  assert.match(await undo(await run("git branch spare")), /^Undid/);
  assert.ok(!hasFirst());
  assert.match(await undo(reset), /^Undid/);
  assert.deepEqual([hasFirst(), subjects()], [true, ["Leak", "Start"]]);
  world.git("fsck");

  const hasSecond = leak("second");
  const purged = await run(`git reset -q --hard HEAD~; ${purge.map((words) => `git ${words.join(" ")}`).join("; ")}`);
  assert.match(await undo(await run("git tag spare")), /^Undid/);
  assert.ok(!hasSecond());
  assert.match(await undo(purged), /^Undid/);
  assert.deepEqual([hasSecond(), subjects()], [true, ["Leak", "Leak", "Start"]]);
  world.git("fsck");
});

test("an undo does not write over a branch that has been made again and packed", async (t) => {
  const { world, run, undo } = await withRepository(t);
  world.git("branch", "x");
  const deleted = await run("git branch -D x");
  world.commit("Second");
  world.git("branch", "x");
  world.git("gc", "-q");
  assert.match(await undo(deleted), /^conflict: Git has packed or changed refs.heads.x/);

  const packing = await run("echo 2 > a; git commit -qam Third; git gc -q");
  world.commit("Fourth");
  assert.match(await undo(packing), /^conflict: Git has packed or changed refs.heads.main/);
});

test("a repository that was deleted just before a crash comes back with its objects", async (t) => {
  const { world, undo } = await withRepository(t);
  await (await world.stdio()).call("execute_shell", { command: "rm -rf .git; touch gone; sleep 300", wait_seconds: 0 });
  await until(() => world.exists("gone"));
  await world.crash();
  await world.serve();
  assert.match(await undo((await world.cli("history"))[0].id), /^Undid/);
  assert.equal(world.git("log", "--format=%s"), "Start\n");
});

test("an undo that waited allows for what git did meanwhile", async (t) => {
  const { world, run, subjects } = await withRepository(t);
  const client = await world.stdio();
  const undoAfter = async (id, meanwhile) => {
    await world.cli("project", "set", "app", "--mode", "ask");
    const request = await client.ask("changes_undo", { id });
    meanwhile();
    await world.run("approve", request);
    await world.cli("project", "set", "app", "--mode", "full");
    return client.call("action_status", { id: request });
  };
  world.git("branch", "x", world.git("commit-tree", "-m", "Apart", "HEAD^{tree}").trim());
  assert.match(await undoAfter(await run("git branch -D x"), () => world.git("prune")), /^Undid/);
  assert.equal(world.git("log", "--format=%s", "x"), "Apart\n");

  const commit = await run("git commit -qm Second --allow-empty");
  world.git("gc", "-q");
  const commitAndPack = () => [world.commit("Third"), world.git("gc", "-q")];
  assert.match(await undoAfter(commit, commitAndPack), /^stale: /);
  assert.deepEqual(subjects(), ["Third", "Second", "Start"]);
});
