import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Window } from "./support/window.mjs";
import { idIn, processesWith, startShell as start, until, World } from "./support/world.mjs";

for (const mode of ["project", "full"]) {
  test(`a REPL takes input and Ctrl-C in ${mode} mode`, async (t) => {
    const { client, sh } = await start(t, { mode });
    const id = idIn(await sh("/usr/bin/python3 -q", { tty: true }));
    const type = (text) => client.call("shell_input", { id, text, wait_seconds: 2 });
    const shows = (pattern) => until(async () => pattern.test(await client.call("shell_status", { id, cursor: 0 })));
    await shows(/>>>/);
    await type("import sys, time; n = 40; print(sys.stdin.isatty(), open('/dev/tty').isatty())");
    for (const _ of [1, 2]) await type("n += 1");
    await type("print(n); time.sleep(100)");
    await shows(/True True.*\n42/s);
    await type("\u0003");
    await shows(/KeyboardInterrupt/);
    await type("\u0004");
    assert.match(await client.call("shell_status", { id }), /^exit /);
    assert.match(await type("late"), /^conflict/);
  });
}

test("input to an unconfined shell asks each time", async (t) => {
  const { world, client, allowed } = await start(t, { mode: "project" });
  await world.cli("project", "add", world.home);
  const id = idIn(await allowed("sh", { tty: true, unconfined: true, project: "app" }));
  const request = await client.ask("shell_input", { id, text: "touch typed\u001b[2K\n" });
  const card = await world.card();
  assert.deepEqual([card.grants, card.previews[0].text.includes("\u001b")], [[], false]);
  await world.cli("deny", request);
  await world.cli("approve", await client.ask("shell_input", { id, text: "touch allowed" }));
  await until(() => world.exists("allowed"));
  assert.deepEqual(fs.readdirSync(world.project), ["allowed"]);
});

test("a prefix grant covers every plain use, and nothing else", async (t) => {
  const { world, client, sh } = await start(t, { mode: "ask", files: { git: "#!/bin/sh\n" } });
  fs.chmodSync(world.path("git"), 0o755);
  world.commit();
  const id = await client.ask("execute_shell", { command: "git status -s | head -1" });
  assert.deepEqual((await world.card()).prefix_grants, [
    "run `git status …` in the sandbox",
    "run `head …` in the sandbox",
  ]);
  await world.cli("approve", id, "--prefix");
  assert.match(await sh("git status --short 'a b' 2>&1 && git status | head -n 1"), /^exit 0.*\nOn branch/);
  for (const command of [
    "git status\ntouch x",
    "sh -c 'git status'",
    "git status $(id)",
    "git status > x",
    "A=1 git status",
    "./git status",
    "git -c a=b status",
  ]) {
    await client.ask("execute_shell", { command });
  }
  for (const more of [{ unconfined: true }, { network: true }, { stdin: "x" }])
    await client.ask("execute_shell", { command: "git status", ...more });
  const shell = (await world.cli("approvals"))[1];
  assert.deepEqual(shell.prefix_grants, []);
  assert.equal((await world.run("approve", shell.id, "--prefix")).code, 1);
});

test("the preset grants a project's checks, in the sandbox alone", async (t) => {
  const { world, client, sh } = await start(t, {
    mode: "edit",
    files: { Makefile: "test:\n\t@echo passed\nclean:\n" },
  });
  await client.call("project_open");
  assert.deepEqual(await world.cli("grants", "checks", "app"), ["make test"]);
  assert.match(await sh("make test -s"), /sandboxed.*\npassed/);
  await client.ask("execute_shell", { command: "make clean" });
  await client.ask("execute_shell", { command: "make test", unconfined: true });
});

