// The desktop program with no window: started at sign-in, in the tray, and speaking through notifications.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import dbus from "dbus-next";
import { addDesktop, findWindow, xdotool } from "./support/window.mjs";
import { isAlive, processesWith, program, until, World } from "./support/world.mjs";

function connect(world) {
  const bus = dbus.sessionBus({ busAddress: world.env.DBUS_SESSION_BUS_ADDRESS });
  world.cleanups.push(() => bus.disconnect());
  const call = async (destination, path, face, member, signature, ...body) =>
    (await bus.call(new dbus.Message({ destination, path, interface: face, member, signature, body }))).body;
  return { bus, call };
}

test("the sign-in entry serves with no window, and a notification's button decides", async (t) => {
  const world = await World.create(t);
  await addDesktop(world);
  // dunst shows a notification's buttons through a menu program, which here notes them and picks one.
  world.write({
    "../menu": `#!/bin/sh\ntee "${world.top}/offered" | grep -F "$(cat "${world.top}/pick")"`,
    "../dunstrc": `[global]\nmarkup = full\ndmenu = ${world.top}/menu\n`,
  });
  fs.chmodSync(world.path("../menu"), 0o755);
  const dunst = world.spawn(["-oL", "dunst", "-print", "-conf", world.path("../dunstrc")], ["stdbuf"]);
  const { call } = connect(world);
  const dunstctl = (member) =>
    call("org.freedesktop.Notifications", "/org/freedesktop/Notifications", "org.dunstproject.cmd0", member, "");
  await until(() => dunstctl("Ping").catch(() => false));
  const press = async (button, words) => {
    await until(() => dunst.output.includes(words), words);
    await sleep(900);
    world.write({ "../pick": button, "../offered": "" });
    await dunstctl("ContextMenuCall");
    return (await until(() => world.read("../offered")))
      .match(/(?<=#)(Review|Deny|Allow)/g)
      .sort()
      .join();
  };

  assert.deepEqual([await world.cli("autostart"), await world.cli("autostart", "on")], [{ on: false }, { on: true }]);
  const entry = fs.readFileSync(`${world.home}/.config/autostart/Deskgate.desktop`, "utf8");
  world.spawn(["-c", `exec ${entry.match(/^Exec=(.*)/m)[1]}`], ["sh"], { env: { ...world.env, DESKGATE_HOME: "" } });
  assert.equal((await world.running()).program, "desktop");
  const client = await world.stdio();

  const first = await client.ask("execute_shell", { command: "echo '<b>hi'" });
  assert.equal(await press("Allow", "echo '&lt;b&gt;hi'"), "Allow,Deny,Review");
  assert.match(await client.call("action_status", { id: first }), /^exit 0/);
  const second = await client.ask("execute_shell", { command: "echo hi", unconfined: true });
  assert.equal(await press("Deny", "Run a command"), "Deny,Review");
  assert.match(await client.call("action_status", { id: second }), /^denied: /);
  assert.equal(findWindow(world, "Deskgate"), undefined);

  await Promise.all([1, 2, 3, 4].map((number) => client.ask("execute_shell", { command: `echo ${number}` })));
  assert.equal(await press("Review", "4 requests wait for you"), "Review");
  await until(() => findWindow(world, "Deskgate"));
  assert.deepEqual(await world.cli("autostart", "off"), { on: false });
});

test("the tray counts, pauses and quits, and a closed window frees its webview", async (t) => {
  const world = await World.create(t, { mode: "project" });
  await addDesktop(world);
  world.spawn([], ["openbox"]);
  const { bus, call } = connect(world);
  let item;
  bus.addMethodHandler((asked) => {
    if (asked.member === "RegisterStatusNotifierItem")
      item = [asked.sender, `${asked.body[0]}/Menu`, "com.canonical.dbusmenu"];
    return item && asked.member === "RegisterStatusNotifierItem" && !bus.send(dbus.Message.newMethodReturn(asked));
  });
  await bus.requestName("org.kde.StatusNotifierWatcher");
  const desktop = world.spawn([], [program("deskgate-desktop")]);
  const entry = (label) =>
    until(async () => {
      const layout = item && (await call(...item, "GetLayout", "iias", 0, -1, ["label"]).catch(() => false));
      return layout?.[1]?.[2].map(({ value }) => value).find(([, about]) => about.label?.value === label);
    }, label);
  const choose = async (label) =>
    call(...item, "Event", "isvu", (await entry(label))[0], "clicked", new dbus.Variant("i", 0), 0).catch(() => {});
  await entry("Nothing is waiting");

  const webviews = async () =>
    (await processesWith(world, "WebKitWebProcess")).filter((pid) =>
      fs.readFileSync(`/proc/${pid}/status`, "utf8").includes(`PPid:\t${desktop.pid}\n`),
    );
  const [webview] = await until(async () => ((all) => all.length > 0 && all)(await webviews()));
  xdotool(world, "windowactivate", "--sync", await until(() => findWindow(world, "Deskgate")));
  // A window manager that is still starting can miss the keys.
  await until(() => !findWindow(world, "Deskgate") || xdotool(world, "key", "alt+F4", "sleep", "0.2"));
  await until(() => !isAlive(webview));

  const client = await world.stdio();
  const sleeper = `^sleep 765${process.pid}`;
  await client.call("execute_shell", { command: sleeper.slice(1), wait_seconds: 0 });
  await client.ask("execute_shell", { command: "true", unconfined: true });
  await entry("Review 1 request");
  await choose("Pause all access");
  await until(async () => (await processesWith(world, sleeper)).length === 0);
  assert.match(await client.call("project_open"), /^refused: .*paused/);
  await entry("All access is paused");
  await choose("Pause all access");
  await until(async () => (await client.call("project_open")).startsWith("app on"));
  await choose("Quit");
  assert.deepEqual(await desktop.exited, [0, null]);
});
