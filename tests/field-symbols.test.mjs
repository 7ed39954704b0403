import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { World } from "./support/world.mjs";

test("a rename that keeps the file's size and time is seen, with the server running or not", async (t) => {
  const world = await World.create(t);
  const save = (name) => {
    world.write({ "a.py": `def ${name}(): pass\n` });
    fs.utimesSync(world.path("a.py"), 1e9, 1e9);
  };
  const { call } = await world.stdio();
  const finds = async (name, former) => {
    assert.match(await call("code_definition", { symbol: name }), /^function \w+ at a.py:1/);
    assert.match(await call("text_search", { query: name }), /^1 match/);
    assert.match(await call("code_definition", { symbol: former }), /^not_found/);
    await world.cli("inspect");
  };
  save("apple");
  await finds("apple", "lemon");
  save("lemon");
  await finds("lemon", "apple");
  await world.cli("stop");
  save("mango");
  await finds("mango", "lemon");
});

test("an empty project's first source file is found with no restart", async (t) => {
  const world = await World.create(t);
  const { call } = await world.stdio();
  await world.cli("inspect");
  assert.match(await call("code_definition", { symbol: "first" }), /^not_found/);
  world.write({ "src/new/a.ts": "export function first() {}\n" });
  assert.match(await call("code_definition", { symbol: "first" }), /^function first at src\/new\/a.ts:1/);
  assert.match(await call("code_overview"), /TypeScript: 1 file/);
});

test("a Python module named lib or main qualifies its symbols like any other", async (t) => {
  const modules = ["rates", "lib", "main"];
  const world = await World.create(t, {
    files: Object.fromEntries(modules.map((name) => [`${name}.py`, "def tax(): pass\n"])),
  });
  const { call } = await world.stdio();
  const found = [];
  for (const name of modules) found.push((await call("code_definition", { symbol: `${name}.tax` })).split("\n")[0]);
  assert.deepEqual(
    found,
    modules.map((name) => `function tax at ${name}.py:1`),
  );
});
