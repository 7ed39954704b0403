// Each page's main action in the real window. With SCREENSHOTS set, it saves each page in both themes.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { findWindow, Window, xdotool } from "./support/window.mjs";
import { until, World } from "./support/world.mjs";

const PAGES = "Approvals Projects Jobs History Activity Screenshots Grants Connect Clients Settings".split(" ");
const CART =
  "export function total(items, tax) {\n  const sum = items.reduce((all, item) => all + item.price, 0);\n  return sum + tax;\n}\n";

async function tour(window, name, width = 1040) {
  if (!process.env.SCREENSHOTS) return;
  const resize = (width) =>
    xdotool(window.world, "windowsize", "--sync", findWindow(window.world, "Deskgate"), `${width}`, "720");
  if (width !== 1040) resize(width);
  for (const theme of ["dark", "light"]) {
    await window.world.cli("settings", "set", "theme", theme);
    for (const page of PAGES) {
      await window.act(`//nav/button[@title="${page}"]`, "click");
      await window.picture(`${name}-${theme}-${page}`);
    }
  }
  if (width !== 1040) resize(1040);
}

test("each page does its job", async (t) => {
  const env = { DBUS_SYSTEM_BUS_ADDRESS: "unix:path=/none" };
  const world = await World.create(t, { mode: null, env, files: { "src/cart.js": CART } });
  const window = await Window.open(world);
  await tour(window, "empty");
  await world.cli("project", "add", world.project, "--name", "shop");
  const client = await world.stdio(["--client", "ChatGPT"]);
  await window.click("Approvals");
  const edit = {
    path: "src/cart.js",
    old_text: "sum + tax",
    new_text: "sum + sum * tax",
    purpose: "Tax is a rate, not an amount",
  };
  const ids = [
    await client.ask("file_edit", edit),
    await client.ask("execute_shell", { command: "node --check src/cart.js" }),
  ];
  await window.sees("You can undo this afterwards");
  assert.deepEqual(
    await window.script("return [...document.querySelectorAll('.added mark')].map((mark) => mark.textContent.trim())"),
    ["sum *"],
  );
  await window.picture("approval");
  await window.click("Select all");
  const late = await client.ask("screenshot_capture", { purpose: `<b id="injected">${"very long ".repeat(30)}\u202E` });
  await window.sees("See a picture of");
  await window.click("Allow selected");
  for (const id of ids) assert.match(await client.call("action_status", { id }), /^(Edited|exit 0)/);
  assert.deepEqual(
    (await world.cli("approvals")).map(({ id }) => id),
    [late],
  );
  // The buttons are disabled when the decided cards go, and the driver calls a click on such a one done.
  await until(() => window.script("return document.querySelectorAll('.approval').length === 1"));
  await window.click("Always allow");
  await window.click("Screenshots");
  await window.sees("To ChatGPT in shop");
  await until(() =>
    window.script(
      "return document.querySelector('.picture')?.naturalWidth === 1280 && !document.querySelector('#injected')",
    ),
  );

  await world.cli("client", "add", "W".repeat(64));
  await client.ask("execute_shell", {
    command: `echo ${"long".repeat(90)}`,
    network: ["example.com"],
    purpose: "W".repeat(300),
  });
  await client.ask("file_write", { path: `${"deep/".repeat(30)}a.js`, content: CART.repeat(2500) });
  await tour(window, "full");
  await tour(window, "small", 420);
  await window.click("Approvals");
  await window.sees("9801 lines more below");
  await window.script("document.querySelector('.diff').scrollTop = 1e9");
  await window.sees("9601 lines more below");
  await window.click("Select all");
  await window.click("Deny selected");
  await window.sees("Nothing is waiting");

  await window.click("Screenshots");
  await window.click("Delete");
  await window.click("Delete this picture");
  await window.sees("No picture of your screen has been sent");

  await window.click("Activity");
  await window.choose("Show", "Failed or refused");
  await window.type("Search", "file write");
  await until(async () =>
    (await window.script("return document.querySelector('tbody').innerText")).match(
      /^You\s+[\d:]+\s+file write in shop\s+\S+\s+denied\s*$/,
    ),
  );
  await window.click("Export…");
  await window.pickFolder(world.path("../out.jsonl"), "Export the activity", "");
  await until(() => world.exists("../out.jsonl") && world.read("../out.jsonl").endsWith("\n"));
  assert.equal(JSON.parse(world.read("../out.jsonl")).outcome, "denied");
  assert.equal(
    (await world.run("activity", "--export", "--kind", "problems", "--search", "file_write")).stdout,
    world.read("../out.jsonl"),
  );
  assert.deepEqual(await world.cli("activity", "--search", "%"), []);

  await window.click("Projects");
  await window.choose("Mode", "Full");
  await window.sees("all of your access");
  await window.picture("full-mode");
  assert.equal((await world.cli("project", "list"))[0].mode, "ask");
  await window.click("For 15 minutes");
  await window.sees("it goes back to Ask");
  await window.act('//summary[.="Code index"]', "click");
  await window.sees("JavaScript: 1 file, 1 symbol");

  await window.click("Settings");
  await window.choose("Look", "Dark");
  await until(() => window.script("return document.documentElement.dataset.theme === 'dark'"));
  await window.fill("Days of activity and history", "7");
  await until(async () => (await world.cli("settings", "get", "history_days")) === 7);
  await window.tick("Start at sign-in, with no window");
  await until(async () => (await world.cli("autostart")).on);

  await window.click("Clients");
  await window.click("Revoke");
  await window.click("Cut it off");
  await until(async () => (await world.cli("client", "list")).some(({ revoked }) => revoked));
  await window.click("Pause all access");
  await until(async () => (await world.cli("status")).paused);
});

