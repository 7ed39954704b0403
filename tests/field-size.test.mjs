import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { World } from "./support/world.mjs";

const peakKib = async (world) =>
  Number(fs.readFileSync(`/proc/${(await world.cli("status")).pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1]);

test("a search's limit counts all files together, and a cut says so", async (t) => {
  const world = await World.create(t, { files: { one: "needle\n".repeat(120) } });
  const { call } = await world.stdio();
  const search = () => call("text_search", { query: "needle", max_results: 200 });
  const hits = (reply) => reply.match(/^\d+:.*needle.*/gm);
  const whole = await search();
  assert.deepEqual([hits(whole).length, whole.includes("cursor=")], [120, false]);

  const before = await peakKib(world);
  world.write(Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`many/${n}`, "needle\n"])));
  world.write({ line: `needle${"x".repeat(20e6)}` });
  const cut = await search();
  assert.deepEqual([hits(cut).length, cut.includes("cursor="), cut.includes("\nline\n")], [200, true, true]);
  assert.ok(hits(cut).every((hit) => hit.length < 500));
  assert.ok((await peakKib(world)) - before < 100_000);
});

test("a change of 50 MB gives its start, its size, a cursor and the names of what follows", async (t) => {
  const world = await World.create(t, { files: { big: "old\n", small: "old\n" } });
  world.commit();
  world.write({ big: `${"x".repeat(99)}\n`.repeat(500_000), small: "new\n" });
  const reply = await (await world.stdio()).call("show_changes");
  assert.match(reply, /^big \(modified, \+500000 -1\)\n.*\n-old\n\+x/m);
  assert.match(reply, /^\[cut, with 2 files to go: big, small\. .*cursor="big:\d+"\]$/m);
});

test("a name with 3,000 uses gives a first page, which says that it is one", async (t) => {
  const caller = `from rates import tax\n${"tax()\n".repeat(99)}`;
  const callers = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`use${n}.py`, caller]));
  const world = await World.create(t, { files: { "rates.py": "def tax(): pass\n", ...callers } });
  await world.cli("inspect");
  const reply = await (await world.stdio()).call("code_references", { symbol: "tax" });
  assert.match(reply, /^First 100 references.*cursor=.*\[structural/s);
  assert.equal(reply.match(/^ +\d+: /gm).length, 100);
});

test("no tool's definition comes near a client's limit", async (t) => {
  const world = await World.create(t);
  const { tools } = await (await world.stdio(["--tools", "full"])).listTools();
  assert.ok(tools.some(({ name }) => name === "project_manage"));
  // A token is at least a byte, and ChatGPT allows 5,000.
  for (const tool of tools) assert.ok(Buffer.byteLength(JSON.stringify(tool)) < 2500, tool.name);
});

test("no tool has a card by default, and reading never has one", async (t) => {
  const world = await World.create(t, { files: { a: "alpha" } });
  const client = await world.stdio(["--tools", "full"]);
  const withCards = async () =>
    (await client.listTools()).tools.filter((tool) => JSON.stringify(tool).includes("ui://")).map(({ name }) => name);
  assert.deepEqual(await withCards(), []);
  await world.cli("settings", "set", "tool_cards", "true");
  const names = await withCards();
  assert.ok(names.includes("show_changes"));
  for (const name of ["file_read", "text_search", "directory_list"]) assert.ok(!names.includes(name), name);
  const read = await client.callTool({ name: "file_read", arguments: { path: "a" } });
  assert.deepEqual([read.content.map(({ type }) => type), read._meta?.ui], [["text"], undefined]);
});
