// The limits that the manual states, each at its value and one past it.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { back, Public } from "./support/oauth.mjs";
import { request, toolCall } from "./support/raw.mjs";
import { idIn, startShell, World } from "./support/world.mjs";

const MIB = 1 << 20;
const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const filesOf = (count, name) => Object.fromEntries(times(count, (n) => [name(n), "a\n"]));

test("a request takes 16 MiB", async (t) => {
  const world = await World.create(t);
  await world.serve();
  const { url, token } = await world.cli("client", "add", "web");
  const headers = { Authorization: `Bearer ${token}` };
  const post = (bytes) => request(url, { headers, body: toolCall("project_list").padEnd(bytes) });
  assert.match((await post(16 * MIB)).json.result.content[0].text, /app/);
  assert.match((await post(16 * MIB + 1)).json.error.message, /^too_large: .*16 MiB\. Split/);
});

test("a read takes 50 files, a link 10 MiB, and a plan 64 steps", async (t) => {
  const world = await World.create(t, { mode: "edit", files: filesOf(64, String) });
  const { call } = await world.stdio();
  assert.equal((await call("file_read", { paths: times(50, String) })).match(/sha256/g).length, 50);
  assert.match(await call("file_read", { paths: times(51, String) }), /^invalid_argument: .*50 files/);

  world.write({ at: Buffer.alloc(10 * MIB), over: Buffer.alloc(10 * MIB + 1) });
  assert.match(await call("file_read", { path: "at", as_link: true }), /attached as a link/);
  assert.match(await call("file_read", { path: "over", as_link: true }), /^too_large: .*10 MiB/);

  for (const [plan, step] of [
    ["plan_run", (n) => ({ tool: "file_read", arguments: { path: `${n}` } })],
    ["plan_apply", (n) => ({ tool: "file_write", arguments: { path: `new/${n}`, content: "a" } })],
  ]) {
    assert.match(await call(plan, { steps: times(65, step) }), /^invalid_argument: .*64 steps/);
    assert.match(await call(plan, { steps: times(64, step) }), /^64 of 64 steps succeeded/);
  }
});

test("a search that asks for more gets 1,000 matches or 50 lines of context", async (t) => {
  const world = await World.create(t, { files: { many: times(1100, (n) => `line ${n}.\n`).join("") } });
  const { call } = await world.stdio();
  for (const more of [0, 1]) {
    const matches = await call("text_search", { query: "line", max_results: 1000 + more });
    assert.match(matches, /^First 1000 matches.*cursor="many:1001"/s);
    const around = await call("text_search", { query: "line 500.", context: 50 + more });
    assert.equal(around.match(/^\d+-/gm).length, 100);
  }
});

test("a file of 64 MiB has a hash and can be edited, but cannot grow by an edit", async (t) => {
  const content = Buffer.alloc(64 * MIB, `${"x".repeat(63)}\n`).fill("A", 0, 1);
  const world = await World.create(t, { mode: "edit", files: { big: content } });
  const { call } = await world.stdio();
  const read = () => call("file_read", { path: "big", max_lines: 1 });
  const edit = (old_text, new_text) => call("file_edit", { path: "big", old_text, new_text });
  assert.match(await read(), /sha256/);
  assert.match(await edit("A", "BB"), /^too_large: .*64 MiB.*execute_shell/);
  assert.match(await edit("A", "B"), /^Edited/);
  fs.appendFileSync(world.path("big"), "x");
  assert.match(await read(), /^big \(lines 1-1\)\n1\tB/);
  assert.match(await edit("B", "C"), /^too_large: .*execute_shell/);
});

test("a patch takes 5,000 files", async (t) => {
  const { call } = await (await World.create(t, { mode: "edit" })).stdio();
  const check = (count) => {
    const files = times(count, (n) => `*** Add File: ${n}\n+a\n`).join("");
    return call("file_patch", { patch: `*** Begin Patch\n${files}*** End Patch\n`, dry_run: true });
  };
  assert.match(await check(5000), /^The patch applies/);
  assert.match(await check(5001), /^too_large: .*5000 files\. Split/);
});

