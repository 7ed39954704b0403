import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { Window } from "./support/window.mjs";
import { idIn, until, World } from "./support/world.mjs";

/** A server of the test's own with one answer, which counts its requests. */
async function serve(t, page, status = 200) {
  const server = http.createServer((_, response) => {
    server.hits++;
    response.writeHead(status, { "content-type": "text/html" }).end(page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(server, { hits: 0, origin: `http://127.0.0.1:${server.address().port}` });
}

function jpegSize(bytes) {
  let at = 2;
  while (![0xc0, 0xc2].includes(bytes[at + 1])) at += 2 + bytes.readUInt16BE(at + 2);
  return [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
}

test("a very tall page is reached past the system's proxy, and comes as a small picture and a short text", async (t) => {
  const [site, proxy] = [await serve(t, '<h1 style="height: 20000px">Tall</h1>'), await serve(t, "", 502)];
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy"];
  const world = await World.create(t, { env: Object.fromEntries(names.map((name) => [name, proxy.origin])) });
  await world.cli("project", "set", "app", "--dev-url", site.origin);
  const client = await world.stdio();
  const first = await client.call("frontend_session_start", { scale: 2 });
  const element = first.match(/(e\d+) heading "Tall"/)[1];
  for (const part of [{}, { element }]) {
    const { content } = await client.callTool({
      name: "frontend_snapshot",
      arguments: { id: idIn(first, "web"), ...part },
    });
    assert.deepEqual(
      content.map(({ type }) => type),
      ["text", "image"],
    );
    assert.ok(content[0].text.length < 1000, content[0].text);
    const size = jpegSize(Buffer.from(content[1].data, "base64"));
    assert.ok(Math.max(...size) <= 1568, `${size}`);
  }
  assert.equal(proxy.hits, 0);
  await world.spawn(["-s", site.origin], ["curl"]).exited;
  assert.equal(proxy.hits, 1);
});

test("two projects have a browser each with its own storage, and again after a crash", async (t) => {
  const counts =
    "localStorage.visits = Number(localStorage.visits ?? 0) + 1; document.write('<h1>Visit ' + localStorage.visits + '</h1>')";
  const site = await serve(t, `<script>${counts}</script>`);
  const world = await World.create(t, { mode: "edit", files: { "../second/a": "" } });
  await world.cli("project", "add", world.path("../second"), "--mode", "edit");
  const projects = ["app", "second"];
  for (const project of projects) await world.cli("project", "set", project, "--dev-url", site.origin);
  const openBoth = async () => {
    const { call } = await world.stdio();
    const replies = await Promise.all(projects.map((project) => call("frontend_session_start", { project })));
    for (const reply of replies) assert.match(reply, /heading "Visit 1"/);
    assert.match(
      await call("frontend_act", { id: idIn(replies[0], "web"), action: "navigate", value: "/again" }),
      /Visit 2/,
    );
  };
  await openBoth();
  await world.crash();
  await openBoth();
});

test("the window loads no page but its own", async (t) => {
  const site = await serve(t, "<h1>Foreign</h1>");
  const window = await Window.open(await World.create(t));
  const own = await window.script("return location.href");
  await window.script(`document.body.append(Object.assign(document.createElement("iframe"), { src: "${site.origin}" }));
    open("${site.origin}");
    location.href = "${site.origin}"`);
  await window.click("Projects");
  await window.sees("Mode");
  assert.equal(await window.script("return location.href"), own);
  await window.script("location.href = '?again'");
  await until(() => window.script("return location.search === '?again'"));
  assert.equal(site.hits, 0);
});
