import assert from "node:assert/strict";
import { test } from "node:test";
import { idIn, isAlive, native, processesWith, startShell as start, until } from "./support/world.mjs";

test("a command gets its folder and input, and no credentials or MCP traffic", async (t) => {
  const { sh } = await start(t, { files: { "sub/a": "" }, env: { SERVICE_TOKEN: "t", PLAIN: "p" } });
  const stdin = 'say "hi" `x` $x\nsecond 中';
  assert.equal((await sh("cat", { stdin })).replace(/^.*\n/, ""), stdin);
  assert.match(await sh("cat; ls; echo err >&2; exit 3", { cwd: "sub" }), /^exit 3 \(job_\w+, bash, .*\)\na\nerr$/);
  assert.match(await sh('echo "$PLAIN,$SERVICE_TOKEN,$DESKGATE_HOME"'), /\np,,$/);
});

for (const how of ["timeout", "cancel", "stop", "revoke"]) {
  test(`the whole process tree ends on ${how}`, async (t) => {
    const { world, client, sh } = await start(t);
    const nap = `sleep 300.${process.pid}${how.length}`;
    const command = `trap '' TERM; ${nap} & env -i ${nap} & (setsid ${nap} &); wait`;
    const id = idIn(await sh(command, { wait_seconds: 0, timeout_seconds: how === "timeout" ? 3 : 100 }));
    await until(async () => (await processesWith(world, `^${nap}`)).length === 3);
    if (how === "timeout") assert.match(await client.call("shell_status", { id }), /^timeout/);
    if (how === "cancel") assert.match(await client.call("shell_cancel", { id }), /^cancelled/);
    if (how === "stop") await world.cli("stop");
    if (how === "revoke") await world.cli("client", "revoke", "local");
    await until(async () => (await processesWith(world, nap)).length === 0);
    if (how === "stop") assert.match(await client.call("shell_status", { id }), /^interrupted/);
  });
}

test("a background child does not hold up the reply, and can be cancelled", async (t) => {
  const { client, sh } = await start(t);
  const reply = await sh("sleep 300 & echo $!");
  assert.match(reply, /^exit 0 .*background/);
  const pid = reply.split("\n")[1];
  assert.ok(isAlive(pid));
  await client.call("shell_cancel", { id: idIn(reply) });
  await until(() => !isAlive(pid));
});

test("a job outlives its connection, blocks no other call and is followed by cursor", async (t) => {
  const { world, client, sh } = await start(t);
  const id = idIn(await sh("echo one; until [ -e go ]; do sleep 0.02; done; echo two", { wait_seconds: 0 }));
  assert.match(await client.call("shell_status", { id, cursor: 0 }), /^running .*cursor=4.*\none$/);
  assert.equal(await client.call("directory_list"), "No entries.");
  await client.close();
  world.write({ go: "" });
  const again = await world.stdio();
  assert.match(await again.call("shell_status", { id }), /^exit 0 .*\none\ntwo\n\[chk_.*: go\]$/);
  await world.cli("stop");
  assert.match(await again.call("shell_status", { id, cursor: 4 }), /^exit 0 .*\ntwo(\n\[chk_.*)?$/);
});

test("large output gives its start, its end and a cursor for all between", async (t) => {
  const { world, client, sh } = await start(t);
  const reply = await sh("seq 1 100000; echo done > fin.txt");
  assert.match(reply, /^exit 0 .*\n1\n2\n[\d\n]*\[about \d+ bytes left out.*\n[\d\n]*\n100000\n\[chk_.*: fin.txt\]$/);
  assert.ok(world.exists("fin.txt"));
  const numbers = [];
  for (let cursor = 0; !Number.isNaN(cursor);) {
    const page = await client.call("shell_status", { id: idIn(reply), cursor });
    numbers.push(...page.match(/^\d+$/gm));
    cursor = Number(page.match(/cursor=(\d+)/)?.[1]);
  }
  assert.ok(numbers.length === 100000 && numbers.every((number, index) => Number(number) === index + 1));
});

test("a client's running jobs are bounded", async (t) => {
  const { client, sh } = await start(t);
  const replies = await Promise.all(
    Array.from({ length: 80 }, (_, n) => sh(`exec sleep 100.${n}`, { wait_seconds: 0 })),
  );
  const running = replies.filter((reply) => !reply.startsWith("busy"));
  assert.equal(running.length, 64);
  await client.call("shell_cancel", { id: idIn(running[0]) });
  assert.match(await sh("echo more"), /^exit 0/);
});

for (const how of ["timeout", "cancel", "stop", "crash"]) {
  test(`a daemon that its job left behind ends on ${how}`, async (t) => {
    const { world, client, sh } = await start(t);
    const command = "setsid sh -c 'echo $$ > pid; exec sleep 300' >/dev/null 2>&1 & until [ -s pid ]; do :; done";
    const id = idIn(await sh(command, { timeout_seconds: how === "timeout" ? 3 : 100 }));
    const pid = world.read("pid").trim();
    assert.ok(isAlive(pid));
    if (how === "cancel") await client.call("shell_cancel", { id });
    if (how === "stop") await world.cli("stop");
    if (how === "crash") await world.crash();
    await until(() => !isAlive(pid));
  });
}

test("a command's end is seen by a server that was started with signals blocked", async (t) => {
  const system = { ...native, command: ["env", "--block-signal=CHLD", ...native.command] };
  const { sh } = await start(t, { system });
  assert.match(await sh("sleep 0.2; exit 3"), /^exit 3 /);
});
