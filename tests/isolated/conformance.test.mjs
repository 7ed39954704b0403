// The official conformance suite. It can send no header, so it comes in by a secret address.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { codeOn, nextOn, Public } from "../support/oauth.mjs";
import { freePort } from "../support/window.mjs";
import { until, World } from "../support/world.mjs";

const suite = [
  process.execPath,
  path.resolve(import.meta.dirname, "../node_modules/@modelcontextprotocol/conformance/dist/index.js"),
];

/** The scenarios that cannot apply, each with the reason. All others are run. */
const excluded = [
  [
    /^(tools-call-|json-schema-|elicitation-|input-required-|http-custom-header-)/,
    "calls a test_* tool of the suite's reference server",
  ],
  [/^resources-(read|templates|subscribe|unsubscribe)/, "reads a test:// resource of the suite's reference server"],
  [/^(prompts-|completion-|logging-)/, "Deskgate offers no prompts, completion or logging"],
  [/^(tasks-|sep-2640-)/, "an extension that Deskgate does not offer"],
  [/^server-(session-lifecycle|sse-polling) /, "Deskgate has no sessions and no streams to resume"],
  [/^server-sse-multiple-streams 2025/, "in the old era it needs a session"],
];

/** Single checks that cannot apply, in scenarios that otherwise do. */
const excludedChecks = [
  [/^sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400)$/, "calls test_missing_capability"],
  [/^sep-2549-prompts-/, "Deskgate offers no prompts"],
];

async function start(t) {
  const world = await World.create(t);
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  await world.cli("settings", "set", "tunnel_port", `${port}`);
  await world.serve("--tunnel", "external", "--public-url", origin);
  return new Public(world, `127.0.0.1:${port}`, origin);
}

/** The checks that a run of the suite has saved. */
async function checksOf(run, folder) {
  await once(run, "close");
  const files = fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith("checks.json"));
  return files.flatMap((name) => JSON.parse(fs.readFileSync(path.join(folder, name))));
}

test("the server scenarios that apply pass in both eras", async (t) => {
  const { world } = await start(t);
  const { url } = await world.cli("client", "add", "suite", "--secret-url");
  const list = world.spawn(["list"], suite);
  await once(list, "close");
  const scenarios = [...list.output.split("Client scenarios")[0].matchAll(/- (\S+) \[(.*)\]/g)];
  let runs = 0;
  for (const [, name, versions] of scenarios) {
    for (const version of versions.split(",").filter((version) => version >= "2025-11-25")) {
      if (excluded.some(([pattern]) => pattern.test(`${name} ${version}`))) continue;
      await t.test(`${name} ${version}`, async () => {
        const folder = `${world.top}/results-${runs++}`;
        const run = world.spawn(
          ["server", "--url", url, "--scenario", name, "--spec-version", version, "-o", folder],
          suite,
        );
        const checks = (await checksOf(run, folder)).filter(
          ({ id }) => !excludedChecks.some(([pattern]) => pattern.test(id)),
        );
        const failed = checks.filter(({ status }) => status === "FAILURE");
        assert.deepEqual(
          failed.map(({ id, errorMessage }) => `${id}: ${errorMessage}`),
          [],
        );
        assert.ok(
          checks.some(({ status }) => status === "SUCCESS"),
          run.output,
        );
      });
    }
  }
  assert.ok(runs >= 9);
});

test("the authorization scenarios pass", async (t) => {
  const site = await start(t);
  const { world, origin } = site;
  const [port, folder] = [await freePort(), `${world.top}/results`];
  const { client_id } = await site.register({ redirect_uris: [`http://127.0.0.1:${port}/callback`] });
  const flags = [
    "--url",
    origin,
    "--client-id",
    client_id,
    "--resource",
    `${origin}/mcp`,
    "-p",
    `${port}`,
    "-o",
    folder,
  ];
  const run = world.spawn(["authorization", ...flags], suite);
  const checks = checksOf(run, folder);
  const [address] = await until(() => run.output.match(/^http.*\/authorize\?.*(?=\n)/m));
  const page = await (await fetch(address)).text();
  await world.cli("approve", codeOn(page));
  await fetch(origin + nextOn(page));
  assert.ok((await checks).length >= 2);
  assert.deepEqual(
    (await checks).filter(({ status }) => status !== "SUCCESS"),
    [],
  );
});
