import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { test } from "node:test";
import { startHosts } from "../support/hosts.mjs";
import { World } from "../support/world.mjs";

test("an attachment is imported from listed public hosts only, within its limits", async (t) => {
  const world = await World.create(t);
  const bytes = Buffer.from([0, 1, 2, 255]);
  const { port, hits } = await startHosts(
    t,
    world,
    ["files.oaiusercontent.com", "other.example"],
    (request, response) => {
      const [, verb, host] = request.url.split("/");
      if (verb === "to") return response.writeHead(302, { Location: `https://${host}:${port}/file` }).end();
      if (verb !== "endless") return response.end(bytes);
      const more = (error) => !error && response.write(Buffer.alloc(1 << 20), more);
      more();
    },
  );
  const client = await world.stdio();
  const args = (path, host = "files.oaiusercontent.com") => ({
    file: { download_url: `https://${host}:${port}${path}`, file_id: "file_1" },
    path: "in/a.bin",
  });
  const tool = (await client.listTools()).tools.find(({ name }) => name === "file_import");
  const { properties, required } = tool.inputSchema.properties.file;
  assert.deepEqual(
    [tool._meta["openai/fileParams"], Object.keys(properties).length, required],
    [["file"], 4, ["download_url", "file_id"]],
  );

  await world.cli("deny", await client.ask("file_import", args("/denied")));
  assert.deepEqual(hits, []);
  await world.cli("project", "set", "app", "--mode", "edit");
  await world.cli("settings", "set", "import_hosts", '["*.oaiusercontent.com", "private.example"]');
  for (const [given, expected] of [
    [args("/file", "other.example"), /^refused.*import_hosts/],
    [args("/to/other.example"), /^refused/],
    [args("/file", "private.example"), /^unavailable/],
    [args("/to/private.example"), /^unavailable/],
    [args("/endless"), /^too_large/],
    [{ ...args("/file"), sha256: "0".repeat(64) }, /^stale/],
  ]) {
    assert.match(await client.call("file_import", given), expected);
  }
  assert.ok(hits.every((hit) => hit.startsWith("files.")) && fs.readdirSync(world.project).length === 0);

  const sha256 = createHash("sha256").update(bytes).digest("hex");
  assert.match(
    await client.call("file_import", { ...args("/to/files.oaiusercontent.com"), sha256 }),
    /^Saved in\/a.bin/,
  );
  assert.deepEqual(world.read("in/a.bin", null), bytes);
  assert.match(await client.call("file_import", args("/file")), /^exists/);
});
