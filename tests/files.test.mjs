import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { World } from "./support/world.mjs";

const cursorIn = (text) => JSON.parse(text.match(/cursor=(".*")\]/)?.[1] ?? "null");

test("bad input gets a coded error, and changes nothing", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { "notes.txt": "one\ntwo\none\n", bin: "\0\x01" } });
  const client = await world.stdio();
  const edit = { path: "notes.txt", old_text: "two", new_text: "2" };
  const both = [
    { old_text: "two", new_text: "2" },
    { old_text: "three", new_text: "3" },
  ];
  for (const [name, args, expected] of [
    ["project_open", { project: "nope" }, /^not_found.*one of: app/],
    ["no_such_tool", {}, /^not_found/],
    ["action_status", { id: "act_nope" }, /^not_found/],
    ["file_read", { path: "../home" }, /^outside_project/],
    ["file_read", { path: "note.txt" }, /^not_found.*Did you mean notes.txt/],
    ["file_read", { path: "." }, /^invalid_path.*directory_list/],
    ["file_read", { path: "notes.txt", start_line: 9 }, /^invalid_argument.*start_line/],
    ["file_read", { path: 5 }, /^invalid_argument: path/],
    ["file_write", { path: "../escape", content: "" }, /^outside_project/],
    ["file_write", { path: "notes.txt", content: "new" }, /^exists.*overwrite/],
    ["file_edit", { ...edit, expected_sha256: "0".repeat(64) }, /^stale/],
    ["file_edit", { ...edit, old_text: "one" }, /^ambiguous.*lines 1, 3/],
    ["file_edit", { path: "notes.txt", edits: both }, /^no_match: Edit 2 failed/],
    ["file_edit", { ...edit, path: "bin" }, /^encoding/],
    ["text_search", { query: "(", regex: true }, /^invalid_argument.*unclosed group/],
    ["directory_list", { glob: "[" }, /^invalid_argument/],
    ["execute_shell", { command: "ls", cwd: "/" }, /^outside_project/],
  ]) {
    const text = await client.call(name, args);
    assert.match(text, expected);
    assert.ok(!text.includes(world.top), text);
  }
  assert.equal(world.read("notes.txt"), "one\ntwo\none\n");
  assert.deepEqual(fs.readdirSync(world.project).sort(), ["bin", "notes.txt"]);
  assert.match(await client.call("file_edit", edit), /^Edited/);
});

test("files as people save them are read, searched and edited like clean ones", async (t) => {
  const text = "le café est très bon\nx=1\nfin";
  const forms = {
    "crlf é.txt": (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
    "cr.txt": (text) => Buffer.from(text.replaceAll("\n", "\r")),
    "bom.txt": (text) => Buffer.from(`\uFEFF${text}`),
    "utf16.txt": (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
    "latin.txt": (text) => Buffer.from(text, "latin1"),
  };
  const world = await World.create(t, { mode: "edit" });
  const client = await world.stdio();
  for (const [path, save] of Object.entries(forms)) {
    world.write({ [path]: save(text) });
    assert.match(await client.call("file_read", { path }), /\)\n1\tle café est très bon\n2\tx=1\n3\tfin$/);
    assert.match(await client.call("text_search", { query: "^le café.*bon$", regex: true, glob: path }), /^1 match/);
    await client.call("file_edit", { path, old_text: "bon\nx=1", new_text: "bon\nx=2\né $1" });
    assert.deepEqual(world.read(path, null), save(text.replace("x=1", "x=2\né $$1")));
    await client.call("file_write", { path, content: "déjà\nvu\n", overwrite: true });
    assert.deepEqual(world.read(path, null), save("déjà\nvu\n"));
  }
});

test("an edit keeps a file's permissions and the link to it", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { 755: "a", 600: "a", 444: "a" } });
  const client = await world.stdio();
  for (const mode of ["755", "600", "444"]) {
    fs.chmodSync(world.path(mode), mode);
    fs.symlinkSync(mode, world.path(`link${mode}`));
    await client.call("file_edit", { path: `link${mode}`, old_text: "a", new_text: "b" });
    assert.equal((fs.statSync(world.path(mode)).mode & 0o777).toString(8), mode);
    assert.equal(world.read(mode), mode === "444" ? "a" : "b");
  }
});

