// How often Deskgate's structural answers agree with a language server's. docs/code.md has the method.
//
//   node measure/accuracy.mjs python|typescript|javascript|rust FOLDER [ANSWERS.json]
//
// The server's answers are kept in the last file, if one is named. VERBOSE=1 prints each difference.

import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as rpc from "vscode-jsonrpc/node";
import { native, World } from "../support/world.mjs";

const SAMPLES = 200;
const bin = (name, folder = ".") => path.resolve(import.meta.dirname, "..", folder, "node_modules/.bin", name);
const SERVERS = {
  python: { ending: ".py", command: [bin("pyright-langserver"), "--stdio"] },
  typescript: {
    ending: ".ts",
    command: [bin("typescript-language-server", "apps"), "--stdio"],
    options: { tsserver: { useSyntaxServer: "never" } },
  },
  rust: { ending: ".rs", command: ["rust-analyzer"], options: { checkOnSave: false, cargo: { features: "all" } } },
};
SERVERS.javascript = { ...SERVERS.typescript, ending: ".js" };
const [language, folder, saved] = process.argv.slice(2);
const top = fs.realpathSync(folder);
const { ending, command, options } = SERVERS[language];

let seed = 20270104;
function random(below) {
  seed = (seed * 48271) % 2147483647;
  return seed % below;
}

async function connect() {
  const child = spawn(command[0], command.slice(1), { stdio: ["pipe", "pipe", "ignore"] });
  const server = rpc.createMessageConnection(child.stdout, child.stdin);
  server.onRequest((method, params) => (method === "workspace/configuration" ? params.items.map(() => options) : null));
  const loaded = new Promise((done) =>
    server.onNotification("experimental/serverStatus", (is) => is.quiescent && done()),
  );
  server.listen();
  const uri = pathToFileURL(top).href;
  await server.sendRequest("initialize", {
    processId: process.pid,
    rootUri: uri,
    workspaceFolders: [{ uri, name: "project" }],
    initializationOptions: options,
    capabilities: {
      textDocument: { documentSymbol: { hierarchicalDocumentSymbolSupport: true } },
      experimental: { serverStatusNotification: true },
    },
  });
  await server.sendNotification("initialized", {});
  if (language === "rust") await loaded;
  const ask = async (method, file, more) => {
    const textDocument = { uri: pathToFileURL(path.join(top, file)).href };
    // Only rust-analyzer answers about a file that is not open.
    if (language !== "rust") {
      const text = fs.readFileSync(path.join(top, file), "utf8");
      await server.sendNotification("textDocument/didOpen", {
        textDocument: { ...textDocument, languageId: language, version: 1, text },
      });
    }
    const reply = await server.sendRequest(`textDocument/${method}`, { textDocument, ...more }).catch(() => null);
    if (language !== "rust") await server.sendNotification("textDocument/didClose", { textDocument });
    return [reply ?? []].flat();
  };
  return { ask, stop: () => child.kill() };
}

