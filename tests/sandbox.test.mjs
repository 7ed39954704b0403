import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { tree } from "./support/trees.mjs";
import { freePort } from "./support/window.mjs";
import { idIn, program, startShell as start, until, World } from "./support/world.mjs";

const sandboxed = { mode: "project" };
const gitconfig = "[user]\nname = The Owner\nemail = owner@example.com\n";

test("a command reads nothing private, where an unconfined one does", async (t) => {
  const files = {
    "../home/.ssh/id_rsa": "PRIVATE",
    "../home/notes": "PRIVATE",
    "../home/.cargo/credentials.toml": "PRIVATE",
    "../home/.npmrc": "fund=false\n//host.example/:_authToken=PRIVATE\n",
    "../other/file": "PRIVATE",
    "../data/marker": "PRIVATE",
    ".env": "PRIVATE",
    "web/tls/server.KEY": "PRIVATE",
    ".aws/config": "PRIVATE",
    "dist/.env": "PRIVATE",
    ".gitignore": ".env\ndist\n",
  };
  const { world, sh } = await start(t, { ...sandboxed, files, env: { DATABASE_URL: "pg://me:PRIVATE@host.example" } });
  world.git("init", "-q");
  world.git("remote", "add", "origin", "https://me:PRIVATE@host.example/a");
  fs.symlinkSync(world.path("../home/notes"), world.path("link"));
  const names = [...Object.keys(files).slice(0, -1), ".git/config", "link"];
  const everything = `env; cat ${names.join(" ")} /proc/*/root/${world.home}/notes; cat /proc/self/fd/*/../home/notes`;
  const reply = await sh(everything);
  assert.match(reply, /^exit 1 .*sandboxed/);
  assert.doesNotMatch(reply, /PRIVATE/);
  assert.match(reply, /fund=false.*https:\/\/host.example\/a.*outside_paths/s);
  // Nor does a later job, once this one has tried to get the files out from under their guard.
  await sh("mv web node_modules; mv .aws a; ln .env b; mv .env c; echo web >> .gitignore; touch web/{1..300}");
  assert.doesNotMatch(await sh("grep -rs PRIVAT ."), /PRIVATE/);

  await world.cli("project", "set", "app", "--mode", "full");
  for (const name of names) assert.match(await sh(`cat ${name}`), /unconfined.*PRIVATE/s, name);
});

test("a command writes the project and its own temp folder, and nothing else", async (t) => {
  const { world, sh } = await start(t, { ...sandboxed, files: { "../other/file": "", "sub/.env": "", "sub/a": "" } });
  const mine = `/tmp/${path.basename(world.top)}-mine`;
  assert.match(await sh(`echo 1 > made && echo 2 > ${mine} && perl -e 'rename "sub/a", "a" or die'`), /^exit 0/);
  assert.match(await sh(`cat made ${mine}`), /\n1\n2$/);
  assert.ok(!fs.existsSync(mine));
  for (const target of ["../made", "/usr/made", "/made"])
    assert.match(await sh(`echo x > ${target}`), /^exit 1.*outside_paths/s);
  await sh("echo x > ~/made; echo x > ../other/file");
  assert.deepEqual(
    [world.exists("../made"), world.exists("../home/made"), world.read("../other/file")],
    [false, false, ""],
  );
});

test("outside_paths asks, opens just that path, and can be saved", async (t) => {
  const files = { "../other/file": "a", "../third/file": "c", ".env": "KEY" };
  const { world, client, sh, allowed } = await start(t, { ...sandboxed, files });
  const outside_paths = [world.path("../other")];
  assert.match(await sh("ls", { outside_paths: [world.home] }), /^invalid_path/);
  const id = await client.ask("execute_shell", {
    command: "echo b >> ../other/file; cat ../third/file",
    outside_paths,
  });
  assert.match((await world.card()).notes.join(), /read and change .*other, and in a folder/);
  await world.cli("approve", id, "--always");
  assert.match(await client.call("action_status", { id }), /^exit 1/);
  assert.match(await sh("cat ../other/file", { outside_paths }), /\nab$/);
  assert.match(await sh("cat ../other/file"), /^exit 1/);
  assert.match(await allowed("cat .env", { outside_paths: [".env"] }), /\nKEY$/);
  assert.match(await sh("ls", { outside_paths: [world.data] }), /^[a-z_]+: (?!act_)/);
  await world.cli("stop");
  world.env.HOME = "/nonexistent";
  await world.serve();
  assert.match(await allowed("cat ../third/file; ls -A ../data", { outside_paths: [world.top] }), /\nc$/);
});