test("parallel edits to one file all apply", async (t) => {
  const lines = Array.from({ length: 30 }, (_, n) => `<${n}>`);
  const world = await World.create(t, { mode: "edit", files: { a: lines.join("\n") } });
  const client = await world.stdio();
  await Promise.all(lines.map((line) => client.call("file_edit", { path: "a", old_text: line, new_text: "done" })));
  assert.equal(world.read("a"), lines.map(() => "done").join("\n"));
});

test("secret files ask in any spelling, and stay out of search and of the data folder", async (t) => {
  const files = {
    ".env": "KEY=hunter2\n",
    "a/ID_RSA": "hunter2",
    ".env.example": "KEY=\n",
    "code.js": 'token = "abc"',
  };
  const world = await World.create(t, { mode: "edit", files });
  fs.symlinkSync(".env", world.path("AGENTS.md"));
  const client = await world.stdio();
  assert.match(await client.call("text_search", { query: "hunter2" }), /^No matches/);
  assert.doesNotMatch(await client.call("project_open"), /hunter2/);
  assert.match(await client.call("file_read", { paths: [".env.example", "code.js"] }), /KEY=\n.*token = "abc"/s);
  for (const path of [".env", "a/ID_RSA", "AGENTS.md"]) {
    const id = await client.ask("file_read", { path });
    await world.cli("approve", id);
    assert.match(await client.call("action_status", { id }), /hunter2/);
  }
  await world.cli("stop");
  assert.ok(!fs.readFileSync(`${world.data}/deskgate.db`).includes("KEY=hunter2"));
});

test("a failed edit tells nothing about a file that the client may not read", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { ".env": "KEY=hunter2\n", "../out": "KEY=hunter2\n" } });
  const client = await world.stdio();
  for (const path of [".env", world.path("../out"), world.path("../missing")]) {
    for (const old_text of ["KEY=hunter2", "KEY=hunter3"]) {
      const id = await client.ask("file_edit", { path, old_text, new_text: "x" });
      await world.cli("deny", id);
      assert.match(await client.call("action_status", { id }), /^denied/);
    }
  }
});

test("a path outside the project asks, and shows its real target", async (t) => {
  const world = await World.create(t, {
    mode: "edit",
    files: { "../lib/a": "alpha", "../lib/.env": "alpha", "..notes": "n" },
  });
  fs.symlinkSync("../lib", world.path("link"));
  const client = await world.stdio();
  assert.match(await client.call("file_read", { path: "..notes" }), /1\tn$/);
  assert.match(await client.call("text_search", { query: "alpha" }), /^No matches/);
  const id = await client.ask("file_read", { path: "link/a" });
  assert.equal((await world.card()).title, `Read ${world.path("../lib/a")}`);
  await world.cli("approve", id, "--always");
  assert.match(await client.call("action_status", { id }), /^link\/a .*alpha/s);
  assert.equal(
    await client.call("text_search", { query: "alpha", path: world.path("../lib") }),
    "1 match in 1 file\na\n1:alpha",
  );
  await client.ask("file_read", { path: "link/.env" });
  await client.ask("directory_list", { path: world.top });
  await client.ask("file_write", { path: "link/b", content: "" });
});

test("files that other programs run ask even in edit mode", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { "scripts/check": "" } });
  world.commit();
  const client = await world.stdio();
  assert.match(await client.call("file_write", { path: "tools/hooks/readme", content: "" }), /^Created/);
  world.git("config", "core.hooksPath", "tools/hooks");
  fs.symlinkSync("../../scripts/check", world.path("tools/hooks/pre-push"));
  for (const path of [
    ".git/hooks/pre-commit",
    ".VSCode/tasks.json",
    ".envrc",
    "tools/hooks/pre-commit",
    "scripts/check",
  ]) {
    await client.ask("file_write", { path, content: "x" });
  }
});

test("Deskgate's data is out of reach even inside a project in full mode", async (t) => {
  const world = await World.create(t, { mode: null, files: { a: "needle", "../data/note": "needle" } });
  await world.cli("project", "add", world.top, "--mode", "full");
  const client = await world.stdio();
  for (const path of ["data/note", `${world.data}/deskgate.db`]) {
    assert.match(await client.call("file_read", { path }), /^refused/);
    assert.match(await client.call("file_write", { path, content: "", overwrite: true }), /^refused/);
  }
  assert.match(await client.call("text_search", { query: "needle" }), /^1 match/);
});