/** Random names in the text that the server takes for uses of a project's symbol, and not of a local. */
async function sample() {
  const { ask, stop } = await connect();
  const files = fs.globSync(`**/*${ending}`, { cwd: top, exclude: ["**/node_modules", "target", "dist"] }).sort();
  const lines = files.flatMap((file) =>
    fs
      .readFileSync(path.join(top, file), "utf8")
      .split("\n")
      .map((text, line) => ({ file, text, line })),
  );
  const inside = (locations) =>
    locations
      .map(({ uri, range }) => ({ file: path.relative(top, fileURLToPath(uri)), ...range.start }))
      .filter(({ file }) => files.includes(file));
  const outlines = new Map();
  /** The symbol that is declared at a place, with its overloads. */
  const declared = async ({ file, line, character }) => {
    const FUNCTIONS = [6, 9, 12];
    const flatten = (symbols) =>
      symbols.flatMap((own) => [
        {
          ...own,
          twins: symbols.filter(({ name, kind }) => name === own.name && kind === own.kind && FUNCTIONS.includes(kind)),
        },
        ...(FUNCTIONS.includes(own.kind) ? [] : flatten(own.children ?? [])),
      ]);
    if (!outlines.has(file)) outlines.set(file, flatten(await ask("documentSymbol", file)));
    const isThere = ({ selectionRange: { start } }) => start.line === line && start.character === character;
    return outlines.get(file).find((own) => isThere(own) && !own.name.startsWith("impl"));
  };
  const texts = Map.groupBy(lines, ({ file }) => file);
  const isCode = ({ file, line, character }) => {
    const before = texts.get(file)[line].text.slice(0, character);
    return !/^\s*\*\s|\/\/|\/\*|# /.test(before) && before.split('"').length % 2 === 1;
  };
  const samples = [];
  while (samples.length < SAMPLES) {
    const { file, text, line } = lines[random(lines.length)];
    const words = [...text.matchAll(/[A-Za-z_]\w*/g)];
    if (words.length === 0) continue;
    const { 0: name, index: character } = words[random(words.length)];
    const position = { line, character };
    if (!isCode({ file, ...position }) || (await declared({ file, ...position }))) continue;
    const definitions = inside(await ask("definition", file, { position }));
    const symbol = definitions[0] && (await declared(definitions[0]));
    if (symbol?.name !== name) continue;
    definitions.push(...symbol.twins.map((twin) => ({ file: definitions[0].file, ...twin.selectionRange.start })));
    const references = [{ file, ...position }];
    for (const place of inside(await ask("references", file, { position, context: { includeDeclaration: false } }))) {
      const isSelf = /^(Self|this)\b/.test(texts.get(place.file)[place.line].text.slice(place.character));
      const isOverload = /\bfunction $/.test(texts.get(place.file)[place.line].text.slice(0, place.character));
      if (!isSelf && !isOverload && isCode(place) && !(await declared(place))) references.push(place);
    }
    const keys = (places) => [...new Set(places.map((place) => `${place.file}:${place.line + 1}`))];
    samples.push({
      name,
      at: { path: file, line: line + 1, column: character + 1 },
      definitions: keys(definitions),
      references: keys(references),
    });
  }
  stop();
  return samples;
}

async function referencesOf(client, at) {
  const found = new Map();
  for (let cursor, file; ;) {
    const text = await client.call("code_references", { ...at, max_results: 1000, cursor });
    for (const line of text.split("\n").slice(1)) {
      const [, number, mark] = line.match(/^ +(\d+)([:?]) /) ?? [];
      if (number) found.set(`${file}:${number}`, mark);
      else if (!line.startsWith(" ")) file = line;
    }
    cursor = text.match(/cursor="(\d+)"/)?.[1];
    if (!cursor) return found;
  }
}

const samples = saved && fs.existsSync(saved) ? JSON.parse(fs.readFileSync(saved)) : await sample();
if (saved) fs.writeFileSync(saved, JSON.stringify(samples));
const world = new World(native, {});
await world.cli("project", "add", top, "--mode", "read-only");
const client = await world.stdio();
await world.cli("inspect");
const scores = { definition: [], recall: [], precision: [], "recall without ?": [], "precision without ?": [] };
for (const { name, at, definitions, references } of samples) {
  const say = (...words) => process.env.VERBOSE && console.log(`${name} ${at.path}:${at.line}:${at.column}`, ...words);
  const [first] = (await client.call("code_definition", at)).split("\n");
  scores.definition.push(definitions.includes(first.match(/ at (.+?:\d+)/)?.[1]));
  if (!scores.definition.at(-1)) say("DEFINITION", definitions[0], "<>", first.slice(0, 110));
  const found = await referencesOf(client, at);
  const all = [...found.keys()];
  for (const [suffix, keys] of [
    ["", all],
    [" without ?", all.filter((key) => found.get(key) === ":")],
  ]) {
    const right = keys.filter((key) => references.includes(key)).length;
    if (references.length > 0) scores[`recall${suffix}`].push(right / references.length);
    if (references.length > 0 && keys.length > 0) scores[`precision${suffix}`].push(right / keys.length);
  }
  const [missed, extra] = [references.filter((key) => !found.has(key)), all.filter((key) => !references.includes(key))];
  if (missed.length > references.length / 10) say("MISSED", missed.length, "of", references.length, missed[0]);
  if (extra.length > all.length / 4) say("EXTRA", extra.length, "of", all.length, extra[0], found.get(extra[0]));
}
const percent = (values) => ((100 * values.reduce((sum, value) => sum + value, 0)) / values.length).toFixed(1);
console.log(
  Object.entries(scores)
    .map(([name, values]) => `${name} ${percent(values)}%`)
    .join(", "),
);
await world.close();