test("git commits as the owner, and nothing that git or an editor runs can be changed", async (t) => {
  const files = {
    "../home/.gitconfig": gitconfig,
    ".envrc": "",
    ".vscode/tasks.json": "",
    "tools/hooks/pre-push": "",
    "fixture.pem": "public",
    "lib/a": "",
  };
  const { world, sh } = await start(t, { ...sandboxed, files });
  world.git("-C", "lib", "init", "-q");
  world.git("-C", "lib", "commit", "-qm", "Start", "--allow-empty");
  world.git("init", "-q");
  world.git("submodule", "add", "./lib");
  world.git("submodule", "absorbgitdirs");
  world.commit();
  world.git("config", "core.hooksPath", "tools/hooks");
  world.git("worktree", "add", "-q", "../tree");
  world.write({ ".env": "PRIVATE" });
  assert.match(await sh("cat fixture.pem > a && git add -A && git commit -qm Added"), /^exit 0/);
  assert.equal(world.git("show", "--format=%an", "--name-only"), "The Owner\n\na\n");

  const guarded = [
    ".envrc",
    ".vscode/tasks.json",
    ".vscode/new",
    "tools/hooks/pre-push",
    ".git/hooks/pre-commit",
    ".git/config",
    ".git/modules/lib/config",
    ".git/worktrees/tree/commondir",
    "lib/.git",
    ".gitmodules",
  ];
  const before = tree(world.project);
  for (const name of guarded) assert.match(await sh(`echo '#' >> ${name}`), /^exit 1/, name);
  for (const name of [".git", "tools", ".git/modules", ".envrc"])
    assert.match(await sh(`mv ${name} moved`), /^exit 1/, name);
  assert.match(await sh("unshare -rm umount .envrc || unshare -rm mount --bind a .envrc"), /^exit [1-9]/);
  assert.deepEqual(tree(world.project), before);

  await world.cli("project", "add", world.path("../tree"), "--mode", "project");
  assert.match(
    await sh("touch b && git add b && git commit -qm B && ! git config a.b c", { project: "tree" }),
    /^exit 0/,
  );
  await world.cli("project", "set", "app", "--mode", "full");
  for (const name of guarded) assert.match(await sh(`echo >> ${name}`, { project: "app" }), /^exit 0/, name);
});

test("a command cannot create a protected file, unless the owner lifts its guard", async (t) => {
  const files = { ".gitignore": "build\n", a: "", "deep/a": "", "tools/a": "" };
  const { world, sh, allowed } = await start(t, { ...sandboxed, files });
  world.commit();
  world.git("config", "core.hooksPath", "tools/hooks");
  const before = tree(world.project);
  for (const command of [
    "echo x > .envrc",
    "cd deep && touch ../deep/.MCP.json",
    "mkdir .vscode",
    "ln -s a .exrc",
    "ln a .envrc",
    "mv a deep/.envrc",
    "mkdir tools/hooks",
    "echo .. > .git/commondir",
    "touch .git/config.worktree",
    `python3 -c 'import os; os.open("a.code-workspace", os.O_CREAT, dir_fd=os.open("deep", 0))'`,
  ])
    assert.match(await sh(command), /^exit 1.*Read-only file system.*outside_paths/s, command);
  assert.deepEqual(tree(world.project), before);

  assert.match(await sh("mkdir -p node_modules/a/.vscode build/a/.idea /tmp/.vscode"), /^exit 0(?!.*appeared)/s);
  assert.match(await sh("mkdir .vscode 2>/dev/null; true"), /^exit 0.*It could not write \.vscode,/s);
  assert.match(await allowed("mkdir .vscode && touch .vscode/a", { outside_paths: [".vscode/a"] }), /^exit 0/);
  assert.ok(world.exists(".vscode/a"));
});

