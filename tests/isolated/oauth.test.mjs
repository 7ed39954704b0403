import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { back, codeOn, origin, Public } from "../support/oauth.mjs";
import { request, rpc, toolCall } from "../support/raw.mjs";
import { idIn, until } from "../support/world.mjs";

const textOf = (reply) => reply.json.result.content[0].text;
const stored = (world) =>
  fs
    .readdirSync(world.data)
    .filter((name) => /\.(db|log)/.test(name))
    .map((name) => fs.readFileSync(`${world.data}/${name}`))
    .join();

test("each credential works at its own door and at no other", async (t) => {
  const site = await Public.start(t);
  const { world } = site;
  const local = await world.cli("client", "add", "a");
  const [header, secret] = [
    await world.cli("client", "add", "b", "--tunnel"),
    await world.cli("client", "add", "c", "--secret-url"),
  ];
  const oauth = await site.signIn((await site.register()).client_id);
  assert.equal(secret.url, `${origin}/mcp/${secret.token}`);
  const body = toolCall("project_list");
  const forwarded = { "X-Forwarded-For": "127.0.0.1", "X-Forwarded-Host": new URL(local.url).host };
  for (const [token, expected] of [
    [local.token, [200, 401, 404]],
    [header.token, [401, 200, 404]],
    [secret.token, [401, 401, 200]],
    [oauth.access_token, [401, 200, 404]],
    [oauth.refresh_token, [401, 401, 404]],
  ]) {
    const replies = [
      await request(local.url, { body, headers: { Authorization: `Bearer ${token}` } }),
      await site.mcp(token, body, forwarded),
      await site.send(`/mcp/${token}`, { body }),
    ];
    assert.deepEqual(
      replies.map(({ status }) => status),
      expected,
    );
    assert.ok(!stored(world).includes(token));
  }
  assert.equal(
    (await site.mcp(header.token, body, { Host: "other.example", "X-Forwarded-Host": "desk.example" })).status,
    403,
  );
  assert.equal((await site.mcp(header.token, body, { Origin: "https://page.example" })).status, 403);
  await world.cli("client", "revoke", "c");
  assert.equal((await site.send(`/mcp/${secret.token}`, { body })).status, 404);
});

test("a stranger learns how to sign in, and nothing about the owner", async (t) => {
  const site = await Public.start(t);
  const refused = await site.send("/mcp", { body: rpc("tools/list") });
  const [, address] = refused.headers["www-authenticate"].match(/resource_metadata="https:\/\/desk.example([^"]+)"/);
  const [resource, server] = [await site.get(address), await site.get("/.well-known/oauth-authorization-server")];
  assert.deepEqual(
    [refused.status, resource.json.resource, resource.json.authorization_servers],
    [401, `${origin}/mcp`, [origin]],
  );
  assert.deepEqual((await site.get("/.well-known/oauth-protected-resource")).json, resource.json);
  assert.ok(
    server.json.scopes_supported.includes("offline_access") && !server.json.scopes_supported.includes("openid"),
  );
  const page = await site.authorize((await site.register({ client_name: "<script>x</script>\u202E" })).client_id);
  assert.match(page.text, /&lt;script&gt;x&lt;\/script&gt;⟨U\+202E⟩/);
  for (const reply of [refused, resource, server, page, await site.get("/"), await site.form("/token", {})]) {
    assert.doesNotMatch(reply.text, /projéct|deskgate-|\/tmp|\broot\b(?!\{)/);
  }
  const listed = (await site.world.run("approvals")).stdout;
  assert.ok(listed.includes("app.example") && !listed.includes(codeOn(page.text)));
});

test("a faulty authorization request gets no code, and only a known redirect is used", async (t) => {
  const site = await Public.start(t);
  const { client_id } = await site.register({ redirect_uris: [back, "http://127.0.0.1:1/cb"] });
  for (const [id, redirect_uri] of [
    ["unknown", back],
    [client_id, `${back}/more`],
    [client_id, "https://app.example:8443/back"],
  ]) {
    const { status, headers } = await site.authorize(id, { redirect_uri });
    assert.deepEqual([status, headers.location], [400, undefined]);
  }
  for (const [more, error] of [
    [{ code_challenge_method: "plain" }, "invalid_request"],
    [{ code_challenge: "" }, "invalid_request"],
    [{ response_type: "token" }, "unsupported_response_type"],
    [{ resource: "https://other.example/mcp" }, "invalid_target"],
  ]) {
    assert.equal((await site.returned(await site.authorize(client_id, more))).error, error);
  }
  for (const uri of ["http://app.example/", "javascript:x", `${back}#f`]) {
    assert.equal((await site.register({ redirect_uris: [uri] })).error, "invalid_redirect_uri");
  }
  const page = await site.authorize(client_id, { redirect_uri: "http://127.0.0.1:50000/cb" });
  assert.equal((await site.world.run("approve", "BBBB-BBBB")).code, 1);
  await site.world.cli("deny", codeOn(page.text));
  assert.equal((await site.returned(page)).error, "access_denied");
  assert.deepEqual(await site.world.cli("client", "list"), []);
});

