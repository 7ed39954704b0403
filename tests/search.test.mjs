import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { seeded } from "./support/trees.mjs";
import { World } from "./support/world.mjs";

test("search gives ripgrep's lines, straight after any change", async (t) => {
  const random = seeded(11);
  const word = () => `${["alpha", "Beta", "gamma", "délta"][random(4)]}_${random(60)}x`;
  const name = () => `d${random(5)}/f${random(40)}`;
  const text = () => `${word()} ${word()}\n${word()}\n`;
  const world = await World.create(t, {
    files: Object.fromEntries(Array.from({ length: 300 }, () => [name(), text()])),
  });
  world.write({ linked: text() });
  fs.linkSync(world.path("linked"), world.path("../linked"));
  world.git("init", "-q");
  const client = await world.stdio();
  const changes = [
    () => world.write({ [name()]: text() }),
    () => world.write(Object.fromEntries(Array.from({ length: 80 }, () => [name(), text()]))),
    () => fs.rmSync(world.path(name()), { force: true }),
    () => spawnSync("mv", ["-T", name(), name()], { cwd: world.project }),
    () => spawnSync("mv", ["-T", `d${random(5)}`, `d${random(7)}`], { cwd: world.project }),
    () => world.write({ ".gitignore": `d${random(5)}\n` }),
    () => {
      world.commit();
      world.git(
        "checkout",
        "-q",
        "-B",
        `branch${random(3)}`,
        world
          .git("rev-list", "HEAD")
          .split("\n")
          .at(-2 - random(2)) ?? "HEAD",
      );
    },
    () => world.write({ "../linked": text().repeat(2) + word() }),
  ];
  let found = 0;
  for (let round = 0; round < 300; round++) {
    changes[random(changes.length)]();
    const query = [word(), word().toLowerCase(), `${word()}|${word()}`, `\\w+a_${random(60)}x$`][random(4)];
    const reply = await client.call("text_search", { query, regex: true, max_results: 1000 });
    const ripgrep = spawnSync("rg", ["-Sn", "--heading", "--sort=path", "-e", query], {
      cwd: world.project,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
    });
    const expected = ripgrep.stdout.split("\n").filter(Boolean);
    assert.deepEqual(reply.split("\n").slice(1), expected, query);
    found += expected.length;
  }
  assert.ok(found > 1000);
});
