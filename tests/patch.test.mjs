import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { request, toolCall } from "./support/raw.mjs";
import { envelope, seeded, tree, update } from "./support/trees.mjs";
import { World } from "./support/world.mjs";

test("git's own diff of adds, edits, deletes, moves and modes gives git's tree", async (t) => {
  const long = "a line that is long enough to be recognised\n".repeat(9);
  const files = {
    "old/é a.txt": long,
    "run.sh": "x\n",
    gone: "g\n",
    crlf: "a\r\nb\r\n",
    kind: "file\n",
    "other/kind/in": "i\n",
  };
  const world = await World.create(t, { mode: "edit", files });
  world.commit();
  const before = tree(world.project);
  for (const name of ["old", "gone", "kind", "other/kind"]) fs.rmSync(world.path(name), { recursive: true });
  world.write({
    "new/deep/b.txt": `${long}more`,
    crlf: "a\r\nc\r\n",
    empty: "",
    "kind/in": "folder now\n",
    "other/kind": "file now\n",
    big: "x".repeat(200_000),
  });
  fs.chmodSync(world.path("run.sh"), 0o755);
  const after = tree(world.project);
  world.commit();
  const patch = world.git("diff", "HEAD~", "HEAD");
  world.git("reset", "-q", "--hard", "HEAD~");

  const client = await world.stdio();
  assert.match(await client.call("file_patch", { patch, dry_run: true }), /^The patch applies.*R old\/é a.txt → new/s);
  assert.deepEqual(tree(world.project), before);
  assert.match(await client.call("file_patch", { patch }), /^Patched/);
  assert.deepEqual(tree(world.project), after);
  await client.call("changes_undo");
  assert.deepEqual(tree(world.project), before);
});

test("a patch is one card, applies in a subfolder of a repository, and fails as a whole", async (t) => {
  const world = await World.create(t, {
    mode: null,
    files: { "sub/f.txt": "one\n", "sub/g.txt": "two\n", "f.txt": "one\n" },
  });
  world.commit();
  await world.cli("project", "add", world.path("sub"));
  const client = await world.stdio();
  const before = tree(world.project);
  const good = [
    update("f.txt", "one", "1"),
    "*** Add File: n/new\n+n\n",
    "*** Update File: g.txt\n*** Move to: h.txt\n",
  ];
  for (const [args, expected] of [
    [{ patch: envelope(...good, update("h.txt", "missing", "x")) }, /^no_match/],
    [{ patch: envelope(...good, "*** Add File: ../out\n+x\n") }, /^outside_project/],
    [{ patch: envelope("*** Add File: f.txt\n+x\n") }, /^exists/],
    [{ patch: envelope(...good), base_hashes: { "f.txt": "0".repeat(64) } }, /^stale/],
    [{ patch: envelope(...good), base_hashes: { "g.txt": null } }, /^stale/],
  ]) {
    assert.match(await client.call("file_patch", args), expected);
  }
  const stale = await client.ask("file_patch", { patch: envelope(...good) });
  assert.equal((await world.card()).previews.length, 4);
  world.write({ "sub/f.txt": "changed\n" });
  await world.cli("approve", stale);
  assert.match(await client.call("action_status", { id: stale }), /^stale/);
  world.write({ "sub/f.txt": "one\n" });
  assert.deepEqual(tree(world.project), before);

  await world.cli("approve", await client.ask("file_patch", { patch: envelope(...good) }));
  assert.deepEqual(
    ["sub/f.txt", "sub/n/new", "sub/h.txt", "f.txt"].map((name) => world.read(name)),
    ["1\n", "n\n", "two\n", "one\n"],
  );
});

