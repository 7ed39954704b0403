import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { request, rpc, toolCall } from "./support/raw.mjs";
import { isAlive, until, World } from "./support/world.mjs";

const oversized = toolCall("file_write", { path: "big", content: "x".repeat(16 << 20) }, 7);

async function served(t, options) {
  const world = await World.create(t, options);
  const { url, token } = await world.cli("client", "add", "web");
  await world.serve();
  const post = (body, headers, more) =>
    request(url, { body, headers: { Authorization: `Bearer ${token}`, ...headers }, ...more });
  return { world, url, token, post };
}

test("HTTP needs the token, its own Host and no foreign Origin", async (t) => {
  const { world, url, token, post } = await served(t);
  const { origin, port } = new URL(url);
  for (const [headers, status] of [
    [{}, 200],
    [{ Origin: origin, Host: `localhost:${port}` }, 200],
    [{ Authorization: "" }, 401],
    [{ Authorization: `Bearer ${token}x` }, 401],
    [{ Host: `rebound.example:${port}` }, 403],
    [{ Origin: "https://page.example" }, 403],
    [{ Origin: "http://localhost:3000" }, 403],
    [{ Origin: "null" }, 403],
  ]) {
    assert.equal((await post(toolCall("project_list"), headers)).status, status, JSON.stringify(headers));
  }
  await world.cli("client", "revoke", "web");
  assert.equal((await post(toolCall("project_list"))).status, 401);
  await world.cli("stop");
  assert.ok(!fs.readFileSync(`${world.data}/deskgate.db`).includes(token));
});

test("HTTP answers bad messages with the cause, and stays up with no session", async (t) => {
  const { world, post } = await served(t, { mode: "full" });
  for (const [body, status, message, headers] of [
    ["{nope", 400, /^invalid_argument.*line 1/],
    ["[1]", 400, /^invalid_argument/],
    [oversized, 413, /^too_large/],
    [oversized, 413, /^too_large/, { "Transfer-Encoding": "chunked" }],
  ]) {
    const reply = await post(body, { Connection: "keep-alive", ...headers });
    assert.equal(reply.status, status);
    assert.match(reply.json.error.message, message);
  }
  assert.ok(!world.exists("big"));
  const { json, headers } = await post(toolCall("file_write", { path: "big", content: "x".repeat(15 << 20) }));
  assert.match(json.result.content[0].text, /^Created big/);
  assert.equal(headers["mcp-session-id"], undefined);
});

test("a dropped connection does not stop or repeat the work", async (t) => {
  const { world, post } = await served(t);
  const call = toolCall("execute_shell", { command: "echo x >> count" });
  const drop = new AbortController();
  const dropped = assert.rejects(post(call, {}, { signal: drop.signal }));
  const { id } = await world.card();
  drop.abort();
  await dropped;
  await world.cli("approve", id);
  await until(() => world.exists("count"));
  assert.match((await post(call)).json.result.content[0].text, /^exit 0/);
  assert.equal(world.read("count"), "x\n");
});

test("stdio answers a call with no handshake, and every bad line", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const adapter = world.spawn(["mcp"]);
  adapter.stdin.end(
    [toolCall("project_list"), "{nope", oversized, rpc("nope", {}, 8), toolCall("project_list", {}, 9)].join("\n"),
  );
  await once(adapter, "close");
  const replies = Object.fromEntries(
    adapter.output
      .trim()
      .split("\n")
      .map(JSON.parse)
      .map((reply) => [reply.id, reply]),
  );
  for (const id of [1, 9]) assert.equal(replies[id].result.content[0].text, "app (full mode)");
  assert.equal(replies.null.error.code, -32700);
  assert.match(replies[7].error.message, /^too_large/);
  assert.equal(replies[8].error.code, -32601);
});

test("the tool list is small and truthful, and the instructions stand alone", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  const { tools } = await client.listTools();
  assert.ok(JSON.stringify(tools).length <= 34_000);
  assert.ok(!tools.some(({ name }) => name === "project_manage"));
  for (const { name, annotations, outputSchema } of tools) {
    const changes =
      /write|edit|patch|move|delete|import|undo|execute|input|cancel|browser|session|_act|rename|export|apply/.test(
        name,
      );
    const { readOnlyHint, destructiveHint, openWorldHint } = annotations;
    assert.deepEqual(
      [readOnlyHint, destructiveHint, openWorldHint],
      [!changes, changes, /execute|input|browser|session_start|_act|apply/.test(name)],
      name,
    );
    assert.equal(outputSchema, undefined);
  }
  assert.ok(client.getInstructions().indexOf("\n") <= 512);
});

test("a client that asks for structure gets two complete channels", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const client = await world.stdio();
  const echo = () => client.callTool({ name: "execute_shell", arguments: { command: "echo hi" } });
  assert.equal((await echo()).structuredContent, undefined);
  await world.cli("client", "set", "local", "--structured", "true");
  assert.ok((await client.listTools()).tools.every(({ outputSchema }) => outputSchema.type === "object"));
  const { content, structuredContent } = await echo();
  assert.match(content[0].text, /^exit 0 .*\nhi$/);
  assert.deepEqual([structuredContent.text, structuredContent.exit_code], [content[0].text, 0]);
});

test("one server serves a data folder, however many start at once", async (t) => {
  const world = await World.create(t, { mode: null });
  world.env.DESKGATE_HOME = `${world.data}/${"long".repeat(30)}`;
  const clients = await Promise.all([1, 2, 3, 4].map(() => world.stdio()));
  const { pid } = await world.cli("status");
  const second = await world.run("serve", "--project", world.project);
  assert.match(second.stdout, new RegExp(`already running.*pid ${pid}`, "s"));
  for (const client of clients) assert.equal(await client.call("project_list"), "my projéct (ask mode)");
  await world.cli("stop");
  await until(() => !isAlive(pid));
  assert.equal((await world.cli("status")).running, false);
});

test("a server that is exiting, and still accepts connections, is not taken for a running one", async (t) => {
  const world = await World.create(t);
  const exiting = net.createServer((connection) => connection.destroy()).listen(`${world.data}/owner.sock`);
  t.after(() => exiting.close());
  await once(exiting, "listening");
  assert.equal((await world.cli("status")).running, false);
  const { pid, child } = await world.serve();
  assert.equal(pid, child.pid);
});

test("a damaged database is reported and kept", async (t) => {
  const world = await World.create(t, { mode: null, files: { "../data/deskgate.db": "damaged ".repeat(999) } });
  assert.match((await world.run("status")).stderr, /damaged/);
  await assert.rejects(world.stdio(), /damaged/);
  assert.equal(world.read("../data/deskgate.db"), "damaged ".repeat(999));
});

test("the CLI calls any tool, and its exit code tells an error", async (t) => {
  const world = await World.create(t, { files: { a: "alpha" } });
  assert.match((await world.run("call", "file_read", '{"path": "a"}')).stdout, /1\talpha\n$/);
  assert.equal((await world.run("call", "file_read", '{"path": "b"}')).code, 1);
  assert.match((await world.run("call", "file_read", "{")).stderr, /^invalid_argument/);
});
