import assert from "node:assert/strict";
import { test } from "node:test";
import { startHosts } from "../support/hosts.mjs";
import { back, origin, Public } from "../support/oauth.mjs";
import { World } from "../support/world.mjs";

test("a client's metadata document is fetched from public HTTPS hosts only", async (t) => {
  const world = await World.create(t);
  const { port, hits } = await startHosts(t, world, ["app.example"], (request, response) => {
    const document = {
      client_id: `https://${request.headers.host}${request.url}`,
      client_name: "ChatGPT",
      redirect_uris: [back],
      token_endpoint_auth_method: "private_key_jwt",
      token_endpoint_auth_methods_supported: ["private_key_jwt", "none"],
    };
    const faults = {
      "/other-id": { client_id: "https://app.example/client.json" },
      "/keys-only": { token_endpoint_auth_methods_supported: ["private_key_jwt"] },
      "/huge": { padding: "x".repeat(20_000) },
    };
    if (request.url === "/moved") response.writeHead(302, { Location: `https://private.example:${port}/client.json` });
    response.end(JSON.stringify({ ...document, ...faults[request.url] }));
  });
  const site = new Public(
    world,
    (await world.serve("--tunnel", "external", "--public-url", origin)).tunnel.listen,
    origin,
  );

  for (const host of ["https://private.example", "https://localhost", "https://10.0.0.1", "http://app.example"]) {
    assert.equal((await site.authorize(`${host}:${port}/client.json`)).status, 400, host);
  }
  for (const path of ["/moved", "/other-id", "/keys-only", "/huge"]) {
    assert.equal((await site.authorize(`https://app.example:${port}${path}`)).status, 400, path);
  }
  const { access_token } = await site.signIn(`https://app.example:${port}/client.json`);
  assert.equal((await site.mcp(access_token)).status, 200);
  assert.ok(hits.length === 5 && hits.every((hit) => hit.startsWith("app.example/")), `${hits}`);
});
