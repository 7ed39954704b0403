import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { idIn, startShell as start, until } from "./support/world.mjs";

for (const mode of ["project", "full"]) {
  test(`a script of 40 kB arrives whole in ${mode} mode`, async (t) => {
    const { world, sh } = await start(t, { mode });
    const text = `it's "quoted" \`here\` $x 中\n`.repeat(1500);
    assert.match(await sh(`cat > copy <<'END'\n${text}END`), /^exit 0/);
    assert.equal(world.read("copy"), text);
  });
}

test("a character that is printed in two writes is read whole, even between them", async (t) => {
  const { world, client, sh } = await start(t);
  const command = String.raw`printf 'a\344\270'; until [ -e ../go ]; do sleep 0.02; done; printf '\255b'`;
  const id = idIn(await sh(command, { wait_seconds: 0 }));
  const first = await client.call("shell_status", { id, cursor: 0 });
  assert.match(first, /^running.*\na$/);
  world.write({ "../go": "" });
  assert.match(await client.call("shell_status", { id }), /^exit 0.*\na中b$/);
  assert.match(await client.call("shell_status", { id, cursor: Number(first.match(/cursor=(\d+)/)[1]) }), /\n中b$/);
});

test("a read is answered while another call on its connection waits for a command", async (t) => {
  const { world, client, sh } = await start(t, { files: { a: "alpha" } });
  const waiting = sh("touch ../begun; until [ -e ../go ]; do sleep 0.02; done");
  await until(() => world.exists("../begun"));
  assert.match(await client.call("file_read", { path: "a" }), /alpha/);
  world.write({ "../go": "" });
  assert.match(await waiting, /^exit 0/);
});

test("the shell that the tool describes is the one that runs", async (t) => {
  const { client, sh } = await start(t);
  const { description } = (await client.listTools()).tools.find(({ name }) => name === "execute_shell");
  assert.match(description, /The shell is bash\./);
  assert.match(await sh("echo $BASH_VERSION"), /^exit 0 \(job_\w+, bash, .*\n\d/);
});

test("a command inherits no start-up file, and nothing from the one before", async (t) => {
  const { world, sh } = await start(t, {
    files: { "sub/a": "", startup: "echo started\n" },
    env: { BASH_ENV: "./startup" },
  });
  const look = 'echo "[$LEFT]"; type -t ls; ls';
  assert.match(await sh(`export LEFT=x; ls() { echo fake; }; cd sub; ${look}`), /\)\n\[x\]\nfunction\nfake$/);
  assert.match(await sh(look), /\)\n\[\]\nfile\nstartup\nsub$/);
  assert.match(await sh(`BASH_ENV='${world.path("startup")}' bash -c true`), /\nstarted$/);
});

test("a grant does not pass to a program that takes the granted one's name", async (t) => {
  const { world, client, sh } = await start(t, { mode: "edit", files: { "bin/keep": "", a: "alpha\n" } });
  await world.cli("stop");
  Object.assign(world.env, { PATH: `${world.path("bin")}:/usr/bin:/bin`, SHELL: "/bin/false" });
  await world.serve();
  for (const [name, grant] of [
    ["head", "--prefix"],
    ["tail", "--always"],
  ]) {
    const command = `${name} -n1 a`;
    const id = await client.ask("execute_shell", { command });
    await world.cli("approve", id, grant);
    await client.call("action_status", { id });
    assert.match(await sh(command), /^exit 0.*\nalpha$/);
    world.write({ [`bin/${name}`]: "#!/bin/sh\necho namesake\n" });
    fs.chmodSync(world.path(`bin/${name}`), 0o755);
    const again = await client.ask("execute_shell", { command });
    await world.cli("approve", again);
    assert.match(await client.call("action_status", { id: again }), /\nnamesake$/);
  }
});

test("outside the sandbox, a prefix grant allows only the options that were shown", async (t) => {
  const { world, client, sh } = await start(t, { mode: "ask", files: { a: "alpha\n" } });
  world.commit();
  const ask = (command) => client.ask("execute_shell", { command, unconfined: true });
  await world.cli("approve", await ask("git grep -n alpha"), "--prefix");
  await world.cli("approve", await ask("rg alpha -n a"), "--prefix");
  for (const command of ["git grep alpha a", "rg alpha a"])
    assert.match(await sh(command, { unconfined: true }), /^exit 0.*alpha/s);
  for (const command of [
    "git grep -Otrue alpha",
    "git -c core.pager=true grep alpha",
    "rg alpha --pre=cat a",
    "rg alpha '--pre' cat a",
  ])
    await ask(command);
  assert.equal((await world.run("approve", await ask("find . -name a"), "--prefix")).code, 1);
});

test("half a character that is all the new output waits for its other half", async (t) => {
  const { world, client, sh } = await start(t);
  const command = String.raw`printf '\344\270'; touch ../begun; until [ -e ../go ]; do sleep 0.02; done; printf '\255'`;
  const id = idIn(await sh(command, { wait_seconds: 0 }));
  await until(() => world.exists("../begun"));
  const first = await client.call("shell_status", { id, cursor: 0, wait_seconds: 1 });
  world.write({ "../go": "" });
  await client.call("shell_status", { id });
  const rest = await client.call("shell_status", { id, cursor: Number(first.match(/cursor=(\d+)/)[1]) });
  assert.match(`${first}\n${rest}`, /^[^\uFFFD]*中[^\uFFFD]*$/);
});

test("the end of a long output starts at a whole character", async (t) => {
  const { sh } = await start(t);
  for (const end of ["", "a", "aa"]) {
    const reply = await sh("cat", { stdin: "中".repeat(40_000) + end });
    assert.equal(reply.match(/.{0,5}\uFFFD.{0,5}/s)?.[0], undefined);
  }
});
