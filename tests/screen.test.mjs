import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import dbus from "dbus-next";
import { PNG } from "pngjs";
import { addDesktop, findWindow } from "./support/window.mjs";
import { until, World } from "./support/world.mjs";

async function start(t, mode, env) {
  const world = await World.create(t, { mode, env: { DBUS_SYSTEM_BUS_ADDRESS: "unix:path=/none", ...env } });
  await addDesktop(world);
  const x = (program, ...args) => execFileSync(program, args, { env: world.env });
  x("xsetroot", "-solid", "#123456");
  // While something shows the queue, no window is opened for a request.
  world.spawn(["-qc", `${world.system.command[0]} serve`, "/dev/null"], ["script"]);
  await world.running();
  const client = await world.stdio();
  /** The reply's text, and the size and the colour near a corner of its picture. */
  const see = async (name, args = {}) => {
    const [{ text }, { data }] = (await client.callTool({ name, arguments: args })).content;
    const png = PNG.sync.read(Buffer.from(data, "base64"));
    const at = 4 * (2 * png.width + Math.floor(png.width / 2));
    return { text, data, looks: `${png.width}x${png.height} #${png.data.toString("hex", at, at + 3)}` };
  };
  return { world, client, see, x };
}

test("the picture approved is the picture sent, and the gallery keeps it", async (t) => {
  const { world, client, see, x } = await start(t, "read-only");
  assert.match(await client.call("screen_list"), / is 1280x900 at 0,0/);
  const denied = await client.ask("screenshot_capture", { region: [0, 0, 9, 9] });
  await world.cli("deny", denied);
  assert.equal((await client.callTool({ name: "action_status", arguments: { id: denied } })).content.length, 1);
  assert.deepEqual(await world.cli("screenshots"), []);

  const id = await client.ask("screenshot_capture", { purpose: "To check" });
  const card = await world.card();
  x("xsetroot", "-solid", "#ff0000");
  await world.cli("approve", id, "--always");
  const sent = await see("action_status", { id });
  assert.deepEqual([sent.looks, sent.data], ["1280x900 #123456", card.previews[0].base64]);
  const [kept] = await world.cli("screenshots");
  assert.deepEqual([kept.id, kept.client, kept.purpose], [id, "local", "To check"]);
  await world.cli("screenshots", "save", id, world.path("../kept.png"));
  assert.equal(world.read("../kept.png", "base64"), sent.data);

  await world.cli("settings", "set", "screenshots_kept", "1");
  assert.equal((await see("screenshot_capture", { region: [10, 10, 40, 30] })).looks, "40x30 #ff0000");
  assert.match(await client.call("screenshot_capture", { region: [1270, 0, 40, 30] }), /^invalid_argument: /);
  await world.cli("screenshots", "delete", (await world.cli("screenshots"))[0].id);
  assert.deepEqual(fs.readdirSync(path.join(world.data, "screenshots")), []);
  await client.ask("screen_list", { windows: true });
  await client.ask("screenshot_capture", { window: "not open" });

  x("xrandr", "--setmonitor", "half", "640/1x900/1+0+0", "screen");
  await client.ask("screenshot_capture", { region: [0, 0, 5, 5] });
  await world.cli("client", "set", "local", "--scopes", "read");
  assert.match(await client.call("screen_list"), /^refused: .*`screen` scope/);
});

test("one window is captured by its title", async (t) => {
  const { world, client, see, x } = await start(t, "full");
  world.spawn(["--startup", "xlogo -title 'Green logo' -bg '#00ff00' -geometry 200x100"], ["openbox"]);
  const id = await until(() => findWindow(world, "Green logo"));
  x("xprop", "-id", id, "-f", "_NET_WM_NAME", "8u", "-set", "_NET_WM_NAME", "Green logo");
  await until(async () => (await client.call("screen_list", { windows: true })).includes("Green logo"));
  await until(async () => (await see("screenshot_capture", { window: "green" })).looks === "200x100 #00ff00");
});

test("a screen that is locked, or may be, is never captured", async (t) => {
  const { world, client, see } = await start(t, "full", { XDG_CURRENT_DESKTOP: "KDE" });
  assert.match(await client.call("screenshot_capture"), /^refused: This desktop does not say/);
  const bus = dbus.sessionBus({ busAddress: world.env.DBUS_SESSION_BUS_ADDRESS });
  world.cleanups.push(() => bus.disconnect());
  let isLocked = true;
  bus.addMethodHandler(
    (call) => call.member === "GetActive" && !bus.send(dbus.Message.newMethodReturn(call, "b", [isLocked])),
  );
  await bus.requestName("org.freedesktop.ScreenSaver");
  assert.match(await client.call("screenshot_capture"), /^refused: The screen is locked/);
  assert.match(await client.call("screen_list", { windows: true }), /^refused: The screen is locked/);
  isLocked = false;
  assert.equal((await see("screenshot_capture")).looks, "1280x900 #123456");
});

test("with no display, the reply says so", async (t) => {
  const client = await (await World.create(t, { mode: "full" })).stdio();
  assert.match(await client.call("screenshot_capture"), /^unavailable: .*no display/);
});

test("an address reaches the owner's browser as one argument, after one yes", async (t) => {
  const world = await World.create(t, { mode: "project" });
  for (const name of ["xdg-open", "firefox"]) {
    world.write({ [`../bin/${name}`]: `#!/bin/sh\nprintf '%s|' "$@" >> "${world.top}/${name}.log"` });
    fs.chmodSync(world.path(`../bin/${name}`), 0o755);
  }
  Object.assign(world.env, { DISPLAY: ":none", PATH: `${world.path("../bin")}:${world.env.PATH}` });
  const client = await world.stdio();
  const url = "http://localhost/?a=$(id);b&c=`id`";
  for (const [browser, name] of [
    [undefined, "xdg-open"],
    ["firefox", "firefox"],
  ]) {
    const id = await client.ask("browser_open", { url, browser });
    assert.deepEqual([(await world.card()).grants, world.exists(`../${name}.log`)], [[], false]);
    await world.cli("approve", id);
    assert.match(await client.call("action_status", { id }), /^Asked/);
    await until(() => world.exists(`../${name}.log`) && world.read(`../${name}.log`) === `${url}|`);
  }
  for (const url of ["file:///etc/hostname", "--help", "javascript:1"]) {
    assert.match(await client.call("browser_open", { url }), /^invalid_argument: /);
  }
  await world.cli("project", "set", "app", "--mode", "read-only");
  assert.match(await client.call("browser_open", { url }), /^refused: /);
});
