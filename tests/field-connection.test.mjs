import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { codeOn, nextOn, Public } from "./support/oauth.mjs";
import { request, rpc, toolCall } from "./support/raw.mjs";
import { idIn, until, World } from "./support/world.mjs";

const hello = rpc("initialize", {
  protocolVersion: "2025-06-18",
  capabilities: {},
  clientInfo: { name: "x", version: "1" },
});
const textOf = (reply) => reply.result.content[0].text;

/** A server of the test's own that answers 502, and counts its connections. */
async function badGateway(t) {
  const server = http.createServer((_, response) => response.writeHead(502).end());
  server.on("connection", () => server.hits++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(server, { hits: 0, port: server.address().port });
}

/** Starts a stand-in for OpenAI's tunnel, which has no public address. `forward` plays its traffic. */
async function startTunnel(t, env) {
  const world = await World.create(t, { env });
  const standIn = `#!/bin/sh\nexec '${process.execPath}' '${import.meta.dirname}/support/stand-in.mjs' tunnel-client "$@"\n`;
  world.write({ "../bin/tunnel-client": standIn });
  fs.chmodSync(world.path("../bin/tunnel-client"), 0o755);
  world.env.PATH = `${world.top}/bin:${world.env.PATH}`;
  const choice = world.spawn(["tunnel", "openai", "--target", "tunnel_0123", "--credential-stdin"]);
  choice.stdin.end("made-up\n");
  assert.equal((await choice.exited)[0], 0, choice.output);
  await world.serve();
  await until(async () => (await world.cli("status")).tunnel.state === "up");
  const run = JSON.parse(world.read("../home/runs"));
  const headers = Object.fromEntries([run.env.MCP_EXTRA_HEADERS.split(": ")]);
  return { world, run, forward: (body) => request(run.args[4], { body, headers }) };
}

test("stdio serves a client that never finishes its handshake", async (t) => {
  const world = await World.create(t);
  const adapter = world.spawn(["mcp"]);
  const send = async (line) => {
    adapter.output = "";
    adapter.stdin.write(`${line}\n`);
    return JSON.parse(await until(() => adapter.output.endsWith("\n") && adapter.output));
  };
  for (const id of [2, 3]) {
    assert.equal((await send(hello)).result.protocolVersion, "2025-06-18");
    assert.equal(textOf(await send(toolCall("project_list", {}, id))), "app (ask mode)");
  }
});

test("names and ids outlast handshakes, the port and token a restart, and an unknown one is an error", async (t) => {
  const world = await World.create(t, { mode: "full", files: { a: "alpha" } });
  const { url, token } = await world.cli("client", "add", "web");
  await world.serve();
  const post = (body) => request(url, { body, headers: { Authorization: `Bearer ${token}` } });
  const afresh = async (name, args) => {
    assert.equal((await post(hello)).status, 200);
    return textOf((await post(toolCall(name, args))).json);
  };
  const command = "until [ -e ../go ]; do sleep 0.02; done; echo ok";
  const id = idIn(await afresh("execute_shell", { command, wait_seconds: 0 }));
  world.write({ "../go": "" });
  assert.match(await afresh("shell_status", { id }), /^exit 0.*\nok$/);
  assert.match(await afresh("shell_status", { id: "job_unknown" }), /^not_found/);
  assert.match(await afresh("file_read", { project: "gone", path: "a" }), /^not_found/);
  await world.cli("stop");
  assert.equal((await world.serve()).url, url);
  assert.match(await afresh("file_read", { project: "app", path: "a" }), /alpha/);
});

test("a tunnel's health is checked past the system's proxy, which its program still gets", async (t) => {
  const proxy = await badGateway(t);
  const address = `http://127.0.0.1:${proxy.port}`;
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy"];
  const { world, run } = await startTunnel(t, Object.fromEntries(names.map((name) => [name, address])));
  await world.run("doctor");
  assert.deepEqual([proxy.hits, run.env.HTTPS_PROXY], [0, address]);
  await world.spawn(["-s", address], ["curl"]).exited;
  assert.equal(proxy.hits, 1);
});

test("a tunnel that is up and silent shows that nothing has arrived, and then when something last did", async (t) => {
  const { world, forward } = await startTunnel(t);
  const calls = async () =>
    (await world.cli("activity")).filter(({ actor }) => actor !== "owner").map(({ event }) => event);
  const silent = await world.cli("tunnel");
  assert.deepEqual([silent.tunnel.state, silent.last_client_request_at, await calls()], ["up", null, []]);
  assert.match(silent.steps.find(({ done }) => !done).advice, /chatgpt\.com/);

  await forward(toolCall("project_list"));
  const { last_client_request_at } = await world.cli("tunnel");
  assert.deepEqual([typeof last_client_request_at, await calls()], ["number", ["project_list"]]);
  await world.run("doctor");
  const later = await world.cli("tunnel");
  assert.deepEqual([later.tunnel.state, later.last_client_request_at], ["up", last_client_request_at]);
});

test("a consent goes to the browser and the app that asked, and is never remembered", async (t) => {
  const world = await World.create(t);
  const origin = `https://localhost:${(await badGateway(t)).port}`;
  const { tunnel } = await world.serve("--tunnel", "external", "--public-url", origin);
  const site = new Public(world, tunnel.listen, origin);
  const [app, other] = [await site.register(), await site.register({ client_name: "Other" })];
  const page = await site.authorize(app.client_id);
  await world.cli("approve", codeOn(page.text));

  const ticket = new URL(nextOn(page.text), origin).searchParams.get("ticket");
  const getsNoCode = ({ headers }) => assert.doesNotMatch(headers.location ?? "", /[?&]code=/);
  getsNoCode(await site.authorize(app.client_id));
  getsNoCode(await site.authorize(other.client_id, { ticket }));
  getsNoCode(await site.authorize(app.client_id, { ticket, code_challenge: "c".repeat(43) }));
  const { access_token } = (await site.redeem(app.client_id, (await site.returned(page)).code)).json;
  assert.equal((await site.mcp(access_token)).status, 200);
  assert.notEqual(codeOn((await site.authorize(app.client_id)).text), codeOn(page.text));
});

test("an owner who is waiting for ChatGPT is told of the bundle that needs no connection", async (t) => {
  const { world } = await startTunnel(t);
  assert.match((await world.run("tunnel")).stdout + (await world.run("doctor")).stdout, /bundle|deskgate context/i);
});
