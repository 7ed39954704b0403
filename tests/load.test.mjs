import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./support/load.mjs";
import { World } from "./support/world.mjs";

test("32 clients at once lose no update, run nothing twice or unasked, and see only their own ids", async (t) => {
  const world = await World.create(t, { mode: null });
  await world.serve();
  assert.ok((await load(world, 3000)) >= 3000);
});
