// Runs in a network of its own, where the vendors' names lead nowhere.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { codeOn, Public } from "../support/oauth.mjs";
import { request, rpc, toolCall } from "../support/raw.mjs";
import { addDesktop } from "../support/window.mjs";
import { isAlive, program, until, World } from "../support/world.mjs";

async function create(t, options) {
  const world = await World.create(t, options);
  world.env.PATH = `${world.top}/bin:${world.env.PATH}`;
  world.install = (name) => {
    world.write({
      [`../bin/${name}`]: `#!/bin/sh\nexec '${process.execPath}' '${import.meta.dirname}/../support/stand-in.mjs' ${name} "$@"\n`,
    });
    fs.chmodSync(`${world.top}/bin/${name}`, 0o755);
  };
  world.runs = () =>
    world.exists("../home/runs") ? world.read("../home/runs").trim().split("\n").map(JSON.parse) : [];
  world.tunnel = (wanted) =>
    until(async () => [(await world.cli("status")).tunnel].find((tunnel) => tunnel && wanted(tunnel)), `${wanted}`);
  world.up = () => world.tunnel(({ state }) => state === "up");
  world.choose = async (credential, ...args) => {
    const child = world.spawn(["tunnel", ...args, "--credential-stdin"]);
    child.stdin.end(`${credential}\n`);
    assert.equal((await child.exited)[0], 0, child.output);
  };
  return world;
}

test("no tunnel starts unless one was chosen, and a choice lasts until it is turned off", async (t) => {
  const world = await create(t);
  world.install("tailscale");
  assert.equal((await world.serve()).tunnel, null);
  await world.cli("tunnel", "tailscale");
  const { public_url, listen } = await world.up();
  assert.deepEqual([public_url, world.runs()[0].args], ["https://desk.tail0.ts.net", ["funnel", `http://${listen}`]]);
  await world.cli("stop");
  await world.serve();
  assert.equal((await world.up()).listen, listen);
  await world.cli("serve", "--tunnel", "off");
  await until(() => world.runs().every(({ pid }) => !isAlive(pid)));
  await assert.rejects(request(`http://${listen}/mcp`));
  assert.equal(world.runs().length, 2);
});

test("a quick tunnel that crashes is restarted, and its new host is followed and flagged", async (t) => {
  const world = await create(t);
  world.install("cloudflared");
  await world.serve("--tunnel", "cloudflare");
  const first = await world.up();
  assert.deepEqual([first.public_url, first.previous_url], ["https://run-1.trycloudflare.com", null]);
  const statusAt = async (origin) => (await new Public(world, first.listen, origin).send("/mcp")).status;
  assert.equal(await statusAt(first.public_url), 401);
  process.kill(world.runs()[0].pid, "SIGKILL");
  const second = await world.tunnel(({ restarts, state }) => restarts === 1 && state === "up");
  assert.deepEqual([second.public_url, second.previous_url], ["https://run-2.trycloudflare.com", first.public_url]);
  assert.deepEqual([await statusAt(first.public_url), await statusAt(second.public_url)], [403, 401]);

  // The program says that it is up, and nothing gets through.
  const { steps, last_client_request_at } = await world.cli("tunnel");
  assert.deepEqual([steps[0].done, steps[1].done, last_client_request_at], [true, false, null]);
  const doctor = await world.run("doctor");
  assert.ok(
    doctor.code === 1 && /fault .*reached from outside.*address has changed/s.test(doctor.stdout),
    doctor.stdout,
  );
  await world.crash();
  await until(() => !isAlive(world.runs()[1].pid));
});

test("a missing program gets install instructions, and is picked up once it is there", async (t) => {
  const world = await create(t);
  await world.serve("--tunnel", "ngrok");
  assert.match((await world.tunnel(({ state }) => state === "down")).detail, /not installed.*ngrok.com\/download/);
  assert.match((await world.run("doctor")).stdout, /fault .*missing.*ngrok.com\/download/s);
  world.install("ngrok");
  assert.equal((await world.up()).public_url, "https://given.ngrok-free.app");
});

