import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { Window } from "./support/window.mjs";
import { idIn, until, World } from "./support/world.mjs";

const files = {
  "cart.py": "def cart_total():\n    return 1\n",
  "till.py": "from cart import cart_total\ncart_total()\n",
  "other.py": `# ${"filler ".repeat(900)}\n`,
  ".env": "KEY=hunter2",
};

test("a plan goes to a real agent when the owner says so, and its result comes back", async (t) => {
  const world = await World.create(t, { files, mode: "handoff" });
  world.write({
    "../bin/codex":
      '#!/bin/sh\ngrep -q "Step one" && echo "x = 1" >> cart.py && echo KEY=new > .env && echo "Did it" > .ai-bridge/agent-status.md',
  });
  fs.chmodSync(world.path("../bin/codex"), 0o755);
  world.env.PATH = `${world.path("../bin")}:${world.env.PATH}`;
  const window = await Window.open(world);
  const client = await world.stdio();
  assert.match(
    await client.call("handoff_write", { plan: "Step one: $(touch pwned)", decisions: "Use tabs" }),
    /^Saved/,
  );
  await client.call("handoff_write", { decisions: "And more" });
  assert.equal(world.read(".ai-bridge/decisions.md"), "Use tabs\n\nAnd more\n");
  assert.match(await client.call("project_open"), /The current plan is waiting.*\nStep one/);
  assert.match((await world.run("handoff", "run", "codex")).stderr, /pass --yes/);
  const waiting = client.call("handoff_status", { wait: true });
  assert.equal((await world.run("handoff", "run", "codex", "--yes")).code, 0);
  const status = await waiting;
  assert.match(status, /^The plan is completed.*Did it.*--- a\/cart.py.*\+x = 1/s);
  assert.deepEqual([status.includes("KEY"), world.exists("pwned")], [false, false]);

  const stubborn = "grep -q 'still fails' && touch done; echo tried";
  assert.equal(
    (await world.run("handoff", "loop", stubborn, "--check", "test -e done", "--yes")).stdout,
    "tried\ntried\n",
  );
  const ticks = 'echo "- [x] done" >> .ai-bridge/current-plan.md; echo more >> notes';
  await world.run("handoff", "loop", ticks, "--check", "echo red; false", "--yes");
  assert.match(await client.call("handoff_status"), /^The plan is failed.*\nred\n.*(\+more.*){3}/s);
  const watch = world.spawn(["handoff", "watch", "echo seen; exit 3", "--yes"]);
  await client.call("handoff_write", { plan: "Step two" });
  assert.match(await client.call("handoff_status", { wait: true }), /^The plan is failed.*wrote no report.*seen/s);
  watch.kill();

  await client.call("handoff_write", { plan: "Step one, again" });
  await window.click("Projects");
  await window.sees("Step one, again");
  await window.act('//summary[starts-with(., "Context")]', "click");
  await window.click("Prepare");
  await window.picture("handoff");
  await window.click("Copy");
  await window.click("Give to Codex");
  await window.click("Start it, with all of my access");
  await until(async () => (await world.cli("handoff")).state === "completed");
});