test("a card that has just moved takes no click", async (t) => {
  const world = await World.create(t);
  const window = await Window.open(world);
  // It clicks each button of a card in the very moment that the card is drawn.
  await window.script(`new MutationObserver(() => {
    for (const button of document.querySelectorAll(".approval:not([data-tried]) button")) button.click();
    for (const card of document.querySelectorAll(".approval")) card.dataset.tried = "";
  }).observe(document.body, { subtree: true, childList: true })`);
  const client = await world.stdio();
  const id = await client.ask("execute_shell", { command: "true" });
  await until(() => window.script("return document.querySelector('[data-tried] .primary:not([aria-disabled])')"));
  assert.equal((await world.card()).id, id);
  await window.act('//button[.="Allow once"]', "value", { text: "\uE007" });
  assert.match(await client.call("action_status", { id }), /^exit 0/);
});

test("each control shows what is saved", async (t) => {
  const world = await World.create(t, { mode: "project" });
  const window = await Window.open(world);
  const shows = (label, value) =>
    until(async () => {
      const field = `[...document.querySelectorAll("label")].find((own) => own.textContent.startsWith("${label}"))`;
      const control = `const control = ${field}?.querySelector("input, select");`;
      return (
        (await window.script(`${control} return control?.type === "checkbox" ? control.checked : control?.value`)) ===
        value
      );
    }, `${label} is ${value}`);
  await window.click("Projects");
  await window.act('//summary[.="More settings"]', "click");
  await world.cli("project", "set", "app", "--commands", "unconfined", "--ports", "5432");
  await shows("Commands", "unconfined");
  await window.sees("with no sandbox");
  await window.choose("Mode", "Full");
  await window.click("Cancel");
  await shows("Mode", "project");
  await window.fill("Your ports that commands may use", "abc");
  await window.sees("Enter port numbers");
  await shows("Your ports", "5432");
  await window.fill("Your ports that commands may use", "8080");
  await until(async () => !(await window.text()).includes("Enter port numbers"));

  fs.rmSync(world.project, { recursive: true });
  await world.cli("project", "set", "app", "--name", "gone");
  await until(() => window.script("return document.querySelector('.project').innerText.includes('cannot be opened')"));
  await window.picture("missing-folder");
  assert.equal(await window.script("return document.querySelector('.failure')"), null);

  await window.click("Settings");
  await world.cli("settings", "set", "share_agent_history", "true");
  await shows("My Codex conversations", true);
  const days = `${await world.cli("settings", "get", "history_days")}`;
  await window.fill("Days of activity and history", "0");
  await shows("Days of activity", days);
});

test("undoing everything names the owner's own work first, and a double click confirms nothing", async (t) => {
  const world = await World.create(t, { mode: "project", files: { mine: "old" } });
  const window = await Window.open(world);
  const { call } = await world.stdio();
  await call("file_write", { path: "first", content: "a" });
  const running = call("execute_shell", { command: "touch up; until [ -e go ]; do sleep 0.1; done; sleep 0.6" });
  await until(() => world.exists("up"));
  world.write({ mine: "new", go: "" });
  await running;
  await window.click("History");
  await window.act('//section[contains(., "file write")]//button[.="Review"]', "click");
  await window.click("Undo everything from here on");
  await window.sees("Undo this and all later changes");
  const second = 'new MouseEvent("click", { detail: 2, bubbles: true })';
  await window.script(`document.querySelector(".checkpoint .danger").dispatchEvent(${second})`);
  const held = 'new KeyboardEvent("keydown", { key: "Enter", repeat: true, bubbles: true, cancelable: true })';
  assert.equal(
    await window.script(`return document.querySelector(".checkpoint .danger").dispatchEvent(${held})`),
    false,
  );
  await window.click("Undo this and all later changes");
  await window.sees("only copy of something: first, go, mine, up.");
  await window.picture("undo-doubt");
  assert.equal(world.read("mine"), "new");
  await window.click("Undo all of them");
  await window.click("Yes, these too");
  await until(() => world.read("mine") === "old" && !world.exists("first"));
});

test("projects that are unticked at once are all taken from a client", async (t) => {
  const world = await World.create(t, { files: { "../b/a": "", "../c/a": "" } });
  for (const name of ["b", "c"]) await world.cli("project", "add", world.path(`../${name}`));
  await world.cli("client", "add", "web");
  await world.cli("client", "set", "web", "--projects", "app,b,c");
  const window = await Window.open(world);
  await window.click("Clients");
  await window.sees("Sees");
  await window.script(`for (const label of document.querySelectorAll("[aria-label=Sees] label"))
    if (["b", "c"].includes(label.innerText.trim())) label.click()`);
  await until(async () => (await world.cli("client", "list"))[0].projects.length === 1);
});
