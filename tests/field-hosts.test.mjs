import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";
import { startShell, World } from "./support/world.mjs";

async function serve(t) {
  const server = http.createServer((_, response) => response.end("served"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test("an empty list of hosts opens none to a command", async (t) => {
  const { world, sh, allowed } = await startShell(t, { mode: "project" });
  const host = await serve(t);
  const visit = `curl -isS --noproxy '' ${host}`;
  assert.match(await sh(visit, { network: [] }), /^exit 7 .*sandboxed/);
  await world.cli("settings", "set", "registry_hosts", "[]");
  assert.match(await allowed(visit, { network: true }), /^exit 7 |403 This host was not granted/);
  // Once it is listed, it gets as far as the proxy's next check.
  await world.cli("settings", "set", "registry_hosts", JSON.stringify([host]));
  assert.match(await allowed(visit, { network: true }), /403 This computer is out of reach/);
  assert.match(await allowed(visit, { unconfined: true }), /served$/);
});

test("an empty list of hosts allows no import", async (t) => {
  const world = await World.create(t);
  const client = await world.stdio();
  const attachment = { file: { download_url: `https://${await serve(t)}/a`, file_id: "a" }, path: "a" };
  await world.cli("settings", "set", "import_hosts", "[]");
  assert.match(await client.call("file_import", { ...attachment, wait_seconds: 0 }), /^refused.*import_hosts/);
  await world.cli("settings", "set", "import_hosts", '["127.0.0.1"]');
  await client.ask("file_import", attachment);
});