test("a loop runs until its check passes, and ends when the agent fails or is stopped", async (t) => {
  const world = await World.create(t, { files, mode: "handoff", env: { OPENAI_API_KEY: "a", GITHUB_TOKEN: "b" } });
  world.commit();
  const { call } = await world.stdio();
  await call("handoff_write", { questions: "Which one?" });
  assert.match(await call("handoff_status"), /^There is no plan.*Which one/s);
  const loop = (agent, check) => ["handoff", "loop", agent, "--check", check, "--yes"];
  const status = () => call("handoff_status", { wait: true });
  const again = () => call("handoff_write", { plan: "Do it" });
  await again();
  assert.match(await call("handoff_status", { wait: true, wait_seconds: 0 }), /^The plan is waiting/);

  world.spawn(loop("mv till.py new.py; echo >> rounds", "sleep 0.3; [ $(wc -l < rounds) = 2 ]"));
  assert.match(await status(), /^The plan is completed/);
  world.git("apply", "--reverse", ".ai-bridge/implementation-diff.patch");
  assert.deepEqual(["till.py", "new.py", "rounds"].map(world.exists), [true, false, false]);

  await again();
  assert.match(await call("handoff_status"), /^The plan is waiting/);
  assert.equal((await world.run(...loop("echo Logged out; exit 3", "true"))).code, 1);
  assert.match(await status(), /^The plan is failed\. .* ended with exit 3.*\nLogged out/s);

  const keys = 'echo "[$OPENAI_API_KEY$GITHUB_TOKEN]"';
  assert.equal((await world.run(...loop(keys, keys))).stdout, "[a]\n[]\n");

  await again();
  const interrupted = world.spawn(loop("echo Working; echo >> rounds; sleep 600", "false"));
  await until(() => interrupted.output.includes("Working"));
  interrupted.kill("SIGINT");
  assert.match(await status(), /^The plan is failed\. The owner stopped it/);
  assert.equal(world.read("rounds"), "\n");

  await call("handoff_write", { plan: "Another" });
  const cut = world.spawn(loop("echo Working; sleep 600", "true"));
  await until(() => cut.output.includes("Working"));
  await world.crash();
  await until(() => cut.output.includes("Deskgate stopped while the agent ran"));
  assert.doesNotMatch(await (await world.stdio()).call("handoff_status"), /agent-status|\.patch/);
});

