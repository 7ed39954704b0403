import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { envelope, tree, update } from "../support/trees.mjs";
import { until, World } from "../support/world.mjs";

for (const disk of ["project", "data"]) {
  test(`with the ${disk} disk filling up, a patch happens wholly or not at all`, async (t) => {
    const world = await World.create(t, { mode: null });
    fs.mkdirSync(world[disk], { recursive: true });
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", world[disk]]);
    world.cleanups.push(() => execFileSync("umount", ["--lazy", world[disk]]));
    const names = ["a", "b", "c", "d"];
    world.write(Object.fromEntries(names.map((name) => [name, `old\n${`${name}\n`.repeat(4000)}`])));
    await world.cli("project", "add", world.project, "--mode", "edit");
    const client = await world.stdio();
    await client.call("file_write", { path: "first", content: "" });
    const filler = `${world[disk]}/.git`;
    assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(17 << 20)), /ENOSPC/);

    const before = tree(world.project);
    const patch = envelope(...names.map((name) => update(name, "old", "new")), "*** Add File: new/f\n+x\n");
    let failures = 0;
    for (; ; failures++) {
      const reply = await client.call("file_patch", { patch });
      if (reply.startsWith("Patched")) break;
      assert.match(reply, /^io: .*full/);
      assert.ok(failures < 80);
      assert.deepEqual(tree(world.project), before);
      fs.truncateSync(filler, fs.statSync(filler).size - 4096 * (failures + 1));
    }
    assert.ok(failures > 1 && names.every((name) => world.read(name).startsWith("new")) && world.exists("new/f"));
    fs.rmSync(filler);
    await client.call("changes_undo");
    assert.deepEqual(tree(world.project), before);
  });
}

test("a plan that fills the data disk still says what it did", async (t) => {
  const world = await World.create(t, { mode: null, files: { a: "old\n" } });
  fs.mkdirSync(world.data, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", world.data]);
  world.cleanups.push(() => execFileSync("umount", ["--lazy", world.data]));
  await world.cli("project", "add", world.project, "--mode", "full");
  const steps = [
    { tool: "file_edit", arguments: { path: "a", old_text: "old", new_text: "new" } },
    { tool: "execute_shell", arguments: { command: `cat /dev/zero > '${world.data}/filler' 2> /dev/null` } },
  ];
  const reply = await (await world.stdio()).call("plan_apply", { steps, rollback: true });
  fs.rmSync(`${world.data}/filler`);
  assert.match(reply, /^1 of 2 .*could not be taken back.*full.*own checkpoint.*Edited a/s);
  assert.equal(world.read("a"), "new\n");
  await world.cli("undo");
  assert.equal(world.read("a"), "old\n");
});

test("a full disk does not keep the owner from pausing, nor the sandbox off for good", async (t) => {
  const world = await World.create(t, { mode: null });
  fs.mkdirSync(world.data, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", world.data]);
  world.cleanups.push(() => execFileSync("umount", ["--lazy", world.data]));
  await world.cli("project", "add", world.project, "--mode", "full");
  const { call } = await world.stdio();
  await call("execute_shell", { command: "sleep 300", wait_seconds: 0 });
  await until(async () => (await world.cli("jobs"))[0]?.running);
  assert.throws(() => fs.writeFileSync(`${world.data}/filler`, Buffer.alloc(17 << 20)), /ENOSPC/);
  assert.match((await world.run("doctor")).stdout, /fault .*cannot be written/);
  assert.match((await world.run("pause")).stderr, /paused only until Deskgate stops.*full/);
  assert.match(await call("project_list"), /^refused: .*paused/);
  await until(async () => !(await world.cli("jobs"))[0]?.running);
  await world.cli("resume");
  assert.match(await call("project_list"), /full mode/);
  fs.rmSync(`${world.data}/filler`);
  await until(async () => /bubblewrap and seccomp/.test((await world.run("doctor")).stdout));
});
