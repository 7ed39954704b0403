import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { idIn, until, World } from "./support/world.mjs";

const files = {
  "a.py": "def one():\n    return 2\n",
  "b c.txt": "needle\n",
  "d.txt": "needle too\n",
  ".env": "needle=1",
};
const step = (tool, args, more) => ({ tool, arguments: args, ...more });
const fix = step("file_edit", { path: "a.py", old_text: "2", new_text: "1" });
const sh = (command, more) => step("execute_shell", { command }, more);

async function start(t, mode, args) {
  const world = await World.create(t, { files, mode });
  world.commit();
  const client = await world.stdio(args);
  return { world, client, apply: (steps, more) => client.call("plan_apply", { steps, ...more }) };
}

test("reads run together, feed each other, share the budget and end in a receipt", async (t) => {
  const { world, client } = await start(t, "read-only");
  world.write({ "long.txt": "a line of some length\n".repeat(9000) });
  const steps = [
    step("text_search", { query: "needle" }, { id: "find" }),
    step("file_read", { paths: { files_of: "find" } }),
    step("file_read", { path: "missing" }, { id: "bad" }),
    step("project_open", {}, { after: ["bad"] }),
    ...[1, 2].map((start_line) => step("file_read", { path: "long.txt", start_line, max_lines: 5000 })),
  ];
  const reply = await client.call("plan_run", { steps });
  assert.match(
    reply,
    /^4 of 6 .*## 2 file_read\nb c.txt.*needle too.*## bad file_read\nnot_found.*## 4 project_open was skipped(.*\[cut: call){2}/s,
  );
  const receipt = reply.match(/\[receipt (\w{64})\]$/)[1];
  world.write({ "../reply": reply, "../forged": reply.replace("needle", "noodle") });
  assert.match(
    (await world.cli("receipt", receipt, "--reply", world.path("../reply"))).message,
    /^Valid, for local in app/,
  );
  assert.match((await world.run("receipt", receipt, "--reply", world.path("../forged"))).stderr, /^conflict/);
  assert.match((await world.run("receipt", "0".repeat(64))).stderr, /^not_found/);
});

test("an edit, its test and the review are one card and one checkpoint", async (t) => {
  const { world, client } = await start(t, "ask");
  const steps = [
    fix,
    sh("python3 -B -c 'import a; assert a.one() == 1' && echo made > e.txt"),
    step("show_changes", {}),
  ];
  const id = await client.ask("plan_apply", { steps });
  assert.deepEqual(
    (await world.card()).previews.map(({ kind }) => kind),
    ["diff", "command"],
  );
  await world.cli("approve", id);
  const reply = await client.call("action_status", { id });
  assert.match(reply, /^3 of 3 .*exit 0.*covers the plan; this step created 1 file.*\+ {4}return 1/s);
  assert.deepEqual(
    (await world.cli("history")).map((own) => [own.id, own.files]),
    [[idIn(reply, "chk"), 2]],
  );
  await world.cli("undo", "--all");
  assert.deepEqual([world.read("a.py"), world.exists("e.txt")], [files["a.py"], false]);
});

