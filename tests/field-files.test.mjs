import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { envelope, tree, update } from "./support/trees.mjs";
import { idIn, World } from "./support/world.mjs";

test("a file is replaced only on purpose, and undo brings it back", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { notes: "a week of work\r\n" } });
  const { call } = await world.stdio();
  const write = { path: "notes", content: "new" };
  assert.match(await call("file_write", write), /^exists.*overwrite/);
  assert.match(await call("file_write", { path: "notes", overwrite: true }), /^invalid_argument.*content/);
  assert.match(await call("file_edit", { path: "notes", old_text: "a week" }), /^invalid_argument.*new_text/);
  assert.equal(world.read("notes"), "a week of work\r\n");
  const id = idIn(await call("file_write", { ...write, overwrite: true }), "chk");
  assert.equal(world.read("notes"), "new");
  await call("changes_undo", { id });
  assert.equal(world.read("notes"), "a week of work\r\n");
});

test("code that looks like a secret is read, shown and saved as it is", async (t) => {
  const lines = ['const tokenKind = "name-or-number";', 'const API_KEY = "placeholder";', "// PASSWORD=example"];
  const source = (count) => `${lines.join("\n")}\nlet count = ${count};\n`;
  const world = await World.create(t, { files: { "lexer.js": source(1) } });
  world.commit();
  const client = await world.stdio();
  const read = await client.call("file_read", { path: "lexer.js" });
  const id = await client.ask("file_edit", { path: "lexer.js", old_text: "count = 1", new_text: "count = 2" });
  await world.cli("approve", id);
  await client.call("action_status", { id });
  assert.equal(world.read("lexer.js"), source(2));
  for (const reply of [read, await client.call("show_changes")])
    for (const line of lines) assert.ok(reply.includes(line), reply);
});

test("every tool that takes a path stops at the project's edge", async (t) => {
  const source = (word) => `def ${word}():\n    return "${word}"\n`;
  const files = { "in/a.py": source("ours"), "../my projéct 2/a.py": source("theirs") };
  const world = await World.create(t, { mode: "project", files });
  const beside = world.path("../my projéct 2");
  for (const args of ["init -q", "add -A", "commit -qm theirs"]) world.git("-C", beside, ...args.split(" "));
  fs.symlinkSync(beside, world.path("link"));
  world.commit();
  await world.cli("project", "set", "app", "--language-servers", "off");
  const { call } = await world.stdio(["--tools", "full"]);
  const callsIn = (folder, word, path = `${folder}/a.py`) => [
    ["file_read", { path }],
    ["directory_list", { path: folder }],
    ["text_search", { query: "def", path: folder }],
    ["show_changes", { path: folder }],
    ...["log", "show", "blame"].map((action) => ["git_history", { action, path }]),
    ["code_overview", { path: folder }],
    ["code_symbols", { path }],
    ["code_diagnostics", { path }],
    ...["definition", "references", "context", "hierarchy", "impact"].map((tool) => [
      `code_${tool}`,
      { path, line: 1, column: 5 },
    ]),
    ["context_export", { paths: [path] }],
    ["execute_shell", { command: "cat a.py; touch made", cwd: folder }],
    ["file_write", { path: `${folder}/b`, content: "" }],
    ["file_edit", { path, old_text: "return", new_text: "yield" }],
    ["file_patch", { patch: envelope(update(path, `def ${word}():`, "def other():")) }],
    ["file_move", { from: path, to: `${folder}/c.py` }],
    ["file_delete", { path: folder === "in" ? "in/c.py" : path }],
  ];
  const send = (tool, args) => call(tool, { ...args, wait_seconds: 0 });
  const before = tree(beside);
  for (const folder of ["../my projéct 2", beside, "link"]) {
    for (const [tool, args] of callsIn(folder, "theirs")) {
      const reply = await send(tool, args);
      assert.match(reply, /^(outside_project|pending): /, `${tool} in ${folder}: ${reply}`);
      assert.doesNotMatch(reply, /theirs/);
    }
  }
  assert.deepEqual(tree(beside), before);
  for (const [tool, args] of callsIn("in", "ours")) assert.doesNotMatch(await call(tool, args), /^[a-z_]+: /, tool);
});

test("a link that leads nowhere is refused, and a card names where a write would land", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { "../other/there": "old" } });
  for (const name of ["there", "missing"]) fs.symlinkSync(`../other/${name}`, world.path(name));
  const client = await world.stdio();
  const write = { content: "new", overwrite: true };
  assert.match(await client.call("file_write", { path: "missing", ...write }), /^invalid_path/);
  const id = await client.ask("file_write", { path: "there", ...write });
  assert.ok((await world.card()).title.includes(world.path("../other/there")));
  await world.cli("approve", id);
  await client.call("action_status", { id });
  assert.deepEqual([world.read("../other/there"), world.exists("../other/missing")], ["new", false]);
});

test("under WSL, names that Windows reads differently are refused", async (t) => {
  const names = ["nul", "con.txt", "lpt²", "COM¹.log", "a.txt:stream", "NOTES~1.TXT", "dot.", "space "];
  const [wsl, linux] = [
    await World.create(t, { mode: "edit", env: { WSL_DISTRO_NAME: "Debian" } }),
    await World.create(t, { mode: "edit" }),
  ];
  const [strict, plain] = [await wsl.stdio(), await linux.stdio()];
  for (const path of names) {
    assert.match(await strict.call("file_write", { path, content: "" }), /^invalid_path.*Windows/, path);
    assert.match(await plain.call("file_write", { path, content: "" }), /^Created/, path);
  }
  await strict.call("file_write", { path: "console.txt", content: "" });
  assert.deepEqual(fs.readdirSync(wsl.project), ["console.txt"]);
});

test("a revision or path that starts with a dash is never an option of git's", async (t) => {
  const world = await World.create(t, { files: { a: "1\n", "--output=made": "dashed\n" } });
  world.commit();
  const { call } = await world.stdio();
  const option = `--output=${world.path("made")}`;
  for (const action of ["log", "show", "blame"])
    assert.match(await call("git_history", { action, path: "a", revision: option }), /^not_found/);
  assert.match(await call("show_changes", { since: option }), /^(not_found|invalid_argument)/);
  assert.match(await call("git_history", { action: "blame", path: "--output=made" }), /1\tdashed$/);
  assert.ok(!world.exists("made"));
  world.git("log", option);
  assert.ok(world.exists("made"));
});