test("a bundle fits its budget without secrets, and an answer comes back through review", async (t) => {
  const world = await World.create(t, { files });
  world.commit();
  const { stdout } = await world.run("context", "mend", "cart_total", "--tokens", "1000", "--path", ".env");
  assert.deepEqual(stdout.match(/^## \S+/gm).slice(0, 2), ["## cart.py", "## till.py"]);
  assert.ok(stdout.length <= 4001 && !stdout.includes("hunter2"), stdout);
  world.write({
    "../answer.md":
      "Try:\n```diff\n--- a/cart.py\n+++ b/cart.py\n@@ -2 +2 @@\n-    return 1\n+    return 2\n```\nDone.\n",
    "../plan.md": "1. Think",
  });
  for (const name of ["answer.md", "plan.md"]) {
    await world.cli("approve", idIn((await world.run("handoff", "apply", world.path(`../${name}`))).stdout));
  }
  assert.deepEqual(
    [world.read("cart.py").includes("return 2"), (await world.cli("handoff")).plan],
    [true, "1. Think\n"],
  );
  world.write({ "a.rb": "retry_limit = 3", "b.rb": "other = 3" });
  world.commit();
  assert.match((await world.run("context", "retry_limit")).stdout, /^(?!.*## b.rb).*## a.rb/s);
  world.write({ "cart.py": files["cart.py"].replace("1", "2 + 0") });
  await world.cli("project", "set", "app", "--mode", "handoff");
  assert.match(
    await (await world.stdio()).call("context_export", { query: "cart_total" }),
    /^Wrote .ai-bridge\/pro-context.md.*cart.py, till.py/,
  );
  assert.match(world.read(".ai-bridge/pro-context.md"), /## Changes.*\+ {4}return 2/s);
});

test("the owner's skills and transcripts are offered only once they are turned on", async (t) => {
  const skill = (about) => `---\nname: a\ndescription: ${about}\n---\n`;
  const world = await World.create(t, { files: { "skills/ship/SKILL.md": skill("Ship it"), "web/AGENTS.md": "a" } });
  const session = (id, cwd) =>
    [
      { id, cwd, timestamp: "2026-01-01" },
      { role: "user", content: [{ text: `Hello ${id}` }] },
      { role: "user", content: [{ text: "<environment_context>a</environment_context>" }] },
      { role: "user", content: [{ text: `<Button> fails in ${cwd} with API_KEY=hunter2\nWhy?` }] },
      { type: "function_call_output", output: "hunter2" },
    ]
      .map((payload) => JSON.stringify({ payload }))
      .join("\n");
  world.write({
    "../home/.claude/skills/mine/SKILL.md": skill("Private"),
    "../home/.codex/sessions/2026/a.jsonl": session("here", world.project),
    "../home/.codex/sessions/2026/b.jsonl": session("there", `${world.project}2`),
  });
  const { call } = await world.stdio(["--tools", "full"]);
  assert.match(await call("project_open"), /ship\/SKILL.md: Ship it\nInstructions .*: web\/AGENTS.md$/);
  assert.match(await call("agent_history"), /^refused: /);
  for (const name of ["share_skills", "share_agent_history"]) await world.cli("settings", "set", name, "true");
  assert.match(await call("project_open"), /~\/.claude\/skills\/mine\/SKILL.md: Private/);
  assert.equal(await call("agent_history"), "here 2026-01-01 [user] Hello here");
  assert.equal(
    await call("agent_history", { session: "here" }),
    "[user] Hello here\n\n[user] <Button> fails in . with API_KEY=***\nWhy?",
  );
  assert.match(await call("agent_history", { session: "there" }), /^not_found: /);
});

test("the local model reads each byte once, and its faults are told", async (t) => {
  const long = Array.from({ length: 900 }, (_, line) => `Zeile ${line} über\n`).join("");
  const world = await World.create(t, { files: { "a.md": long, "b.md": long, ".env": "hunter2" } });
  const asked = [];
  let answer = (response) => response.end(JSON.stringify({ choices: [{ message: { content: "A note" } }] }));
  const model = http.createServer(async (request, response) => {
    if (request.url === "/v1/models") return response.end('{"data": [{"id": "tiny"}]}');
    asked.push({ ...(await json(request)), login: request.headers.authorization });
    answer(response);
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  t.after(() => model.close().closeAllConnections());
  const { port } = model.address();
  const { call } = await world.stdio(["--tools", "full"]);
  assert.match(await call("local_complete", { prompt: "a" }), /^unavailable: No local model/);
  for (const url of [`http://localhost:${port}`, `http://me:pw@127.0.0.1:${port}`, "http://example.invalid"]) {
    assert.match((await world.run("settings", "set", "model_url", url)).stderr, /^invalid_argument/);
  }
  await world.cli("settings", "set", "model_url", `http://127.0.0.1:${port}/v1`);
  assert.match((await world.run("doctor")).stdout, /The local model tiny answers/);

  const summary = await call("local_summarize", { glob: "*", type: "headline", length: "long" });
  assert.match(summary, /^Written by the local model tiny.*## a.md .*in 3 parts.*## b.md .*\[receipt /s);
  assert.equal(
    asked
      .slice(0, -1)
      .map(({ messages }) => messages[1].content)
      .join(""),
    long,
  );
  assert.match(asked.at(-1).messages[0].content, /at most 22 words/);
  assert.ok(asked.every(({ login }) => !login));
  assert.match(await call("local_summarize", { path: ".env" }), /^refused: /);

  const faults = [
    (response) => response.writeHead(302, { location: "/v1/elsewhere" }).end(),
    (response) => response.writeHead(500).end('{"error": {"message": "Out of memory"}}'),
    (response) => response.end("x".repeat(300_000)),
    (response) => response.end("{}"),
    (response) => response.destroy(),
  ];
  for (const [index, fault] of faults.entries()) {
    answer = fault;
    assert.match(await call("local_complete", { prompt: "a" }), /^unavailable: The local model/);
    assert.equal(asked.length, 5 + index);
  }
  answer = (response) => {
    const hasRoom = asked.at(-1).max_tokens > 4096;
    const content = hasRoom ? "<think>Hm</think>\nFour" : "<think>Hm";
    response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: hasRoom ? "stop" : "length" }] }));
  };
  assert.match(await call("local_complete", { prompt: "2 + 2" }), /not checked:\nFour\n/);
  answer = (response) => response.writeHead(404).end('{"error": "No such model"}');
  await world.cli("settings", "set", "model_name", "tinny");
  assert.match((await world.run("doctor")).stdout, /No such model/);
  await world.cli("settings", "set", "model_name", "tiny");
  let held;
  answer = (response) => (held = response);
  const running = await call("local_summarize", { text: "Slow", wait_seconds: 0.2 });
  assert.match(running, /^running: act_\w+, file 1 of 1/);
  (await until(() => held)).end(JSON.stringify({ choices: [{ message: { content: "At last" } }] }));
  assert.match(await call("action_status", { id: idIn(running) }), /At last/);
});

test("cards are offered on request, and show replies as text", async (t) => {
  const world = await World.create(t, { files, mode: "project" });
  world.commit();
  const client = await world.stdio();
  const cardOf = async () =>
    (await client.listTools()).tools.find(({ name }) => name === "show_changes")._meta?.ui.resourceUri;
  assert.equal(await cardOf(), undefined);
  await world.cli("settings", "set", "tool_cards", "true");
  const { contents } = await client.readResource({ uri: await cardOf() });
  world.write({ "cart.py": "<img src=x onerror=alert(1)>\n" });
  const replies = [
    await client.call("project_open"),
    await client.call("show_changes"),
    await client.call("execute_shell", { command: "echo 2 passed; exit 1" }),
    await client.call("execute_shell", { command: "true", unconfined: true, wait_seconds: 0 }),
  ];
  // A host as the MCP Apps specification has it. It prints what each card comes to show.
  const host = `<meta charset="utf-8"><body><script type="module">
for (const text of await (await fetch("/replies")).json()) {
  const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src: "/card", width: 600 }));
  const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    if (data.method === "ui/initialize") send({ id: data.id, result: { hostContext: { theme: "light" } } });
    if (data.method === "ui/notifications/initialized") send({ method: "ui/notifications/tool-result", params: { content: [{ text }] } });
    if (data.method !== "ui/notifications/size-changed") return;
    frame.height = data.params.height;
    const { images, body } = frame.contentDocument;
    document.body.appendChild(document.createElement("p")).append(body.querySelector("#kind").textContent + ", " + images.length + " images");
  });
}</script>`;
  const pages = { "/": host, "/card": contents[0].text, "/replies": JSON.stringify(replies) };
  const site = http.createServer((request, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end(pages[request.url]),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  await world.cli("project", "set", "app", "--dev-url", `http://localhost:${site.address().port}`);
  const id = idIn(await client.call("frontend_session_start"), "web");
  const { content } = await until(async () => {
    const snapshot = await client.callTool({ name: "frontend_snapshot", arguments: { id } });
    return (
      ["Project", "Changes", "Failed", "Waits for you"].every((kind) =>
        snapshot.content[0].text.includes(`${kind}, 0 images`),
      ) && snapshot
    );
  });
  if (process.env.SCREENSHOTS) fs.writeFileSync(`${process.env.SCREENSHOTS}/cards.jpg`, content[1].data, "base64");
});

test("a bundle has each named file, or its reply says why not", async (t) => {
  const files = { a: "a\n", b: "b\n", c: "c\n", long: "line\n".repeat(9000), binary: "\0" };
  const client = await (await World.create(t, { files, mode: "edit" })).stdio();
  assert.match(
    await client.call("context_export", { paths: Object.keys(files), max_tokens: 2000 }),
    /: a, b, c, long \(its start\)\n\[Left out, .*: binary\]$/,
  );
  assert.match(await client.call("context_export", { paths: ["long", "a", "b"], max_tokens: 13_000 }), /: long, a, b/);
});

test("of many decisions, the status has the newest", async (t) => {
  const world = await World.create(t, { mode: "handoff" });
  const client = await world.stdio();
  await client.call("handoff_write", { plan: "Go" });
  world.write({ ".ai-bridge/decisions.md": `oldest\n${"another\n".repeat(2000)}newest\n` });
  assert.match(await client.call("handoff_status"), /\[earlier: file_read\]\n….*\nnewest/s);
});
