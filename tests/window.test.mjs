import assert from "node:assert/strict";
import { test } from "node:test";
import { addDesktop, findWindow, Window, xdotool } from "./support/window.mjs";
import { idIn, isAlive, program, until, World } from "./support/world.mjs";

test("the owner registers a folder, sets its mode, saves a grant and revokes it", async (t) => {
  const world = await World.create(t, { mode: null, files: { "../shop/a.txt": "a" } });
  const window = await Window.open(world);
  await window.sees("Start with a project");
  await window.picture("first-run");
  await window.click("Add a folder…");
  await window.pickFolder(world.path("../shop"));
  await window.choose("Mode", "Edit");
  await window.sees("reading and edits run");
  await window.picture("projects");
  const [project] = await world.cli("project", "list");
  assert.deepEqual([project.name, project.path, project.mode], ["shop", world.path("../shop"), "edit"]);

  await window.click("Next: connect a client");
  await window.sees("Apps on this computer");
  const client = await world.stdio();
  await client.call("project_open");
  await window.sees("It works: local last called");
  await window.click("Approvals");
  const first = client.call("execute_shell", { command: "echo hi" });
  await window.click("Always allow");
  assert.match(await first, /^exit 0/);
  assert.match(await client.call("execute_shell", { command: "echo hi" }), /^exit 0/);
  await window.click("Grants");
  await window.sees("local may run exactly `echo hi`");
  await window.picture("grants");
  await window.click("Revoke");
  await window.sees("No grants are saved");
  await client.ask("execute_shell", { command: "echo hi" });

  await window.click("Activity");
  await window.sees("allowed always");
  await window.picture("activity");
  await window.click("Connect");
  await window.act('//summary[contains(., "address and a token")]', "click");
  await window.type("Name, to create token", "editor");
  await window.click("Create token");
  await window.sees("Bearer dg_");
  await window.picture("connect-local");
  await window.click("Clients");
  await window.sees("editor");
  await window.picture("clients");
});

test("a client's text stays text on its card", async (t) => {
  const world = await World.create(t);
  const window = await Window.open(world);
  const markup = '<img src=x onerror="document.title=1"><b id=injected>';
  await (await world.stdio()).ask("execute_shell", { command: `echo '${markup}' \u202E\x1b[2K`, purpose: markup });
  await window.sees(`echo '${markup}' ⟨U+202E⟩⟨U+001B⟩[2K`);
  assert.equal(await window.script("return document.querySelectorAll('#injected, main img').length"), 0);
});

test("the desktop program takes over from an idle server, and its clients carry on", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  const id = await client.ask("file_write", { path: "a.txt", content: "a" });
  const before = await world.cli("status");
  const window = await Window.open(world);
  const after = await world.cli("status");
  assert.deepEqual([before.program, after.program, after.url], ["console", "desktop", before.url]);
  await window.click("Allow once");
  assert.match(await client.call("action_status", { id }), /^Created a.txt/);
});

test("the desktop program attaches to a busy server", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const client = await world.stdio();
  const id = idIn(await client.call("execute_shell", { command: "sleep 100", wait_seconds: 0 }));
  const window = await Window.open(world);
  await window.click("Activity");
  await window.sees("sleep 100");
  assert.equal((await world.cli("status")).program, "console");
  assert.match(await client.call("shell_status", { id, wait_seconds: 0 }), /^running/);
});

for (const server of ["console", "headless desktop"]) {
  test(`a request to a ${server} server brings up the window`, async (t) => {
    const world = await World.create(t);
    await addDesktop(world);
    if (server !== "console") world.spawn(["--headless"], [program("deskgate-desktop")]);
    else await world.serve();
    await world.running();
    const client = await world.stdio();
    await client.call("project_open");
    assert.equal(findWindow(world, "Deskgate"), undefined);
    await client.ask("execute_shell", { command: "true" });
    await until(() => findWindow(world, "Deskgate"));
    await world.cli("stop");
    await until(() => !findWindow(world, "Deskgate"));
  });
}

test("a second launch leaves the first in charge", async (t) => {
  const world = await World.create(t);
  await addDesktop(world);
  const first = world.spawn([], [program("deskgate-desktop")]);
  await until(() => findWindow(world, "Deskgate"));
  assert.equal((await world.spawn([], [program("deskgate-desktop")]).exited)[0], 0);
  assert.ok(isAlive(first.pid));
  assert.equal((await world.cli("status")).pid, first.pid);
});

test("a launch that fails says why in a dialog", async (t) => {
  const world = await World.create(t, { files: { "../data/deskgate.db": "damaged ".repeat(999) }, mode: null });
  await addDesktop(world);
  const desktop = world.spawn([], [program("deskgate-desktop")]);
  await until(() => findWindow(world, "Deskgate cannot start"));
  assert.match(desktop.output, /deskgate.db in the data folder is damaged/);
  await until(() => {
    const dialog = findWindow(world, "Deskgate cannot start");
    if (dialog) xdotool(world, "windowfocus", dialog, "sleep", "0.3", "key", "Return", "sleep", "0.3");
    return desktop.exitCode === 1;
  });
});

test("keys pass through no mode, and a button that has just moved keeps its focus and takes no click", async (t) => {
  const world = await World.create(t);
  const window = await Window.open(world);
  const client = await world.stdio();
  const id = await client.ask("file_write", { path: "a", content: "\na" });
  await window.sees("Allow once");
  assert.ok(await window.script("return document.querySelector('.diff .added').offsetHeight > 10"));
  await window.type("Reason", "not yet");
  await window.click("Projects");
  await window.act('//label[span="Mode"]/select', "value", { text: "\uE015\uE015p" });
  await window.click("Approvals");
  await window.sees("Allow once");
  assert.equal(await window.script("return document.querySelector('.approval input').value"), "not yet");
  assert.equal((await world.cli("project", "list"))[0].mode, "ask");

  const clickWhileHeld = (label) =>
    window.send("POST", "/execute/async", {
      args: [],
      script: `const button = [...document.querySelectorAll("button")].find((own) => own.innerText === "${label}");
        button.focus();
        dispatchEvent(new Event("resize"));
        setTimeout(() => { button.click(); arguments[0](document.activeElement === button); });`,
    });
  assert.ok(await clickWhileHeld("Allow once"));
  assert.match(await client.call("action_status", { id, wait_seconds: 1 }), /^pending/);
  await window.click("Allow once");
  assert.match(await client.call("action_status", { id }), /^Created/);

  await window.click("History");
  await window.click("Review");
  await window.sees("Undo everything");
  await window.script(`new MutationObserver(() => (window.wasHeld ||= Boolean(document.querySelector(".primary[aria-disabled]"))))
    .observe(document.body, { subtree: true, attributes: true })`);
  await until(() => window.script("return !(window.wasHeld = Boolean(document.querySelector('[aria-disabled]')))"));
  await world.cli("project", "set", "app", "--mode", "edit");
  await client.call("file_write", { path: "b", content: "b" });
  await until(() => window.script("return window.wasHeld"));
  assert.ok(await clickWhileHeld("Undo"));
  assert.match(await client.call("file_read", { path: "a" }), /2\ta/);
  await window.click("Undo");
  await until(() => !world.exists("a"));
});
