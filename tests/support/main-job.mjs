// The main job: a client finds a bug, mends it and runs the tests, and the owner decides.

import assert from "node:assert/strict";

export const files = {
  "AGENTS.md": "Run the tests before you finish.\n",
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node --test" } }),
  "src/cart.js": "export function total(items) {\n  return items.reduce((sum, item) => sum - item.price, 0);\n}\n",
  "test/cart.test.js": `import assert from "node:assert";
import { total } from "../src/cart.js";
assert.equal(total([{ price: 2 }, { price: 3 }]), 5);
console.log("cart is right");
`,
};

/** An owner at the CLI. */
export function byCli(world) {
  const shown = async (words) => {
    const { id } = await world.card();
    assert.ok((await world.run("approvals")).stdout.includes(words));
    return id;
  };
  return {
    allow: async (words) => world.cli("approve", await shown(words)),
    deny: async (words, reason) => world.cli("deny", await shown(words), "--reason", reason),
  };
}

export async function mainJob(world, client, owner, command = "node test/cart.test.js") {
  const overview = await client.call("project_open");
  for (const part of [/JavaScript 2/, /Git: main at \w{8} Start; clean/, /Checks: npm test/, /Run the tests before/]) {
    assert.match(overview, part);
  }
  assert.match(await client.call("text_search", { query: "function total" }), /^src\/cart.js\n1:export function/m);
  const read = await client.call("file_read", { path: "src/cart.js" });
  assert.match(read, /^2\t {2}return items/m);

  const edit = { path: "src/cart.js", old_text: "sum - item", expected_sha256: read.match(/sha256 (\w+)/)[1] };
  const denied = client.call("file_edit", { ...edit, new_text: "sum * item", purpose: "A first try" });
  await owner.deny("+  return items.reduce((sum, item) => sum * item.price, 0);", "Prices add up");
  assert.equal(await denied, "denied: The owner said no: Prices add up");
  assert.equal(world.read("src/cart.js"), files["src/cart.js"]);

  const allowed = client.call("file_edit", { ...edit, new_text: "sum + item", purpose: "The total subtracts" });
  await owner.allow("+  return items.reduce((sum, item) => sum + item.price, 0);");
  assert.match(await allowed, /^Edited src\/cart.js/);
  assert.equal(world.read("src/cart.js"), files["src/cart.js"].replace("sum -", "sum +"));

  const id = await client.ask("execute_shell", { command });
  await owner.allow(command);
  assert.match(await client.call("action_status", { id }), /^exit 0 .*\ncart is right$/);
}