test("a job gets the login PATH and a real home, and a stuck shell does not hold it up", async (t) => {
  const files = {
    "../home/.profile": "PATH=$HOME/tools:$PATH:.\n",
    "../home/tools/greet": "#!/bin/sh\necho hello\n",
    "../stuck": "#!/bin/sh\nsleep 100\n",
  };
  const { world, sh } = await start(t, { mode: "project", files, env: { PATH: "/usr/bin:/bin", SHELL: "/bin/bash" } });
  for (const name of ["../home/tools/greet", "../stuck"]) fs.chmodSync(world.path(name), 0o755);
  assert.match(await sh("greet; [[ $PATH != *:. ]]"), /^exit 0.*\nhello/);
  await world.cli("project", "set", "app", "--mode", "full");
  await world.cli("stop");
  Object.assign(world.env, { SHELL: world.path("../stuck"), HOME: "=" });
  assert.match(await (await world.stdio()).call("execute_shell", { command: "echo $HOME; greet" }), /^exit 127.*\n\//);
});

for (const how of ["timeout", "cancel", "the owner's stop", "a kill of the server"]) {
  test(`no sandboxed process remains after ${how}`, async (t) => {
    const { world, client, sh } = await start(t, { mode: "project" });
    const nap = `sleep 301.${process.pid}${how.length}`;
    const command = `trap '' TERM; ${nap} & (env -i setsid ${nap} &); wait`;
    const id = idIn(await sh(command, { wait_seconds: 0, timeout_seconds: how === "timeout" ? 3 : 100 }));
    await until(async () => (await processesWith(world, `^${nap}`)).length === 2);
    if (how === "cancel") await client.call("shell_cancel", { id });
    if (how === "the owner's stop") await world.cli("jobs", "stop", id);
    if (how === "a kill of the server") await world.crash();
    await until(async () => (await processesWith(world, nap)).length === 0);
  });
}

test("64 jobs, one of which prints 1 GB, leave reads working and memory bounded", async (t) => {
  const { world, client, sh } = await start(t, { mode: "project", files: { a: "read" } });
  for (let n = 0; n < 63; n++) await sh(`sleep 100.${n}`, { wait_seconds: 0 });
  const id = idIn(await sh("yes 0123456789 | head -c 1000000000; echo end", { wait_seconds: 0 }));
  assert.match(await client.call("file_read", { path: "a" }), /read/);
  assert.match(
    await until(async () => /^exit.*/s.exec(await client.call("shell_status", { id }))?.[0]),
    /^exit 0.*end$/s,
  );
  assert.equal((await world.cli("jobs")).filter((job) => job.running).length, 63);
  const peak = fs.readFileSync(`/proc/${(await world.cli("status")).pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1];
  t.diagnostic(`peak ${peak} kB`);
  assert.ok(peak < 150_000 && fs.statSync(`${world.data}/jobs/${id}`).size <= 64 << 20);
});

test("the CLI follows a job, and the window shows and stops one", async (t) => {
  const { world, client, sh } = await start(t, { mode: "project" });
  const short = idIn(await sh("echo one; sleep 0.5; printf 'two\\033]0;title\\007'", { wait_seconds: 0 }));
  assert.equal((await world.run("jobs", "show", short)).stdout, "one\ntwo");
  const id = idIn(await sh('for n in $(seq 1000); do echo "<b>line $n</b>"; sleep 0.1; done', { wait_seconds: 0 }));
  const window = await Window.open(world);
  await window.click("Jobs");
  await window.sees("sandboxed with bubblewrap");
  await window.sees("<b>line 30</b>");
  await window.picture("jobs");
  await window.click("Stop");
  assert.match(await client.call("shell_status", { id }), /^cancelled/);
  await window.sees("cancelled");

  await world.cli("project", "set", "app", "--mode", "edit");
  await window.click("Projects");
  await window.sees("this project's checks");
  await window.picture("projects");
  const request = await client.ask("execute_shell", { command: "git fetch origin", network: ["git.example"] });
  await window.click("Approvals");
  await window.sees("connect to git.example");
  await window.picture("command");
  await window.click("Always allow the like");
  assert.match(await client.call("action_status", { id: request }), /^exit/);
  assert.deepEqual((await world.cli("grants")).map((grant) => grant.rule.kind).sort(), ["network", "prefix"]);
});

test("leaving full mode stops the jobs that it allowed, and no others", async (t) => {
  const { world, client, sh } = await start(t, { mode: "project" });
  const confined = idIn(await sh("sleep 100", { wait_seconds: 0 }));
  await world.cli("project", "set", "app", "--mode", "full", "--minutes", "5");
  const free = idIn(await sh("API_KEY=hunter2 sleep 101", { wait_seconds: 0 }));
  await world.cli("project", "set", "app", "--mode", "project");
  assert.match(await client.call("shell_status", { id: free }), /cancelled/);
  assert.match(await client.call("shell_status", { id: confined, wait_seconds: 0 }), /^running/);
  const log = JSON.stringify(await world.cli("activity"));
  assert.deepEqual([log.includes("API_KEY=*** sleep"), log.includes("hunter2")], [true, false]);
});

test("a reply folds the tests that passed, and the job still has them", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const passes = Array.from({ length: 600 }, (_, number) => `test case_${number} ... ok\n`).join("");
  world.write({ report: `${passes}test one ... FAILED\ntest two ... ok\nnoise\n${passes}` });
  const client = await world.stdio();
  const reply = await client.call("execute_shell", { command: "cat report" });
  assert.match(reply, /\n\[600 tests \.+ ok: .*\]\ntest one \.+ FAILED\ntest two \.+ ok\nnoise\n\[600 tests .*\]$/);
  assert.match(await client.call("shell_status", { id: idIn(reply), cursor: 0 }), /case_0 .*case_599 /s);
  world.write({ report: `${"   Compiling pot v1.0.0\n".repeat(20)}error: no\n` });
  assert.match(await client.call("execute_shell", { command: "cat report" }), /\n\[20 lines about .*\]\nerror: no$/);
});

test("typing also gives what the job printed since the last reply", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const client = await world.stdio();
  const command = "echo first; until [ -e go ]; do sleep 0.1; done; echo between; touch said; read a; echo got $a";
  const started = await client.call("execute_shell", { command, tty: true });
  world.write({ go: "" });
  await until(() => world.exists("said"));
  const reply = await client.call("shell_input", { id: idIn(started), text: "y" });
  assert.match(started, /\nfirst$/);
  assert.match(reply, /^.*\nbetween\ny/);

  const noisy = "echo first; until [ -e on ]; do sleep 0.1; done; seq 90000; touch done; read a";
  const id = idIn(await client.call("execute_shell", { command: noisy, tty: true }));
  world.write({ on: "" });
  await until(() => world.exists("done"));
  const answer = await client.call("shell_input", { id, text: "NOW" });
  assert.match(answer, /^.*\n\[\d+ earlier bytes: shell_status with cursor=7\]\n[\d\n]*NOW/);
});

test("a job says when what it left in the background was ended", async (t) => {
  const client = await (await World.create(t, { mode: "project" })).stdio();
  const start = async (seconds) => idIn(await client.call("execute_shell", { command: `sleep ${seconds} &` }));
  const [long, short] = [await start(300), await start(0.3)];
  assert.match(await client.call("shell_cancel", { id: long }), /^exit 0 .*background was ended/);
  await until(async () => /^exit 0 \([^)]*\)$/.test(await client.call("shell_status", { id: short })));
});

test("going back to the sandbox stops the jobs that ran unconfined unasked", async (t) => {
  const { world, client, sh, allowed } = await start(t, { mode: "project" });
  const state = (id) => client.call("shell_status", { id, wait_seconds: 0 });
  const approved = idIn(await allowed("sleep 100", { unconfined: true, tty: true }));
  await world.cli("project", "set", "app", "--commands", "unconfined");
  const free = idIn(await sh("sleep 101", { wait_seconds: 0 }));
  await world.cli("project", "set", "app", "--commands", "sandbox");
  assert.match(await client.call("shell_status", { id: free }), /^cancelled/);
  assert.match(await state(approved), /^running/);
});

test("a page of output keeps to the lines that clients show", async (t) => {
  const { client, sh } = await start(t);
  const id = idIn(await sh("seq 20000"));
  const page = await client.call("shell_status", { id, cursor: 0 });
  const lines = page.split("\n").length;
  assert.ok(lines > 1000 && lines < 2000, `${lines}`);
  assert.match(page, /more bytes: shell_status with cursor=\d+/);
});
