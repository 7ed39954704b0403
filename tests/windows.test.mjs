import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, test } from "node:test";
import { byCli, files, mainJob } from "./support/main-job.mjs";
import { envelope, tree, update } from "./support/trees.mjs";
import { startWine, stopWine, wine } from "./support/wine.mjs";
import { idIn, until, World } from "./support/world.mjs";

before(startWine);
after(stopWine);

for (const transport of ["http", "stdio"]) {
  test(`the Windows program does the main job over ${transport}`, async (t) => {
    // Wine has no Node, so the project's test is a batch file that looks for the mended line.
    const check = '@find "sum + item" src\\cart.js >nul\r\n@if errorlevel 1 exit /b 1\r\n@echo cart is right\r\n';
    const world = await World.create(t, { files: { ...files, "check.cmd": check }, system: wine });
    world.commit();
    if (transport === "http") await world.serve();
    await mainJob(world, await world[transport](), byCli(world), "check.cmd");
  });
}

test("Windows' own path forms are refused, and plain ones work", async (t) => {
  const world = await World.create(t, { files: { "src/a.txt": "a", ".env": "KEY=1" }, mode: "edit", system: wine });
  const client = await world.stdio();
  for (const path of ["nul", "con.txt", "a.txt:stream", ".git./config", "GIT~1/config", "\\\\?\\C:\\a", "C:a"]) {
    assert.match(await client.call("file_write", { path, content: "x" }), /^invalid_path/, path);
  }
  assert.match(await client.call("file_read", { path: "..\\home" }), /^outside_project/);
  await client.ask("file_read", { path: ".ENV" });
  assert.match(await client.call("file_read", { path: "SRC\\a.txt" }), /1\ta$/);
  assert.match(await client.call("file_write", { path: "src\\new\\café.txt", content: "x" }), /^Created src\/new/);
  assert.equal(world.read("src/new/café.txt"), "x");
});

test("cmd gets its quotes, and a job's tree ends when it is cancelled", async (t) => {
  const world = await World.create(t, { mode: "full", system: wine });
  const client = await world.stdio();
  assert.match(await client.call("execute_shell", { command: 'echo "a & b"& exit 3' }), /^exit 3 .*cmd.*\n"a & b"$/);
  assert.match(await client.call("execute_shell", { command: "echo é中" }), /unconfined.*\né中$/);
  assert.match(await client.call("execute_shell", { command: "ls", shell: "bash" }), /^invalid_argument.*cmd/);
  const endless = { command: 'cmd /c "for /l %i in (0,0,1) do @echo x"', wait_seconds: 1 };
  const id = idIn(await client.call("execute_shell", endless));
  assert.match(await client.call("shell_cancel", { id }), /^cancelled/);
});

test("a job gets a console that takes what is typed", async (t) => {
  const files = { "ask.cmd": "@set /p name=Name?\r\n@echo hello_%name%\r\n@exit 4\r\n" };
  const world = await World.create(t, { mode: "full", system: wine, files });
  const client = await world.stdio();
  // Wine 8 attaches the console, but leaves it to the command to open it.
  const command = "cmd /c ask.cmd <CONIN$ >CONOUT$";
  const id = idIn(await client.call("execute_shell", { command, tty: true, wait_seconds: 0 }));
  await until(async () => (await client.call("shell_status", { id, cursor: 0, wait_seconds: 1 })).includes("Name?"));
  await client.call("shell_input", { id, text: "you" });
  await until(async () => (await client.call("shell_status", { id })).startsWith("exit 4"));
  // Only a console echoes.
  assert.match(await client.call("shell_status", { id, cursor: 0 }), /Name\?you.*hello_you/s);
});

for (const kind of ["git project", "plain folder"]) {
  test(`a patch and a command are undone in a ${kind}, and outside changes show at once`, async (t) => {
    const world = await World.create(t, {
      mode: "full",
      files: { "src/a.txt": "one\r\n", "src/b.txt": "b" },
      system: wine,
    });
    if (kind === "git project") world.commit();
    const client = await world.stdio();
    const before = tree(world.project);
    const patch = envelope(update("src/a.txt", "one", "two"), "*** Add File: new/c.txt\n+c\n");
    const id = idIn(await client.call("file_patch", { patch }), "chk");
    assert.equal(world.read("src/a.txt"), "two\r\n");
    assert.match(await client.call("execute_shell", { command: "rmdir /s /q src" }), /changed 2 files/);
    await world.cli("undo", id, "--and-later", "--all");
    assert.deepEqual(tree(world.project), before);
    world.write({ "late.txt": "needle" });
    assert.match(await client.call("text_search", { query: "needle" }), /^1 match/);
  });
}

test("a cmd job has the owner's APPDATA, and is offered no grant by prefix", async (t) => {
  const world = await World.create(t, { system: wine });
  const client = await world.stdio();
  const id = await client.ask("execute_shell", { command: "cmd /c echo %APPDATA%" });
  assert.deepEqual((await world.card()).prefix_grants, []);
  await world.cli("approve", id);
  assert.match(await client.call("action_status", { id }), /\nC:\\users\\.*AppData/i);
});

test("a name can change only its case, and undo brings the old one back", async (t) => {
  const files = { "src/button.ts": "work\n", "lib/a.ts": "a\n" };
  const world = await World.create(t, { mode: "full", system: wine, files });
  const { call } = await world.stdio();
  const names = () => fs.readdirSync(world.project, { recursive: true }).sort().join(" ");
  const before = names();
  for (const [tool, args, after] of [
    ["file_move", { from: "src/button.ts", to: "src/Button.ts" }, "lib lib/a.ts src src/Button.ts"],
    ["file_move", { from: "lib", to: "Lib" }, "Lib Lib/a.ts src src/button.ts"],
    ["execute_shell", { command: "ren src\\button.ts t & ren src\\t Button.ts" }, "lib lib/a.ts src src/Button.ts"],
    ["execute_shell", { command: "ren lib t & ren t Lib" }, "Lib Lib/a.ts src src/button.ts"],
  ]) {
    assert.doesNotMatch(await call(tool, args), /still|^\w+: /);
    assert.equal(names(), after);
    assert.match(await call("text_search", { query: "work" }), /^1 match/);
    const [{ id }] = await world.cli("history");
    await world.cli("undo", id, "--all");
    assert.equal((await world.run("undo", id, "--all")).code, 1);
    assert.deepEqual([names(), world.read("src/button.ts")], [before, "work\n"]);
  }
});

test("a change of case that cannot be made loses nothing, and a folder keeps what else it holds", async (t) => {
  const files = { "web/a.ts": "a\n", "web/node_modules/b/c.js": "", ".gitignore": "node_modules\n" };
  const world = await World.create(t, { mode: "full", system: wine, files });
  const { call } = await world.stdio();
  await call("execute_shell", { command: "ren web t & ren t Web" });
  await world.cli("undo", "--all");
  const before = tree(world.project);
  assert.deepEqual(fs.readdirSync(world.project).sort(), [".gitignore", "web"]);
  const patch = envelope("*** Update File: web/a.ts\n*** Move to: web/A.ts\n@@\n-a\n+b\n");
  assert.match(await call("file_patch", { patch }), /^conflict: .*file_move/);
  fs.rmSync(`${world.data}/journal`, { recursive: true });
  fs.writeFileSync(`${world.data}/journal`, "");
  assert.match(await call("file_move", { from: "web/a.ts", to: "web/A.ts" }), /^\w+: .*journal/);
  assert.deepEqual(tree(world.project), before);
});