test("files, links and folders move and go, and guarded ones ask", async (t) => {
  const world = await World.create(t, {
    mode: "edit",
    files: { "a/b/c": "c", "keep/.env": "KEY=1", target: "t", "../out/x": "x" },
  });
  fs.symlinkSync("../out", world.path("link"));
  const client = await world.stdio();
  const before = tree(world.project);
  for (const [name, args, expected] of [
    ["file_move", { from: "a", to: "target" }, /^exists/],
    ["file_move", { from: "a", to: "a/b/d" }, /^invalid_path/],
    ["file_delete", { path: "a" }, /^invalid_argument.*recursive/],
    ["file_delete", { path: ".", recursive: true }, /^invalid_path/],
    ["file_delete", { path: "target", expected_sha256: "0".repeat(64) }, /^stale/],
  ]) {
    assert.match(await client.call(name, args), expected);
  }
  const envelope = (part) => client.call("file_patch", { patch: `*** Begin Patch\n*** ${part}\n*** End Patch\n` });
  fs.symlinkSync("target", world.path("alias"));
  assert.match(await envelope("Delete File: alias"), /^invalid_path: alias is a link/);
  assert.match(await envelope("Update File: alias\n*** Move to: b\n@@\n-t\n+u"), /^invalid_path: alias is a link/);
  assert.match(await envelope("Update File: alias\n@@\n-t\n+u"), /M alias/);
  assert.equal(world.read("target"), "u");
  world.write({ target: "t" });
  fs.rmSync(world.path("alias"));
  await client.ask("file_move", { from: "keep/.env", to: "plain" });
  await client.ask("file_move", { from: "target", to: ".vscode/tasks.json" });
  await client.ask("file_delete", { path: "keep", recursive: true });
  const id = (await client.call("file_move", { from: "a", to: "x/y" })).match(/chk_\w+/)[0];
  assert.deepEqual([world.read("x/y/b/c"), world.exists("a")], ["c", false]);
  await client.call("file_delete", { path: "link" });
  await client.call("file_delete", { path: "x", recursive: true });
  assert.deepEqual([fs.readdirSync(world.project).sort(), world.read("../out/x")], [["keep", "target"], "x"]);
  await client.call("changes_undo", { id, and_later: true });
  assert.deepEqual(tree(world.project), before);
});

test("500 kills in the middle of patches leave each tree wholly before or wholly after", async (t) => {
  const world = await World.create(t, { mode: "edit" });
  const { url, token } = await world.cli("client", "add", "web");
  const names = Array.from({ length: 6 }, (_, n) => `d${n % 2}/f${n}`);
  const lay = (version) => {
    for (const name of fs.readdirSync(world.project)) fs.rmSync(world.path(name), { recursive: true });
    world.write({ ...Object.fromEntries(names.map((name) => [name, `v${version}\n`])), [`only${version}/f`]: "x\n" });
    return tree(world.project).join();
  };
  const random = seeded(7);
  const outcomes = { before: 0, after: 0, midway: 0 };
  for (let round = 0; round < 500; round++) {
    const [after, before] = [lay(round + 1), lay(round)];
    const move = `*** Delete File: only${round}/f\n*** Add File: only${round + 1}/f\n+x\n`;
    const patch = envelope(...names.map((name) => update(name, `v${round}`, `v${round + 1}`)), move);
    const server = world.spawn(["serve"]);
    await new Promise((resolve) => server.stdout.once("data", resolve));
    // The patch's first step is its record in the journal.
    fs.mkdirSync(`${world.data}/journal`, { recursive: true });
    const begun = new Promise((resolve) => {
      const watcher = fs.watch(`${world.data}/journal`, () => resolve(watcher.close()));
    });
    const sent = request(url, {
      body: toolCall("file_patch", { patch }),
      headers: { Authorization: `Bearer ${token}` },
    }).catch(() => {});
    await begun;
    await sleep(random(12));
    server.kill("SIGKILL");
    await Promise.all([server.exited, sent]);
    if (![before, after].includes(tree(world.project).join())) outcomes.midway++;
    await world.cli("status");
    const found = tree(world.project).join();
    assert.ok(found === before || found === after, `round ${round}: ${found}`);
    outcomes[found === before ? "before" : "after"]++;
  }
  t.diagnostic(JSON.stringify(outcomes));
  assert.ok(outcomes.midway > 0, "no kill landed inside a patch");
});

test("many hunks in one long section apply", async (t) => {
  const lines = Array.from({ length: 100_000 }, (_, number) => `    ${number},\n`);
  const world = await World.create(t, { mode: "edit", files: { "data.txt": `DATA = [\n${lines.join("")}` } });
  world.commit();
  const wanted = `DATA = [\n${lines.map((line, number) => (number % 200 ? line : "    0.5,\n")).join("")}`;
  world.write({ "data.txt": wanted });
  const patch = world.git("diff");
  world.git("checkout", ".");
  assert.match(await (await world.stdio()).call("file_patch", { patch }), /M data.txt \+500 -500/);
  assert.equal(world.read("data.txt"), wanted);
});

test("a move or a deletion says when its folder stays for a file that came later", async (t) => {
  const world = await World.create(t, { files: { "a/x": "x", "b/x": "x", "c/x": "x" } });
  const client = await world.stdio();
  const finish = async (tool, args, late) => {
    const id = await client.ask(tool, args);
    const { title } = await world.card();
    world.write(late);
    await world.cli("approve", id);
    return `${title}: ${await client.call("action_status", { id })}`;
  };
  assert.match(await finish("file_move", { from: "a", to: "z" }, { "a/late": "" }), /Moved.*\n\[a stays/);
  const remove = (path, late) => finish("file_delete", { path, recursive: true }, late);
  assert.match(await remove("b", { "b/late": "" }), /^Delete b: Deleted.*\n\[b stays/);
  assert.doesNotMatch(await remove("c", {}), /stays/);
});