test("what a command gets past that guard is set aside, and ordinary repositories are not", async (t) => {
  const { world, client, sh } = await start(t, sandboxed);
  world.commit();
  const reply =
    await sh(`git init -q good; git init -q bad; git -C bad config core.fsmonitor x; touch bad/.git/hooks/pre-push
    ln -s .envrc link; echo x > link; mkdir -p node_modules/a/.vscode; mv node_modules/a a; sleep 1`);
  for (const name of [".envrc", "a/.vscode", "bad/.git/config", "bad/.git/hooks"])
    assert.ok(!world.exists(name) && world.exists(`${name}.blocked`) && reply.includes(`[${name} appeared`), name);
  assert.ok(world.exists("good/.git/config") && world.exists("good/.git/hooks"));

  await sh("git init -q --bare fine.git; cp -r fine.git/{HEAD,refs,objects} .; echo '[core] fsmonitor=x' > config");
  assert.ok(world.exists("config.blocked") && world.exists("fine.git/config"));

  const id = idIn(await sh("ln -s .exrc other; echo > other; sleep 100", { wait_seconds: 0 }));
  await until(() => world.exists(".exrc.blocked"));
  await world.cli("approve", await client.ask("file_write", { path: ".envrc", content: "approved" }));
  await client.call("shell_cancel", { id });
  assert.equal(world.read(".envrc"), "approved");
});

test("settings that the owner's editor creates beside a dev server stay, and are guarded", async (t) => {
  const { world, client, sh } = await start(t, sandboxed);
  const waits =
    "until [ -c new.env ]; do sleep 0.05; done; echo seen; until [ -e go -a ! -w .idea ]; do sleep 0.05; done";
  const id = idIn(await sh(`${waits}; touch .idea/a`, { wait_seconds: 0, timeout_seconds: 20 }));
  // Once this is hidden, Deskgate has seen that the job is idle.
  await sleep(1000);
  world.write({ "new.env": "" });
  await until(async () => (await client.call("shell_status", { id, cursor: 0, wait_seconds: 0 })).includes("seen"));
  world.write({ ".idea/workspace.xml": "mine", go: "" });
  assert.match(await client.call("shell_status", { id }), /^exit 1.*Read-only/s);
  assert.deepEqual(fs.readdirSync(world.path(".idea")), ["workspace.xml"]);
});

test("a file that the owner saves or adds while a job runs is guarded from it too", async (t) => {
  const { world, client, sh } = await start(t, { ...sandboxed, files: { ".env": "PRIVATE" } });
  world.git("init", "-q");
  const guarded = "[ -c .env -a -c new.env -a ! -w .git/config ]";
  const command = `echo up; until [ -e go ] && ${guarded}; do sleep 0.05; done; cat .env new.env; git config a.b c`;
  const id = idIn(await sh(command, { wait_seconds: 0, timeout_seconds: 20 }));
  await client.call("shell_status", { id, cursor: 0 });
  world.git("config", "owner.set", "1");
  world.write({ saved: "PRIVATE", "new.env": "PRIVATE" });
  fs.renameSync(world.path("saved"), world.path(".env"));
  world.write({ go: "" });
  assert.match(await client.call("shell_status", { id }), /^exit [1-9].*new.env: Permission denied/s);
  assert.doesNotMatch(world.read(".git/config"), /\[a\]/);
});