test("a failed check skips the rest and can take the edits back", async (t) => {
  const { world, apply } = await start(t, "project");
  const steps = [fix, sh("false"), sh("touch late")];
  const reply = await apply(steps, { rollback: true });
  assert.match(reply, /^1 of 3 .*edits were taken back.*\n## 1 file_edit was taken back\n## 2 .*exit 1.*was skipped/s);
  assert.deepEqual([world.read("a.py"), world.exists("late"), await world.cli("history")], [files["a.py"], false, []]);
  assert.match(await apply(steps), /^1 of 3 steps succeeded, and their edits stay\n## 1 file_edit\nEdited/);
  assert.match(world.read("a.py"), /return 1/);
  const plans = (await world.cli("activity")).filter((entry) => entry.event === "plan_apply");
  assert.deepEqual(plans.map((entry) => entry.outcome).sort(), ["failed", "rolled back"]);
  assert.equal(plans[0].summary, "file_edit a.py, execute_shell false, execute_shell touch late");
  await apply([step("file_delete", { path: "d.txt" }), sh("touch left; false")], { rollback: true });
  assert.equal((await world.cli("history"))[0].summary, "rolled back, but for: touch left; false");
  const meet = (own, other) => sh(`touch /tmp/${own}; until test -e /tmp/${other}; do sleep 0.01; done`, { after: [] });
  assert.match(await apply([meet("x", "y"), meet("y", "x")]), /^2 of 2 /);
});

test("a plan gets past nothing that a lone call could not", async (t) => {
  const { world, client, apply } = await start(t, "edit");
  const write = step("file_write", { path: "new.txt", content: "a" });
  const refused = async (steps, pattern, by = client, tool = "plan_apply") => {
    assert.match(await by.call(tool, { steps, wait_seconds: 0 }), pattern);
    assert.equal(world.exists("new.txt"), false);
  };
  await refused([write, sh("true")], /^pending/);
  await refused([write, step("file_read", { path: ".env" })], /^pending/);
  await refused([write, step("file_edit", { path: ".env", old_text: "absent", new_text: "" })], /^pending/);
  await refused([write], /^invalid_argument: .*plan_apply/, client, "plan_run");
  await refused([write], /^refused: .*`write` scope/, await world.stdio(["--read-only"]));
  await refused([write, step("code_reindex", {})], /^refused: .*not among/);
  await refused([write, step("plan_apply", { steps: [] })], /^invalid_argument/);
  await refused([write, step("file_write", { path: "x", content: "", project: "other" })], /^invalid_argument/);
  await refused([write, step("file_delete", { path: { files_of: "1" } })], /^invalid_argument/);
  await refused([{ ...write, after: ["2"] }, step("project_open", {}, { after: ["1"] })], /^invalid_argument/);
  await refused([write, fix, fix], /^no_match: Step 3/);
  await refused([write, fix, step("file_delete", { path: "a.py" })], /^conflict: Steps 2 and 3/);
  await refused(Array(65).fill(step("project_open", {})), /^invalid_argument/);
  fs.symlinkSync(".env", world.path("link"));
  const listed = [step("directory_list", { glob: "link" }), step("file_read", { paths: { files_of: "1" } })];
  assert.doesNotMatch(await client.call("plan_run", { steps: listed }), /needle/);
  await world.cli("project", "set", "app", "--mode", "handoff");
  await refused([write], /^refused: .*handoff mode/);

  await world.cli("project", "set", "app", "--mode", "project");
  const id = idIn(await apply([sh("until test -e go; do sleep 0.01; done"), write], { wait_seconds: 0 }));
  await until(async () => (await world.cli("jobs")).some(({ running }) => running));
  await world.cli("project", "set", "app", "--mode", "ask");
  world.write({ go: "" });
  assert.match(await client.call("action_status", { id }), /## 2 file_write\nrefused: It needs the owner's approval/);
  await world.cli("project", "set", "app", "--mode", "edit");
  assert.match(await apply([write]), /^1 of 1 /);
});

test("the standard tools are listed in 34 kB", async (t) => {
  const { client } = await start(t, "ask");
  const bytes = Buffer.byteLength(JSON.stringify((await client.listTools()).tools));
  assert.ok(bytes <= 34_000, `${bytes} bytes`);
});

test("a plan's card names the unsandboxed step, and a plan that went stale does not start", async (t) => {
  const { world, client, apply } = await start(t, "ask");
  const other = step("file_edit", { path: "d.txt", old_text: "too", new_text: "also" });
  const id = idIn(
    await apply([fix, other, sh("true"), step("execute_shell", { command: "true", unconfined: true })], {
      wait_seconds: 0,
    }),
  );
  assert.match(
    (await world.run("approvals")).stdout,
    /step 3, sandboxed.*step 4, not sandboxed.*Step 4: It is not sandboxed/s,
  );
  world.write({ "d.txt": "mine" });
  await world.cli("approve", id);
  assert.match(await client.call("action_status", { id }), /^stale: d.txt/);
  assert.equal(world.read("a.py"), files["a.py"]);
});

test("a plan is not taken back by halves, and its faults are found before it starts", async (t) => {
  const { world, apply } = await start(t, "project");
  world.write({ "old/x": "" });
  const inside = [
    step("file_write", { path: "old/y", content: "" }),
    step("file_delete", { path: "old", recursive: true }),
  ];
  assert.match(await apply(inside), /^conflict/);
  assert.match(await apply([fix, step("file_read", { paths: { files_of: "1" }, bogus: 1 })]), /nothing ran.*bogus/);
  const steps = [fix, step("file_write", { path: "new", content: "" }), sh("echo >> a.py; false")];
  assert.match(await apply(steps, { rollback: true }), /\[The plan's edits could not be taken back/);
  assert.deepEqual([world.read("a.py").includes("1"), world.exists("new")], [true, true]);
});

test("a cancelled plan stops its command and skips the rest", async (t) => {
  const world = await World.create(t, { mode: "full" });
  const { call } = await world.stdio();
  const run = (command) => ({ tool: "execute_shell", arguments: { command } });
  const steps = [run("touch begun; sleep 300"), run("touch later")];
  const id = idIn(await call("plan_apply", { steps, wait_seconds: 0 }));
  await until(() => world.exists("begun"));
  assert.match(await call("shell_cancel", { id }), /^0 of 2 steps succeeded.*cancelled.*was skipped/s);
  assert.ok(!world.exists("later"));
});

const chain = [
  fix,
  step("file_write", { path: "new/n.txt", content: "first\n" }),
  step("file_edit", { path: "./a.py", old_text: "return 1", new_text: "return 3" }, { after: [] }),
  step("file_patch", { patch: "--- a/new/n.txt\n+++ b/new/n.txt\n@@\n-first\n+second\n" }),
];

test("steps change one file in turn, as their card shows, and are undone as one", async (t) => {
  const { world, client } = await start(t, "ask");
  fs.chmodSync(world.path("a.py"), 0o750);
  const id = await client.ask("plan_apply", { steps: chain });
  const changed = ({ hunks }) => hunks.match(/^[-+].*/gm).join();
  assert.deepEqual((await world.card()).previews.map(changed), [
    "-    return 2,+    return 1",
    "+first",
    "-    return 1,+    return 3",
    "-first,+second",
  ]);
  await world.cli("approve", id);
  assert.match(await client.call("action_status", { id }), /^4 of 4 /);
  assert.deepEqual([world.read("a.py"), world.read("new/n.txt")], ["def one():\n    return 3\n", "second\n"]);
  assert.equal(fs.statSync(world.path("a.py")).mode & 0o777, 0o750);
  await world.cli("undo");
  assert.deepEqual([world.read("a.py"), world.exists("new")], [files["a.py"], false]);
});

test("steps on one file are rolled back together, and never overwrite a command between them", async (t) => {
  const { world, apply } = await start(t, "project");
  assert.match(await apply([...chain, sh("false")], { rollback: true }), /edits were taken back/);
  assert.deepEqual([world.read("a.py"), world.exists("new")], [files["a.py"], false]);
  const again = step("file_edit", { path: "a.py", old_text: "1", new_text: "3" });
  assert.match(await apply([fix, sh("echo '# mine' >> a.py"), again]), /## 3 file_edit\nstale/);
  assert.equal(world.read("a.py"), "def one():\n    return 1\n# mine\n");
});

test("steps on one file keep its permissions right, share a hash, and can cancel out", async (t) => {
  const { world, client, apply } = await start(t, "project");
  const mode = (path) => fs.statSync(world.path(path)).mode & 0o777;
  const edit = (path, old_text, new_text, more) => step("file_edit", { path, old_text, new_text, ...more });
  await apply([step("file_write", { path: "c", content: "1" }), sh("chmod 600 c"), edit("c", "1", "2")]);
  assert.deepEqual([world.read("c"), mode("c")], ["2", 0o600]);

  const patch = "diff --git a/c b/c\nold mode 100644\nnew mode 100755\n";
  const executable = [step("file_patch", { patch }), edit("c", "2", "3")];
  await apply([...executable, sh("false")], { rollback: true });
  assert.deepEqual([world.read("c"), mode("c")], ["2", 0o600]);
  await apply(executable);
  assert.equal(mode("c"), 0o700);
  await world.cli("undo");
  assert.deepEqual([world.read("c"), mode("c")], ["2", 0o600]);

  const known = { expected_sha256: (await client.call("file_read", { path: "c" })).match(/sha256 (\w+)/)[1] };
  const thereAndBack = [edit("c", "2", "4", known), edit("c", "4", "2", known), sh("false")];
  assert.match(await apply(thereAndBack, { rollback: true }), /^2 of 3 .*edits were taken back/s);
  assert.match(await apply([edit("c", "2", "4"), edit("c", "4", "5", { expected_sha256: "0".repeat(64) })]), /^stale/);
});

test("files_of takes the files that a step found, and says when it left some", async (t) => {
  const { world, client } = await start(t, "read-only");
  world.write({ "sub/d.txt": "inner\n", b: "unrelated\n" });
  const read = (source, name = "paths") =>
    client.call("plan_run", { steps: [source, step("file_read", { [name]: { files_of: "1" } })] });
  assert.match(await read(step("directory_list", { path: "sub" })), /file_read\nsub\/d.txt .*\n1\tinner/);
  fs.rmSync(world.path("a.py"));
  assert.match(await read(step("show_changes", {}), "path"), /^2 of 2 .*file_read\n.*\nb \(/s);
  const search = step("text_search", { query: "needle" });
  assert.doesNotMatch(await read(search), /unrelated|Only the first/);
  assert.match(await read(search, "path"), /file_read\n\[Only the first 1 .*\nb c.txt/);
});

test("a review counts only if its plan gave all of it", async (t) => {
  const { world, client } = await start(t, "edit");
  const review = step("show_changes", { since: "review" });
  await client.call("show_changes");
  await until(async () => /last review/.test(await client.call("show_changes", review.arguments)));
  world.write({ long: "a line of some length\n".repeat(900) });
  const read = step("file_read", { path: "long" });
  const reply = await client.call("plan_run", { steps: [review, read, read] });
  assert.match(reply, /show_changes\n[^#]*\+a line of some length\n\[cut: call it by itself/);
  assert.match(await client.call("plan_run", { steps: [review] }), /long \(added/);
  assert.match(await client.call("show_changes", review.arguments), /: none$/);
});

test("files_of takes a step's number too", async (t) => {
  const { call } = await (await World.create(t, { files: { "a.txt": "needle\nthread\n" } })).stdio();
  const steps = [
    { tool: "text_search", arguments: { query: "needle" } },
    { tool: "file_read", arguments: { path: { files_of: 1 } } },
  ];
  assert.match(await call("plan_run", { steps }), /^2 of 2 .*thread/s);
});

test("a plan's last step shows the edits that stay after a failure", async (t) => {
  const world = await World.create(t, { files: { "src/deep/a": "old\n" }, mode: "project" });
  const { call } = await world.stdio();
  assert.match(await call("project_open"), /src\/ 1: deep\/a/);
  const steps = [
    { tool: "file_edit", arguments: { path: "src/deep/a", old_text: "old", new_text: "new" } },
    { tool: "execute_shell", arguments: { command: "false" } },
    { tool: "directory_list" },
    { tool: "show_changes" },
  ];
  const reply = await call("plan_apply", { steps });
  assert.match(reply, /^2 of 4 .*directory_list was skipped\n## 4 show_changes\n.*\+new/s);
});