test("a code is good once, for its own client, verifier, redirect and resource", async (t) => {
  const site = await Public.start(t);
  const { client_id } = await site.register();
  const code = await site.code(client_id);
  for (const wrong of [
    { code_verifier: "w".repeat(43) },
    { client_id: (await site.register()).client_id },
    { redirect_uri: `${back}2` },
    { resource: back },
  ]) {
    assert.match((await site.redeem(client_id, code, wrong)).json.error, /^invalid_(grant|target)$/);
  }
  const { access_token } = (await site.redeem(client_id, code, { resource: `${origin}/mcp` })).json;
  assert.equal((await site.mcp(access_token)).status, 200);
  assert.equal((await site.redeem(client_id, code)).json.error, "invalid_grant");
  assert.equal((await site.mcp(access_token)).status, 401);
});

test("refresh rotates, reuse and revocation end the session, and a new address voids it", async (t) => {
  const site = await Public.start(t);
  const { client_id } = await site.register();
  const first = await site.signIn(client_id);
  assert.equal((await site.refresh(first.refresh_token, { client_id: "other" })).status, 400);
  const third = (await site.refresh((await site.refresh(first.refresh_token)).json.refresh_token)).json;
  assert.equal((await site.mcp(third.access_token)).status, 200);
  assert.equal((await site.refresh(first.refresh_token)).json.error, "invalid_grant");
  assert.equal((await site.mcp(third.access_token)).status, 401);

  const [revoked, moved] = [await site.signIn(client_id), await site.signIn(client_id)];
  await site.form("/revoke", { token: revoked.refresh_token });
  assert.deepEqual(
    [(await site.mcp(revoked.access_token)).status, (await site.mcp(moved.access_token)).status],
    [401, 200],
  );
  site.origin = "https://new.example";
  assert.match(
    (await site.world.cli("tunnel", "--public-url", site.origin)).warnings[0],
    /changed from https:\/\/desk.example/,
  );
  assert.deepEqual(
    [(await site.mcp(moved.access_token)).status, (await site.refresh(moved.refresh_token)).status],
    [401, 400],
  );
});

test("the owner picks scopes, projects and tools at consent", async (t) => {
  const site = await Public.start(t, { mode: "full" });
  await site.world.cli("project", "add", site.world.home);
  const flags = ["--scopes", "read", "--projects", "app", "--tools", "full"];
  const { access_token, scope } = await site.signIn(
    (await site.register({ client_name: "local" })).client_id,
    {},
    flags,
  );
  assert.equal(scope, "read");
  assert.equal(textOf(await site.mcp(access_token)), "app (full mode)");
  const write = () => site.mcp(access_token, toolCall("file_write", { path: "a", content: "" }));
  assert.match(textOf(await write()), /^refused/);
  await site.world.cli("client", "set", "local 2", "--scopes", "read,write");
  assert.match(textOf(await write()), /^Created/);
});

