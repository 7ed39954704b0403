// The real desktop program on a display of its own, driven by WebDriver.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { program, until } from "./world.mjs";

export async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Gives the world a display and a session bus. */
export async function addDesktop(world) {
  const display = world.spawn(
    ["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"],
    ["Xvfb"],
  );
  world.env.DISPLAY = `:${(await until(() => display.output.match(/^(\d+)\n/m)))[1]}`;
  const config = path.join(world.top, "bus.conf");
  const policy =
    '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>';
  fs.writeFileSync(config, `<busconfig><listen>unix:dir=${world.top}</listen>${policy}</busconfig>`);
  const bus = world.spawn(["--config-file", config, "--print-address"], ["dbus-daemon"]);
  world.env.DBUS_SESSION_BUS_ADDRESS = (await until(() => bus.output.match(/^unix:.*\n/m)))[0].trim();
  world.env.NO_AT_BRIDGE = "1";
}

export const xdotool = (world, ...args) => execFileSync("xdotool", args, { env: world.env, encoding: "utf8" }).trim();

/** The id of the visible window with this title, if there is one. */
export function findWindow(world, title) {
  try {
    return xdotool(world, "search", "--onlyvisible", "--name", `^${title}$`);
  } catch {
    return undefined;
  }
}

export class Window {
  static async open(world) {
    if (!world.env.DISPLAY) await addDesktop(world);
    const port = await freePort();
    const env = { ...world.env, TAURI_WEBVIEW_AUTOMATION: "true" };
    world.spawn([`--port=${port}`], ["WebKitWebDriver"], { env });
    const window = new Window(world, `http://127.0.0.1:${port}`);
    await until(() => window.send("GET", "/status").catch(() => false));
    const alwaysMatch = { "webkitgtk:browserOptions": { binary: program("deskgate-desktop"), args: [] } };
    const { sessionId } = await window.send("POST", "/session", { capabilities: { alwaysMatch } });
    window.base += `/session/${sessionId}`;
    await window.sees("Approvals");
    return window;
  }

  constructor(world, base) {
    this.world = world;
    this.base = base;
  }

  async send(method, route, body) {
    // The driver waits for ever for a program that has exited.
    const signal = AbortSignal.timeout(90_000);
    const response = await fetch(this.base + route, { method, body: body && JSON.stringify(body), signal });
    const { value } = await response.json();
    assert.ok(response.ok, JSON.stringify(value));
    return value;
  }

  script = (script) => this.send("POST", "/execute/sync", { script, args: [] });
  text = () => this.script("return document.body?.innerText ?? ''");

  async sees(words) {
    await until(async () => (await this.text()).includes(words)).catch(async () =>
      assert.fail(`no ${words} in ${await this.text()}`),
    );
  }

  /** Does something to an element as soon as it is there and can take it. */
  act(xpath, action, body = {}) {
    const attempt = async () => {
      const found = await this.send("POST", "/element", { using: "xpath", value: xpath });
      await this.send("POST", `/element/${Object.values(found)[0]}/${action}`, body);
      return true;
    };
    return until(() => attempt().catch(() => false), `${action} on ${xpath}`);
  }

  click = (label) =>
    this.act(`//button[not(@disabled or @aria-disabled)][text()[normalize-space(.)="${label}"]]`, "click");
  fill = (label, text) =>
    this.act(`//label[span="${label}"]/input`, "value", { text: `${"\uE003".repeat(20)}${text}\uE007` });
  type = (label, text) => this.act(`//input[@aria-label="${label}"]`, "value", { text });
  choose = (label, option) => this.act(`//label[span="${label}"]//option[.="${option}"]`, "click");
  tick = (label) => this.act(`//label[normalize-space(.)="${label}"]/input`, "click");

  /** Answers the system's own folder picker. */
  async pickFolder(folder, title = "Choose the project's folder", end = "/") {
    const dialog = await until(() => findWindow(this.world, title));
    xdotool(
      this.world,
      "windowfocus",
      "--sync",
      dialog,
      "sleep",
      "0.5",
      "key",
      "ctrl+l",
      "ctrl+a",
      "type",
      folder + end,
    );
    await until(() => {
      if (!findWindow(this.world, title)) return true;
      xdotool(this.world, "sleep", "0.3", "key", "Return", "sleep", "0.3");
    });
  }

  /** Saves a picture when SCREENSHOTS names a folder for them. */
  async picture(name) {
    if (!process.env.SCREENSHOTS) return;
    await new Promise((resolve) => setTimeout(resolve, 700));
    const png = await this.send("GET", "/screenshot");
    fs.writeFileSync(path.join(process.env.SCREENSHOTS, `${name}.png`), png, "base64");
  }
}