test("a credential reaches its program by the environment alone, and is never shown", async (t) => {
  const world = await create(t);
  for (const name of ["ngrok", "cloudflared"]) world.install(name);
  await world.serve();
  await world.choose("bad-token", "ngrok");
  const { detail } = await world.tunnel(({ detail }) => detail?.includes("again in 2 s"));
  assert.ok(detail.includes("ERR_NGROK_105") && !detail.includes("bad-token"));
  assert.match(
    (await world.run("tunnel", "cloudflare-named", "--public-url", "desk.example")).stderr,
    /needs its key or token/,
  );
  await world.choose("named-secret", "cloudflare-named", "--public-url", "desk.example");
  assert.equal((await world.up()).public_url, "https://desk.example");
  const { args, env } = world.runs().at(-1);
  assert.ok(env.TUNNEL_TOKEN === "named-secret" && args.includes("run") && !args.join().includes("named-secret"));
  assert.equal(fs.statSync(`${world.data}/secrets/tunnel-cloudflare-named`).mode & 0o777, 0o600);
  assert.match((await world.run("doctor")).stdout, /no keyring/);
});

test("with a keyring, a credential is kept there and nowhere in the data folder", async (t) => {
  const world = await create(t);
  world.install("ngrok");
  await addDesktop(world);
  world.spawn(["--foreground", "--unlock", "--components=secrets"], ["gnome-keyring-daemon"]).stdin.end("password");
  await until(async () => (await world.run("doctor")).stdout.includes("go to the system's keyring"));
  await world.choose("ngrok-secret", "ngrok", "--public-url", "https://mine.ngrok-free.app");
  await world.serve();
  assert.equal((await world.up()).public_url, "https://mine.ngrok-free.app");
  assert.equal(world.runs()[0].env.NGROK_AUTHTOKEN, "ngrok-secret");
  const search = world.spawn(["-rlD", "skip", "ngrok-secret", world.data], ["grep"]);
  assert.equal((await search.exited)[0], 1, search.output);

  // As at sign-in: the keyring is there, and still locked.
  const start = (...args) =>
    world.spawn(["--foreground", "--replace", "--components=secrets", ...args], ["gnome-keyring-daemon"]);
  await world.cli("stop");
  const locked = start();
  await until(() => locked.output.includes("GNOME_KEYRING_CONTROL") || locked.output.includes("Replacing"));
  await world.serve();
  await until(async () => /keyring/.test(JSON.stringify((await world.cli("status")).tunnel)));
  assert.deepEqual([world.runs().length, world.exists("../data/secrets")], [1, false]);
  start("--unlock").stdin.end("password");
  await world.up();
  assert.equal(world.runs()[1].env.NGROK_AUTHTOKEN, "ngrok-secret");
});

test("OpenAI's tunnel works by an injected key, with no sign-in page", async (t) => {
  const world = await create(t);
  world.install("tunnel-client");
  await world.choose("sk-runtime", "openai", "--target", "tunnel_0123");
  await world.serve();
  const { listen, public_url } = await world.up();
  const { args, env } = world.runs()[0];
  assert.deepEqual([public_url, env.CONTROL_PLANE_API_KEY, args[2]], [null, "sk-runtime", "tunnel_0123"]);
  const headers = Object.fromEntries([env.MCP_EXTRA_HEADERS.split(": ")]);
  const post = (body, headers) => request(args[4], { body, headers });
  assert.deepEqual((await post(rpc("tools/list"), headers)).json.result.tools[0].securitySchemes, [{ type: "noauth" }]);
  assert.equal((await post(toolCall("project_list"), headers)).json.result.isError, false);
  assert.ok((await world.cli("tunnel")).steps.every(({ done }) => done));
  assert.equal((await post(toolCall("project_list"))).status, 401);
  assert.equal((await request(`http://${listen}/.well-known/oauth-protected-resource`, { method: "GET" })).status, 404);
  await world.cli("tunnel", "external", "--public-url", "desk.example");
  assert.equal((await post(toolCall("project_list"), headers)).status, 401);
});