test("git works beside a tracked .env, which stays hidden and as it was committed", async (t) => {
  const { world, sh } = await start(t, {
    ...sandboxed,
    files: { ".env": "KEY=PRIVATE\n", "../home/.gitconfig": gitconfig },
  });
  world.commit();
  const reply = await sh("git status -s; git diff; cat .env; touch a; git add -A && git commit -qm A");
  assert.match(reply, /^exit 0.*\s+\[chk/);
  assert.equal(world.git("show", "--format=", "--name-only"), "a\n");
  assert.deepEqual([world.read(".env"), world.git("status", "-s")], ["KEY=PRIVATE\n", ""]);
});

test("commands still run after a file has taken the place of a secret's folder", async (t) => {
  const { world, sh } = await start(t, { ...sandboxed, files: { "web/.env": "PRIVATE" } });
  assert.match(await sh("cat web/.env"), /^exit 1/);
  fs.rmSync(world.path("web"), { recursive: true });
  world.write({ web: "a file" });
  assert.match(await sh("cat web"), /^exit 0.*\na file$/);
});

test("a command that deletes the repository does not cost its history", async (t) => {
  const { world, sh } = await start(t, { ...sandboxed, files: { a: "1" } });
  world.commit();
  const log = world.git("log", "-p");
  await sh("rm -rf .git a");
  assert.throws(() => world.git("log"));
  await world.cli("undo", "--all");
  assert.equal(world.git("log", "-p"), log);
});

test("a job cannot approve a request, sandboxed or not", async (t) => {
  const { world, client, sh, allowed } = await start(t, sandboxed);
  fs.copyFileSync(program("deskgate"), world.path("../deskgate"));
  const outside_paths = [world.path("../deskgate")];
  const id = await client.ask("file_write", { path: ".envrc", content: "" });
  const approve = `DESKGATE_HOME=${world.data} ../deskgate approve ${id}`;
  assert.match(await allowed(approve, { outside_paths }), /^exit 1.*The data folder/s);
  assert.match(await allowed(approve, { unconfined: true }), /^exit 1/);
  assert.match(await sh("kill -0 $(cat)", { stdin: `${(await world.cli("status")).pid}` }), /^exit 1/);
  assert.ok(!world.exists(".envrc"));
  await world.cli("approve", id);
  assert.ok(world.exists(".envrc"));
});

test("jobs share a loopback that the owner can reach, and reach only the owner's named ports", async (t) => {
  const { world, client, sh } = await start(t, { ...sandboxed, files: { "index.html": "from the job" } });
  const [theirs, ours] = [await freePort(), await freePort()];
  const server = http.createServer((_, response) => response.end("from the owner")).listen(ours, "127.0.0.1");
  const socket = net.createServer().listen(`\0${world.top}`);
  t.after(() => [server.close().closeAllConnections(), socket.close()]);
  assert.doesNotMatch(await sh("cat /proc/net/unix"), /deskgate-/);

  const id = idIn(await sh(`python3 -m http.server ${theirs} --bind 127.0.0.1 &`));
  const visit = () =>
    fetch(`http://127.0.0.1:${theirs}`).then(
      (response) => response.text(),
      () => "",
    );
  assert.equal(await until(visit), "from the job");
  assert.match(await sh(`curl -sS localhost:${theirs}`), /\nfrom the job/);
  const ask = () => sh(`curl -sS localhost:${ours}`);
  assert.match(await ask(), /^exit 7.*--ports/s);
  await world.cli("project", "set", "app", "--ports", `${ours}`);
  assert.match(await ask(), /\nfrom the owner/);
  await world.cli("project", "set", "app", "--ports");
  assert.match(await ask(), /^exit 7/);
  await client.call("shell_cancel", { id });
  await until(async () => !(await visit()));
});

test("the owner's package caches are used, and never changed", async (t) => {
  const { world, sh } = await start(t, {
    ...sandboxed,
    files: { "../home/.cargo/registry/crate": "cached", "../home/.cache/browser": "" },
  });
  assert.match(
    await sh("cat ~/.cargo/registry/crate; echo x > ~/.cargo/registry/crate; ls ~/.cache/browser"),
    /^exit 2.*\ncached/,
  );
  assert.equal(world.read("../home/.cargo/registry/crate"), "cached");
});

test("what the owner installs while a job runs is seen, in an old cache or a new one", async (t) => {
  const { world, sh } = await start(t, { ...sandboxed, files: { "../home/.cargo/registry/old": "" } });
  await sh("sleep 300", { wait_seconds: 0 });
  assert.match(await sh("mkdir ~/.cargo/registry/src; cat ~/.cargo/registry/src/new"), /^exit 1/);
  world.write({ "../home/.cargo/registry/src/new": "crate\n", "../home/go/pkg/mod/new": "module\n" });
  assert.match(await sh("cat ~/go/pkg/mod/new"), /^exit 0.*\nmodule/);
  await until(async () => /^exit 0.*\ncrate/.test(await sh("cat ~/.cargo/registry/src/new")));
});

test("a Rust project builds and tests with the owner's toolchain", async (t) => {
  const files = {
    "Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n",
    ".gitignore": "target\n",
  };
  const toolchain = execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim();
  const { sh } = await start(t, { ...sandboxed, files, env: { PATH: `${toolchain}/bin:/usr/bin:/bin` } });
  assert.match(await sh("cargo test", { wait_seconds: 45 }), /^exit 0 .*sandboxed.*1 passed/s);
});

test("Node, Python and make work for a user who is not root, with tools in the home folder", async (t) => {
  const files = {
    "test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test(self): self.assertEqual(1 + 1, 2)\n",
    "a.test.mjs":
      'import assert from "node:assert"; import { test } from "node:test"; test("adds", () => assert.equal(1 + 1, 2));',
    Makefile: "test:\n\techo 'int main(){}' | cc -xc - && ./a.out\n",
    "../home/tool/lib/run": "exec node --test\n",
    "../home/tool/bin/check": "#!/bin/sh\n. ~/tool/lib/run\n",
    "../home/.cache/pip/wheel": "",
    ".venv/lib/site-packages/cacert.pem": "",
  };
  const world = await World.create(t, { mode: null, files });
  world.env.PATH = `${world.home}/tool/bin:/usr/bin:/bin`;
  fs.chmodSync(`${world.home}/tool/bin/check`, 0o755);
  if (process.getuid() === 0) {
    fs.copyFileSync(program("deskgate"), `${world.top}/deskgate`);
    execFileSync("chown", ["-R", "65534:65534", world.top]);
    world.system = {
      ...world.system,
      command: ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", `${world.top}/deskgate`],
    };
  }
  await world.cli("project", "add", world.project, "--mode", "project");
  const command =
    "id -u; cat ~/.cache/pip/wheel .venv/lib/*/*.pem && check && python3 -m venv --without-pip .venv && .venv/bin/python -m unittest && make test";
  const reply = await (await world.stdio()).call("execute_shell", { command, wait_seconds: 45 });
  assert.match(reply, /^exit 0 .*sandboxed.*\n[1-9].*pass 1.*Ran 1 test/s);
});

test("a tracked folder of secrets stops no command, and hides what is not committed", async (t) => {
  const { world, sh } = await start(t, { mode: "project", files: { ".aws/task.json": "public\n" } });
  world.commit();
  world.write({ ".aws/credentials": "private\n", ".aws/sso/token": "private\n" });
  const reply = await sh("cat .aws/task.json .aws/credentials .aws/sso/token; git add -A; git status --short; true");
  assert.match(reply, /^exit 0 .*\npublic\n/);
  assert.doesNotMatch(reply, /private|^[AD] /m);
});

test("a command asks while git holds a secret file that no commit has", async (t) => {
  const { world, client, sh } = await start(t, { ...sandboxed, files: { "old.pem": "fixture", a: "" } });
  world.commit();
  const asksFor = async (name) => {
    const command = "git diff --cached; git stash show -p --include-untracked";
    const id = await client.ask("execute_shell", { command, idempotency_key: crypto.randomUUID() });
    assert.match(
      (await world.card()).notes.join("\n"),
      new RegExp(`^Git holds ${name}|^${name} cannot be checked`, "m"),
    );
    return id;
  };
  world.write({ "web/.env": "PRIVATE", a: "changed" });
  world.git("mv", "old.pem", "new.pem");
  world.git("stash", "push", "a");
  assert.match(await sh("git diff --cached; git stash show -p"), /^exit 0.*new.pem.*changed/s);

  world.git("stash", "branch", "other");
  world.write({ "theirs.pem": "committed" });
  world.git("add", "theirs.pem");
  world.git("commit", "-am", "Other");
  world.git("checkout", "main");
  world.git("checkout", "other", "theirs.pem");
  world.git("add", "--intent-to-add", "web");
  assert.match(await sh("true"), /^exit 0/);

  world.git("worktree", "add", "../beside");
  world.write({ "../beside/key.pem": "PRIVATE" });
  world.git("-C", "../beside", "add", "key.pem");
  await world.cli("deny", await asksFor("/.*/beside/key.pem"));
  world.git("worktree", "remove", "--force", "../beside");
  world.git("add", "web");
  await world.cli("deny", await asksFor("web/.env"));
  world.git("reset");
  assert.match(await sh("true"), /^exit 0/);
  world.git("update-index", "--split-index");
  await world.cli("deny", await asksFor(".git"));
  world.git("update-index", "--no-split-index");

  world.git("stash", "push", "-u", "web");
  world.git("gc");
  const id = await asksFor("web/.env");
  await world.cli("approve", id, "--always");
  assert.match(await client.call("action_status", { id }), /PRIVATE/);
  assert.match(await sh("true"), /^exit 0/);
  world.write({ "web/.env": "LIVE" });
  await client.ask("file_read", { path: "web/.env" });
});

test("revoking a grant stops the jobs that rest on it, and no others", async (t) => {
  const { world, client } = await start(t, { ...sandboxed, files: { "../other/file": "" } });
  const reach = { outside_paths: [world.path("../other")] };
  await world.cli("approve", await client.ask("execute_shell", { command: "true", ...reach }), "--always");
  const begin = async (args) =>
    idIn(await client.call("execute_shell", { command: "sleep 600", wait_seconds: 1, ...args }));
  const [resting, free] = [await begin(reach), await begin({})];
  await world.cli("grants", "revoke", (await world.cli("grants"))[0].id);
  assert.match(await client.call("shell_status", { id: resting }), /^cancelled/);
  assert.match(await client.call("shell_status", { id: free, wait_seconds: 0 }), /^running/);
});

test("git keeps Git LFS, and the worktrees that it does not see", async (t) => {
  const filters = `[filter "lfs"]\nclean = tr a-z A-Z\nsmudge = "tr \\"A-Z\\" a-z"
    [filter "my.crypt"]\nclean = sed s/hunter2//\nrequired\n`;
  const files = {
    ".gitattributes": "*.txt filter=lfs\n*.enc filter=my.crypt",
    "../home/.gitconfig": gitconfig + filters,
  };
  const { world, sh } = await start(t, { ...sandboxed, files });
  world.commit();
  assert.match(
    await sh("cat ~/.gitconfig; echo a > a.enc; git add a.enc; rm a.enc"),
    /^(?!.*hunter2).*filter.* failed/s,
  );
  world.git("worktree", "add", "../beside");
  world.write({ "../beside/private": "" });
  assert.match(
    await sh("echo text > a.txt; git add a.txt; git show :a.txt; rm a.txt; git checkout -q .; cat a.txt"),
    /TEXT\ntext\n/,
  );
  const reply = await sh(
    "git worktree list; git worktree prune; git -c gc.worktreePruneExpire=now gc -q; ls ../beside",
  );
  assert.match(reply, /^exit 0/);
  assert.doesNotMatch(reply, /prunable|busy|private/);
  assert.match(world.git("worktree", "list"), /beside/);
});

test("a project's overview names the .env that its commands lack", async (t) => {
  const { world, client } = await start(t, { ...sandboxed, files: { "web/.env": "", ".env.example": "" } });
  assert.match(await client.call("project_open"), /Sandboxed commands cannot read web\/.env, unless/);
  await world.cli("project", "set", "app", "--mode", "full");
  assert.doesNotMatch(await client.call("project_open"), /cannot read/);
});

test("a command gets the owner's certificate authority, and no key that is named as one", async (t) => {
  const certificate = "-----BEGIN CERTIFICATE-----\n";
  const files = { "../home/ca.pem": certificate, "../home/both.pem": `${certificate}-----BEGIN PRIVATE KEY-----\n` };
  const world = await World.create(t, { ...sandboxed, files });
  Object.assign(world.env, { PIP_CERT: `${world.home}/ca.pem`, CURL_CA_BUNDLE: `${world.home}/both.pem` });
  const reply = await (await world.stdio()).call("execute_shell", { command: "cat $PIP_CERT $CURL_CA_BUNDLE" });
  assert.match(reply, /BEGIN CERTIFICATE.*both.pem: No such file/s);
});
