import assert from "node:assert/strict";
import { test } from "node:test";
import { request, rpc } from "./support/raw.mjs";
import { World } from "./support/world.mjs";

const capabilities = { elicitation: { form: {} } };
const append = { command: "echo x >> count" };

for (const [transport, modern] of [
  ["stdio", false],
  ["stdio", true],
  ["http", true],
]) {
  test(`action_review decides once over ${transport} in the ${modern ? "new" : "old"} era`, async (t) => {
    const world = await World.create(t, { files: { ".env": "KEY=1" } });
    await world.serve();
    const options = { modern, capabilities };
    const client = await (transport === "http" ? world.http("local", [], options) : world.stdio([], options));
    await world.cli("client", "set", "local", "--tools", "full");
    const [asked, answers] = [
      [],
      [
        { action: "cancel" },
        { action: "accept", content: { allow: true } },
        { action: "accept", content: { allow: false, reason: "Once is enough" } },
      ],
    ];
    client.setRequestHandler("elicitation/create", ({ params }) => {
      asked.push(params.message);
      return answers.shift();
    });
    const review = (id) => client.call("action_review", { id });

    const id = await client.ask("execute_shell", append);
    assert.match(await review(id), /^refused/);
    await world.cli("client", "set", "local", "--relay", "true");
    assert.match(
      await review(await client.ask("file_edit", { path: ".env", old_text: "KEY", new_text: "K" })),
      /^refused/,
    );
    assert.deepEqual(asked, []);
    if (transport === "stdio") await world.cli("stop");
    assert.match(await review(id), /^pending/);
    assert.match(await review(id), /^exit 0/);
    assert.match(asked[0], /│ echo x >> count/);
    assert.match(await review(await client.ask("execute_shell", append)), /^denied.*Once is enough/);
    assert.deepEqual([world.read("count"), await world.cli("grants")], ["x\n", []]);
  });
}

test("an answer needs its question's ticket, and a form needs a client that has one", async (t) => {
  const world = await World.create(t);
  await world.serve();
  const { url, token } = await world.cli("client", "add", "web", "--tools", "full");
  await world.cli("client", "set", "web", "--relay", "true");
  const call = async (name, params, clientCapabilities = capabilities) => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": clientCapabilities,
    };
    const headers = {
      Authorization: `Bearer ${token}`,
      "MCP-Protocol-Version": "2026-07-28",
      "Mcp-Method": "tools/call",
      "Mcp-Name": name,
    };
    return (await request(url, { headers, body: rpc("tools/call", { name, _meta, ...params }) })).json.result;
  };
  await call("execute_shell", { arguments: { ...append, wait_seconds: 0 } });
  const { id } = await world.card();
  const question = { arguments: { id } };
  assert.match((await call("action_review", question, {})).content[0].text, /^unavailable/);
  const inputResponses = { decision: { action: "accept", content: { allow: true } } };
  const answer = async (requestState) =>
    (await call("action_review", { ...question, requestState, inputResponses })).content[0].text;
  assert.match(await answer(`${id}._forged`), /^conflict/);
  const { requestState } = await call("action_review", question);
  assert.match(await answer(requestState), /^exit 0/);
  assert.match(await answer(requestState), /^conflict/);
  assert.equal(world.read("count"), "x\n");
});

test("edits during the first baseline stay their own, and a later command can be undone", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 1500 }, (_, n) => [`f/${n}`, `${n}\n`]));
  const world = await World.create(t, { files, mode: "full" });
  world.commit();
  const { call } = await world.stdio();
  await call("show_changes");
  for (const path of ["f/0", "f/999"]) await call("file_write", { path, content: "edited\n", overwrite: true });
  assert.match(await call("execute_shell", { command: "rm f/0 f/5 f/999" }), /changed 3 files/);
  await world.cli("undo", "--all");
  assert.deepEqual(
    ["f/0", "f/5", "f/999"].map((path) => world.read(path)),
    ["edited\n", "5\n", "edited\n"],
  );
  assert.equal((await world.cli("history")).length, 4);
});