test("a command takes 120 KiB, a day, 20 hosts and 20 outside paths", async (t) => {
  const { world, client, sh } = await startShell(t, { mode: "project" });
  assert.match(await sh("#".repeat(120 * 1024)), /^exit 0/);
  assert.match(await sh("#".repeat(120 * 1024 + 1)), /^too_large: .*file_write/);
  assert.match(await sh("true", { timeout_seconds: 86400 }), /^exit 0/);
  assert.match(await sh("true", { timeout_seconds: 86401 }), /^invalid_argument: .*86400/);

  world.write(filesOf(21, (n) => `../outside/${n}`));
  for (const [name, entry] of [
    ["network", (n) => `host${n}.example`],
    ["outside_paths", (n) => world.path(`../outside/${n}`)],
  ]) {
    await client.ask("execute_shell", { command: "true", [name]: times(20, entry) });
    assert.match(await sh("true", { [name]: times(21, entry) }), /^too_large: .*20 entries each\. Use/);
  }
});

test("the sandbox guards 500 secret files", async (t) => {
  const { world, sh } = await startShell(t, { mode: "project", files: filesOf(500, (n) => `${n}.pem`) });
  assert.match(await sh("echo at"), /^exit 0.*sandboxed/);
  world.write({ "500.pem": "a\n" });
  assert.match(await sh("echo over"), /^too_large: .*500 secret.*unconfined/);
});

test("a job keeps 64 MiB of output whole", async (t) => {
  const { client, sh } = await startShell(t);
  const middle = async (bytes) => {
    const id = idIn(await sh(`yes 1234567 | head -c ${bytes}`));
    return client.call("shell_status", { id, cursor: 32 * MIB });
  };
  assert.match(await middle(64 * MIB), /^exit 0.*\n1234567\n/);
  assert.match(await middle(64 * MIB + 1), /^exit 0.*\n\[1 bytes? \w+ not kept\]\n234567\n/);
});

test("undo covers an ignored file of 1 MiB", async (t) => {
  const files = { ".gitignore": "*.db\n", "at.db": "x".repeat(MIB), "over.db": "x".repeat(MIB + 1) };
  const { world, client, sh } = await startShell(t, { files });
  world.commit();
  assert.match(await sh("rm at.db over.db"), /Beyond undo: over\.db\]/);
  await client.call("changes_undo");
  assert.equal(world.read("at.db"), files["at.db"]);
});

test("an OAuth body takes 16 KiB, a client keeps 10 sessions, and 120 wrong tokens get no 429", async (t) => {
  const site = await Public.start(t);
  const register = (bytes) => site.send("/register", { body: JSON.stringify({ redirect_uris: [back] }).padEnd(bytes) });
  const { client_id } = (await register(16 * 1024)).json;
  assert.match((await register(16 * 1024 + 1)).json.error_description, /16 KiB/);

  const sessions = [];
  for (let n = 0; n < 10; n++) sessions.push(await site.signIn(client_id));
  for (let n = 0; n < 120; n++) assert.equal((await site.refresh(`wrong${n}`)).status, 400);
  const status = async (n) => (await site.mcp(sessions[n].access_token)).status;
  assert.equal(await status(0), 200);
  await site.signIn(client_id);
  assert.notEqual(await status(0), 200);
  assert.equal(await status(1), 200);
});

test("a patch is bounded by its copies and its lines, and takes any line number", async (t) => {
  const files = { big: Buffer.alloc(60 << 20), tall: "\n".repeat(4_000_001), small: "a\nb\nc\n", odd: "a\rb" };
  const { call } = await (await World.create(t, { mode: "edit", files })).stdio();
  const check = (patch) => call("file_patch", { patch, dry_run: true });
  const copies = (count) =>
    Array.from({ length: count }, (_, n) => `diff --git a/big b/c${n}\ncopy from big\ncopy to c${n}\n`).join("");
  const change = (name, hunks) => check(`--- a/${name}\n+++ b/${name}\n${hunks}`);
  assert.match(await check(copies(2)), /^The patch applies/);
  assert.match(await check(copies(30)), /^too_large: .*256 MiB/);
  assert.match(await change("tall", "@@ -1 +1 @@\n-\n+a\n"), /^too_large: .*4 million lines/);
  assert.match(
    await change("small", "@@ -9223372036854775809 +1 @@\n-a\n+x\n@@ -3 +3 @@\n-c\n+y\n"),
    /^The patch applies/,
  );
  assert.match(await change("odd", "@@ -1 +1 @@\n-a\rb\n\\ No newline at end of file\n+c\n"), /^The patch applies/);
});

test("a line that a terminal would cut is refused", async (t) => {
  const { client, sh } = await startShell(t);
  const id = idIn(await sh("echo ready; head -n 1 | tr -d '\\n' | wc -c", { tty: true }));
  assert.match(await client.call("shell_input", { id, text: "x".repeat(4096) }), /^too_large: /);
  assert.match(await client.call("shell_input", { id, text: "x".repeat(4095) }), /\n4095/);
});
