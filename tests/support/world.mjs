// A data folder, a project and the real programs, fresh for each test.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export const target = process.env.CARGO_TARGET_DIR ?? path.resolve(import.meta.dirname, "../../target");
export const program = (name) => path.join(target, process.env.PROFILE ?? "debug", name);

export const native = { command: [program("deskgate")], env: {}, path: (local) => local };

/** Polls until `probe` gives something truthy. */
export async function until(probe, what = probe.toString()) {
  for (const end = Date.now() + Number(process.env.PATIENCE_MS ?? 30_000); Date.now() < end; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`never happened: ${what}`);
}

export function isAlive(pid) {
  try {
    // A zombie's other threads can still hold its sockets.
    return !/State:\tZ.*Threads:\t1\n/s.test(fs.readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

export class World {
  /** Registers the project as `app`, unless `mode` is null. */
  static async create(t, { files = {}, mode = "ask", system = native, env = {} } = {}) {
    const world = new World(system, env);
    t.after(() => world.close());
    world.write(files);
    if (mode) await world.cli("project", "add", system.path(world.project), "--name", "app", "--mode", mode);
    return world;
  }

  constructor(system, env) {
    this.system = system;
    this.top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "deskgate-")));
    this.data = path.join(this.top, "data");
    this.project = path.join(this.top, "my projéct");
    this.home = path.join(this.top, "home");
    for (const folder of [this.project, this.home]) fs.mkdirSync(folder);
    // No display and no session bus, so that nothing reaches the desktop of whoever runs this.
    const base = { PATH: process.env.PATH, HOME: this.home, LANG: "C.UTF-8", DESKGATE_PORT: "0" };
    const bus = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${this.top}/no-bus` };
    this.env = { ...base, ...bus, DESKGATE_HOME: system.path(this.data), ...system.env, ...env };
    this.cleanups = [];
  }

  path = (name) => path.resolve(this.project, name);
  read = (name, encoding = "utf8") => fs.readFileSync(this.path(name), encoding);
  exists = (name) => fs.existsSync(this.path(name));

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), content);
    }
  }

  git(...args) {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"];
    const env = { PATH: process.env.PATH, HOME: this.home };
    return execFileSync("git", [...identity, ...args], { cwd: this.project, env, encoding: "utf8", stdio: "pipe" });
  }

  commit(message = "Start") {
    if (!this.exists(".git")) this.git("init", "-q");
    this.git("add", "-A");
    this.git("commit", "-qm", message, "--allow-empty");
  }

  /** Runs the CLI, and gives its exit code and output. */
  run(...args) {
    const [command, ...first] = this.system.command;
    const options = { env: this.env, cwd: this.top, maxBuffer: 1 << 28 };
    return new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile(command, [...first, ...args], options, done).stdin.end();
    });
  }

  /** Runs a CLI command that has to succeed, and gives its JSON. */
  async cli(...args) {
    const { code, stdout, stderr } = await this.run(...args, "--json");
    assert.equal(code, 0, `deskgate ${args.join(" ")}: ${stderr}`);
    return JSON.parse(stdout);
  }

  spawn(args, [command, ...first] = this.system.command, options = {}) {
    const child = spawn(command, [...first, ...args], { env: this.env, cwd: this.top, ...options });
    child.output = "";
    child.exited = once(child, "exit");
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", (data) => (child.output += data));
    this.cleanups.push(() => child.kill());
    return child;
  }

  /** Starts a server in the foreground, and gives its status. */
  async serve(...args) {
    const child = this.spawn(["serve", ...args]);
    await until(() => child.output.includes("Data folder") || assert.equal(child.exitCode, null, child.output));
    return { ...(await this.cli("status")), child };
  }

  running = () => until(async () => ((status) => status.running && status)(await this.cli("status")));

  async crash() {
    const { pid } = await this.cli("status");
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(pid));
  }

  /** The oldest waiting request, once there is one. */
  card = () => until(async () => (await this.cli("approvals"))[0]);

  stdio(args = [], options = {}) {
    const [command, ...first] = this.system.command;
    const parameters = { command, args: [...first, "mcp", ...args], env: this.env, cwd: options.cwd ?? this.top };
    return this.connect(new StdioClientTransport({ ...parameters, stderr: "ignore" }), options);
  }

  async http(name = "web", args = [], options = {}) {
    const { url, token } = await this.cli("client", "add", name, ...args);
    const requestInit = { headers: { Authorization: `Bearer ${token}` } };
    return this.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }), options);
  }

  /** Connects the official client, in the old era unless `modern` is set. */
  async connect(transport, { modern = false, capabilities } = {}) {
    const versionNegotiation = { mode: modern ? { pin: "2026-07-28" } : "legacy" };
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation, capabilities });
    await client.connect(transport);
    this.cleanups.push(() => client.close());
    /** Gives the reply's text, having checked that only a coded error is marked as one. */
    client.call = async (name, args = {}, options = {}) => {
      const result = await client.callTool({ name, arguments: args }, options);
      const { text } = result.content[0];
      assert.ok(Buffer.byteLength(text) <= 48 * 1024, "the reply is past its limit");
      assert.equal(result.isError, /^(?!pending|running)[a-z_]+: /.test(text), text);
      return text;
    };
    /** Makes a call that has to wait for the owner, and gives its id. */
    client.ask = async (name, args) => {
      const text = await client.call(name, { ...args, wait_seconds: 0 });
      assert.match(text, /^pending: /);
      return idIn(text);
    };
    return client;
  }

  async close() {
    await this.run("stop");
    for (const cleanup of this.cleanups.reverse()) await cleanup();
    // A program that is still ending can write a file there, so each try has to list the folder anew.
    const remove = () => fs.promises.rm(this.top, { recursive: true, force: true });
    await until(
      () =>
        remove().then(
          () => true,
          () => false,
        ),
      `the removal of ${this.top}`,
    );
  }
}

export const idIn = (text, prefix = "(?:act|job)") => text.match(new RegExp(`${prefix}_[a-z0-9]+`))[0];

/** A world in `full` mode unless told otherwise, with a client that runs commands. */
export async function startShell(t, options) {
  const world = await World.create(t, { mode: "full", ...options });
  const client = await world.stdio();
  const sh = (command, args) => client.call("execute_shell", { command, ...args });
  /** Runs a command that has to ask, and that the owner allows once. */
  const allowed = async (command, args) => {
    const id = await client.ask("execute_shell", { command, ...args });
    await world.cli("approve", id);
    return client.call("action_status", { id, wait_seconds: args?.tty ? 0 : 25 });
  };
  return { world, client, sh, allowed };
}

/** The processes whose command line holds `word`. */
export async function processesWith(world, word) {
  const search = world.spawn(["-f", word], ["pgrep"]);
  await new Promise((resolve) => search.on("close", resolve));
  return search.output.split("\n").filter((pid) => pid && isAlive(pid));
}