test("a ChatGPT-shaped exchange: discover, list, step up, and a call retried after a drop", async (t) => {
  const site = await Public.start(t);
  const redirect_uri = "https://chatgpt.com/connector_platform_oauth_redirect";
  const { client_id } = await site.register({
    client_name: "ChatGPT",
    redirect_uris: [redirect_uri],
    token_endpoint_auth_method: "none",
  });
  const exchange = JSON.parse(fs.readFileSync(new URL("../fixtures/chatgpt.json", import.meta.url)));
  const send = (token, name, more) =>
    site.mcp(token, JSON.stringify(exchange[name].body), exchange[name].headers, more);
  const signIn = (scope) => site.signIn(client_id, { redirect_uri, scope, resource: `${origin}/mcp` });

  assert.equal((await send("", "discover")).status, 401);
  assert.match(await site.steps(), /---$/);
  const reader = (await signIn("read offline_access")).access_token;
  assert.ok((await send(reader, "discover")).json.result.supportedVersions.includes("2026-07-28"));
  assert.equal(await site.steps(), "xxx--");
  const { tools } = (await send(reader, "list")).json.result;
  const shell = tools.find(({ name }) => name === "execute_shell");
  for (const schemes of [shell.securitySchemes, shell._meta.securitySchemes])
    assert.deepEqual(schemes, [{ type: "oauth2", scopes: ["commands"] }]);

  const { isError, _meta } = (await send(reader, "call")).json.result;
  const [challenge] = _meta["mcp/www_authenticate"];
  assert.ok(isError && /error="insufficient_scope", error_description="/.test(challenge));
  assert.equal(await site.steps(), "xxxx-");
  const wider = (await signIn(challenge.match(/scope="([^"]+)"/)[1])).access_token;

  const drop = new AbortController();
  const dropped = assert.rejects(send(wider, "call", { signal: drop.signal }));
  const card = await site.world.card();
  drop.abort();
  await dropped;
  const retried = send(wider, "call");
  await site.world.cli("approve", card.id);
  assert.match(textOf(await retried), /^exit 0/);
  assert.deepEqual([card.client, site.world.read("count"), await site.steps()], ["ChatGPT", "x\n", "xxxxx"]);
  assert.match(textOf(await send(reader, "call")), /^refused/);

  await site.world.cli("client", "set", "ChatGPT", "--tools", "full");
  assert.match((await site.world.cli("tunnel")).warnings[0], /ChatGPT has an outdated tool list/);
  await send(wider, "list");
  assert.deepEqual((await site.world.cli("tunnel")).warnings, []);
});

test("5,000 fresh handshakes leave memory flat, and ids keep working", async (t) => {
  const site = await Public.start(t);
  const { access_token } = await site.signIn((await site.register()).client_id);
  const id = idIn(
    textOf(await site.mcp(access_token, toolCall("execute_shell", { command: "true", wait_seconds: 0 }))),
  );
  const { pid } = await site.world.cli("status");
  const hello = rpc("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "x", version: "1" },
  });
  const privateKib = async (rounds) => {
    for (let n = 0; n < rounds; n++) {
      assert.equal((await site.mcp(access_token, hello)).status, 200);
      if (n % 10 === 0)
        assert.match(
          textOf(await site.mcp(access_token, toolCall("action_status", { id, wait_seconds: 0 }))),
          /^pending/,
        );
    }
    return Number(fs.readFileSync(`/proc/${pid}/status`, "utf8").match(/RssAnon:\s+(\d+)/)[1]);
  };
  const [before, after] = [await privateKib(500), await privateKib(5000)];
  t.diagnostic(`private memory: ${before} KiB, then ${after} KiB`);
  assert.ok(after - before < 2048);
});

test("strangers use up nothing, and never lock the real client out", async (t) => {
  const site = await Public.start(t);
  const { client_id } = await site.register();
  const tokens = await site.signIn(client_id);
  const size = stored(site.world).length;
  const statuses = new Set();
  for (let n = 0; n < 600; n++) {
    await site.authorize((await site.register({ client_name: `${n}` })).client_id);
    statuses.add((await site.refresh(`guess${n}`)).status).add((await site.mcp(`guess${n}`)).status);
  }
  assert.deepEqual([...statuses].sort(), [400, 401, 429]);
  assert.equal((await site.register({ client_name: "x".repeat(20_000) })).error, "invalid_request");
  assert.equal((await site.world.cli("approvals")).length, 3);
  assert.ok(stored(site.world).length - size < 32_000);

  const waiting = site.mcp(tokens.access_token, toolCall("execute_shell", { command: "echo ok" }));
  const card = await until(async () => (await site.world.cli("approvals")).find(({ tool }) => tool));
  let closed = 0;
  for (let n = 0; n < 400; n++) {
    const socket = net
      .connect(site.listen.split(":")[1], "127.0.0.1")
      .resume()
      .on("error", () => {})
      .on("close", () => closed++);
    socket.write("POST /token HTTP/1.1\r\n");
    t.after(() => socket.destroy());
  }
  await until(() => closed > 100);
  await site.world.cli("approve", card.id);
  assert.match(textOf(await waiting), /^exit 0/);
  assert.equal((await site.refresh(tokens.refresh_token)).status, 200);
  assert.equal((await site.mcp((await site.signIn(client_id)).access_token)).status, 200);
});

test("a connection test shows each request without its secret, and allows only reading", async (t) => {
  const site = await Public.start(t, { mode: "full" });
  const { token } = await site.world.cli("client", "add", "phone", "--secret-url");
  const write = async () =>
    textOf(await site.send(`/mcp/${token}`, { body: toolCall("file_write", { path: "a", content: "" }) }));
  const watcher = site.world.spawn(["connection-test"]);
  await until(() => watcher.output.includes("Ctrl+C"));
  assert.match(await write(), /^refused.*connection test/);
  await site.send(`/mcp/${token}x`);
  await until(() => /phone +tools\/call file_write.*POST \/mcp\/\{secret\} → 404/s.test(watcher.output));
  assert.ok(!watcher.output.includes(token));
  watcher.kill();
  await until(async () => (await write()).startsWith("Created"));
});
