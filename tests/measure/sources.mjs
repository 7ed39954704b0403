// How often frontend_source names the line that made an element. docs/frontend.md has the method.
//
//   node measure/sources.mjs FOLDER ROUTE…
//
// FOLDER is a React app under Vite with its packages installed. A copy of it is changed, and not itself.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import ts from "../apps/node_modules/typescript/lib/typescript.js";
import { idIn, native, World } from "../support/world.mjs";

const [folder, ...routes] = process.argv.slice(2);
const world = new World(native, {});
execFileSync("cp", ["-a", `${folder}/.`, world.project]);

// Each tag gets its own place as its last attribute, which a library passes on to its element.
for (const file of fs.globSync("src/**/*.{jsx,tsx}", { cwd: world.project })) {
  let text = world.read(file);
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true, ts.ScriptKind.TSX);
  const tags = [];
  const visit = (node) => {
    if (ts.isJsxOpeningLikeElement(node) && !/Fragment$/.test(node.tagName.getText())) tags.push(node);
    ts.forEachChild(node, visit);
  };
  visit(source);
  for (const tag of tags.sort((a, b) => b.attributes.end - a.attributes.end)) {
    const line = source.getLineAndCharacterOfPosition(tag.getStart()).line + 1;
    text = `${text.slice(0, tag.attributes.end)} data-at="${file}:${line}"${text.slice(tag.attributes.end)}`;
  }
  world.write({ [file]: text });
}

const listener = http.createServer().listen(0, "127.0.0.1");
await once(listener, "listening");
const origin = `http://localhost:${listener.address().port}`;
/** Runs in the page on a key, and sends a point on one element for each place. */
function report(origin) {
  const points = {};
  for (let y = 2; y < innerHeight; y += 6) {
    for (let x = 2; x < innerWidth; x += 6) points[document.elementFromPoint(x, y)?.dataset.at ?? ""] ??= { x, y };
  }
  fetch(origin, { method: "POST", mode: "no-cors", body: JSON.stringify(points) });
}
world.write({
  "index.html": `${world.read("index.html")}<script>addEventListener("keyup", () => (${report})("${origin}"))</script>`,
});

await world.cli("project", "add", world.project, "--mode", "full");
const client = await world.stdio();
const first = await client.call("frontend_session_start", {
  origins: [origin],
  viewport: { width: 1400, height: 1500 },
});
const call = (tool, more) => client.call(`frontend_${tool}`, { id: idIn(first, "web"), ...more });
const results = new Map();
for (const value of routes) {
  await call("act", { action: "navigate", value });
  await new Promise((done) => setTimeout(done, 3000));
  const [[request, response]] = await Promise.all([
    once(listener, "request"),
    call("act", { action: "press", value: "Escape" }),
  ]);
  for (const [place, point] of Object.entries(await json(request))) {
    if (!place || results.has(place)) continue;
    const reply = await call("source", point);
    results.set(place, reply.split("\n")[0].endsWith(` at ${place}`));
    if (!results.get(place) && process.env.VERBOSE) console.log(place, "<>", reply);
  }
  response.end();
}
console.log(`${[...results.values()].filter(Boolean).length} of ${results.size} places`);
listener.close().closeAllConnections();
await world.close();