test("a wrong choice is refused with its cause, and changes nothing", async (t) => {
  const world = await create(t);
  for (const [args, cause] of [
    [["external"], /needs --public-url/],
    [["external", "--public-url", "http://desk.example"], /has to be https/],
    [["cloudflare", "--public-url", "desk.example"], /takes no --public-url/],
    [["ssh", "--public-url", "desk.example", "--target=-oProxyCommand=x"], /dash/],
  ]) {
    assert.match((await world.run("tunnel", ...args)).stderr, cause);
  }
  assert.equal((await world.cli("tunnel")).config, null);
});

test("setup leads from nothing to a first call", async (t) => {
  const world = await create(t, { mode: null });
  world.install("tailscale");
  const setup = world.spawn(["setup"]);
  const answer = async (question, text) => {
    await until(() => setup.output.includes(question), question);
    setup.stdin.write(`${text}\n`);
  };
  await answer("Which folder", world.project);
  await answer("Which one", "");
  const { listen, public_url } = await world.up();
  const site = new Public(world, listen, public_url);
  const { client_id } = await site.register();
  const page = await site.authorize(client_id);
  await answer("Enter the code", codeOn(page.text));
  await answer("Connect it?", "y");
  await until(async () => (await world.cli("client", "list")).length);
  const { access_token } = (await site.redeem(client_id, (await site.returned(page)).code)).json;
  assert.doesNotMatch(setup.output, /✓ ChatGPT is authorised/);
  for (const body of [rpc("tools/list"), toolCall("project_list")]) await site.mcp(access_token, body);
  assert.equal((await setup.exited)[0], 0);
  assert.equal(setup.output.match(/✓/g).length, 5);
});

test("a refused key keeps OpenAI's tunnel from being up, and an empty one turns it off", async (t) => {
  const world = await create(t);
  world.install("tunnel-client");
  await world.serve();
  await world.choose("bad-key", "openai", "--target", "tunnel_1");
  await world.tunnel(({ detail }) => /poll failed: 401/.test(detail));
  await new Promise((resolve) => setTimeout(resolve, 1000));
  assert.equal((await world.cli("status")).tunnel.state, "starting");
  await world.choose("good-key", "openai");
  await world.up();
  await world.choose("", "openai");
  assert.deepEqual([(await world.cli("status")).tunnel, fs.readdirSync(`${world.data}/secrets`)], [null, []]);
});

test("a tunnel whose port is taken comes up once that is free", async (t) => {
  const world = await create(t);
  const other = net.createServer().listen(0, "127.0.0.1");
  await once(other, "listening");
  await world.cli("settings", "set", "tunnel_port", `${other.address().port}`);
  await world.serve("--tunnel", "external", "--public-url", "https://desk.example.com");
  await world.tunnel(({ state, detail }) => state === "down" && /cannot be used/.test(detail));
  other.close();
  await world.up();
});

test("the desktop program leaves a server alone when its display does not answer", async (t) => {
  const world = await create(t, { env: { DISPLAY: ":188" } });
  const { pid } = await world.serve();
  const desktop = world.spawn(["--headless"], [program("deskgate-desktop")]);
  assert.equal((await desktop.exited)[0], 0);
  assert.match(desktop.output, /display cannot be used/);
  assert.equal((await world.cli("status")).pid, pid);
});

test("a tunnel is found on the shell's PATH, outlasts a pause, and leaves nothing after a crash", async (t) => {
  const world = await create(t);
  world.install("ngrok");
  const daemon = `setsid sh -c 'echo $$ > "$HOME/daemon"; exec sleep 300' >/dev/null 2>&1 &`;
  world.write({
    "../bin/ngrok": world.read("../bin/ngrok").replace("\n", () => `\n${daemon}\n`),
    "../home/.profile": `PATH="${world.top}/bin:$PATH"\n`,
  });
  Object.assign(world.env, { PATH: process.env.PATH, SHELL: "/bin/sh" });
  await world.serve("--tunnel", "ngrok");
  await world.up();
  const pid = await until(() => world.exists("../home/daemon") && Number(world.read("../home/daemon")));
  await world.cli("pause");
  assert.ok(isAlive(pid) && isAlive(world.runs()[0].pid));
  await world.crash();
  await until(() => !isAlive(pid));
});