test("opening a project starts no program that its repository names", async (t) => {
  const world = await World.create(t, { files: { a: "1", ".gitattributes": "* filter=x\n" } });
  world.commit();
  for (const key of ["core.fsmonitor", "filter.x.clean"]) world.git("config", key, "touch ../ran; false");
  world.write({ a: "2" });
  assert.match(await (await world.stdio()).call("project_open"), /1 changed: M a/);
  assert.ok(!world.exists("../ran"));
  world.git("status");
  assert.ok(world.exists("../ran"));
});

test("search and listing page through everything once, and honour ignore files", async (t) => {
  const names = Array.from({ length: 700 }, (_, n) => `d${n % 7}/f${n}.txt`);
  const files = Object.fromEntries(names.map((name) => [name, "hit\nmiss\nhit\n"]));
  const world = await World.create(t, { files: { ...files, ".gitignore": "out/\n", "out/x.txt": "hit\n" } });
  const client = await world.stdio();
  const pages = async (name, args) => {
    let text = "";
    for (let cursor; cursor !== null;) {
      const page = await client.call(name, { ...args, cursor });
      text += `${page}\n`;
      cursor = cursorIn(page);
    }
    return text;
  };
  assert.deepEqual((await pages("directory_list", { glob: "*.txt" })).match(/^d.*txt$/gm), names.toSorted());
  for (const context of [0, 1]) {
    assert.equal(
      (await pages("text_search", { query: "hit", max_results: 333, context })).match(/^\d:hit$/gm).length,
      1400,
    );
  }
  assert.match(await client.call("directory_list"), /^Ignored: out\/$/m);
  assert.match(await client.call("text_search", { query: "hit", path: "out" }), /^1 match/);
});

test("huge files and lines stay within the reply limit", async (t) => {
  const lines = "0123456789\n".repeat(6_500_000);
  const world = await World.create(t, {
    mode: "edit",
    files: { line: `${"x".repeat(20e6)}needle`, big: `${lines}end\n`, small: "s" },
  });
  const client = await world.stdio();
  assert.match(await client.call("text_search", { query: "needle", path: "line" }), /^1:…x{100}needle$/m);
  assert.match(
    await client.call("file_read", { paths: ["line", "big", "small"] }),
    /start_column=.*start_line=.*1\ts$/s,
  );
  assert.match(await client.call("file_read", { path: "big", start_line: 6_500_001 }), /\n6500001\tend$/);
  assert.match(await client.call("file_edit", { path: "big", old_text: "end", new_text: "" }), /^too_large/);
});

test("a project whose folder has gone says so", async (t) => {
  const world = await World.create(t, { files: { a: "a" } });
  const client = await world.stdio();
  fs.renameSync(world.project, `${world.top}/moved`);
  assert.match(await client.call("file_read", { path: "a" }), /^unavailable/);
  fs.renameSync(`${world.top}/moved`, world.project);
  assert.match(await client.call("file_read", { path: "a" }), /1\ta$/);
});

test("a page is small enough for the clients that cut long replies", async (t) => {
  const world = await World.create(t, {
    files: { short: "a\n".repeat(5000), long: `${"a".repeat(70)}\n`.repeat(900) },
  });
  const { call } = await world.stdio();
  assert.match(await call("file_read", { path: "short" }), /\n1900\ta\n\[more: start_line=1901\]$/);
  assert.ok((await call("file_read", { path: "long" })).length < 36_000);
});

test("a name works as it is listed, and a move into a folder needs the whole path", async (t) => {
  const world = await World.create(t, { mode: "edit", files: { "1.00\u202FPM.txt": "text" } });
  const { call } = await world.stdio();
  const from = (await call("directory_list")).match(/1\.00.*txt/)[0];
  assert.match(await call("file_move", { from, to: "new/" }), /^invalid_path: new names a folder/);
  assert.match(await call("file_move", { from, to: "new/a" }), /^Moved/);
  assert.match(await call("file_write", { path: "new/a/b", content: "" }), /a file where a folder/);
});
