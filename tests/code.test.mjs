import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { idIn, processesWith, until, World } from "./support/world.mjs";

const SHOP = {
  "pyproject.toml": "[tool.pytest]\n",
  "shop/__init__.py": "",
  "shop/cart.py": `class Base:
    def total(self):
        return 0


class Cart(Base):
    def total(self):
        """The sum to pay."""
        return tax(2)


def tax(amount):
    return amount  # tax
`,
  "shop/till.py": "from shop.cart import Cart\n\n\ndef pay(cart: Cart):\n    return cart.total()\n",
  "tests/test_till.py": "from shop.till import pay\n\n\ndef test_pay():\n    pay(None)\n",
  "tool.rb": "def polish\nend\npolish\n",
};
const withServers = { PATH: `${path.resolve("node_modules/.bin")}:${process.env.PATH}` };

async function start(t, options) {
  const world = await World.create(t, { files: SHOP, mode: "edit", ...options });
  const client = await world.stdio(["--tools", "full"]);
  /** Asks until a language server has loaded and answers. */
  const exactly = (tool, args) => until(async () => /^.*\[exact.*$/s.exec(await client.call(tool, args))?.[0]);
  return { world, client, call: client.call, exactly };
}

test("each code tool answers by structure", async (t) => {
  const { world, call } = await start(t, { env: withServers });
  const label = "[structural; pyright needs the owner to turn on language servers for this project]";
  assert.equal(
    await call("code_definition", { path: "shop/till.py", line: 5, column: 18 }),
    `method Cart.total at shop/cart.py:7-9\ndef total(self)\n  The sum to pay.\n${label}`,
  );
  assert.match(
    await call("code_definition", { symbol: "Base.total", implementations: true }),
    /Implementations:\n {2}method Cart.total/,
  );
  assert.match(await call("code_definition", { symbol: "total" }), /Also called so/);
  assert.equal(
    await call("code_references", { symbol: "cart.tax" }),
    `1 reference to function tax at shop/cart.py:12-13\nshop/cart.py\n Cart.total\n  9: return tax(2)\n${label}`,
  );
  const first = await call("code_references", { symbol: "Cart", max_results: 1 });
  assert.match(
    await call("code_references", { symbol: "Cart", cursor: first.match(/cursor="(.+)"/)[1] }),
    /^Next 1 .*\n.*\n pay\n {2}4:/,
  );
  assert.match(
    await call("code_context", { symbol: "pay" }),
    /4\tdef pay.*Uses:.*class Cart.*def total.*Tests:.*test_pay/s,
  );
  assert.match(await call("code_symbols", { query: "crt" }), /^1 symbol\nshop\/cart.py:6-9: class Cart\(Base\)/);
  assert.match(
    await call("code_symbols", { path: "shop/cart.py" }),
    /\n6-9 class Cart\(Base\)\n 7-9 def total\(self\)\n/,
  );
  assert.match(
    await call("code_hierarchy", { symbol: "tax", depth: 3 }),
    /\n {2}method Cart.total.*\n {4}function pay.*\n {6}function test_pay/,
  );
  assert.match(
    await call("code_hierarchy", { symbol: "Cart", kind: "types", direction: "outgoing" }),
    /\n {2}class Base/,
  );
  assert.match(
    await call("code_hierarchy", { path: "shop/cart.py", kind: "imports" }),
    /\n {2}shop\/till.py\n {4}tests\/test_till.py/,
  );
  assert.match(
    await call("code_impact", { symbol: "Cart.total" }),
    /Dependents: shop\/till.py\n.*\nVerify: python3 -m pytest tests\/test_till.py/,
  );
  assert.match(await call("code_overview"), /Python: 4 files.*Project types: Python.*\n {2}shop \(3\)/s);
  assert.match(await call("code_definition", { symbol: "polish" }), /tool.rb:1: def polish\n\[textual/);
  assert.match(await call("code_references", { symbol: "polish" }), /^2 lines/);
  assert.match(await call("code_definition", { symbol: "Car" }), /^not_found: .*Similar names: Cart/s);
  assert.match(await call("code_definition", { path: "shop/till.py", line: 99 }), /^invalid_argument: /);
  assert.match(await call("code_rename", { symbol: "tax", new_name: "duty" }), /^unavailable: Nothing was renamed/);
  assert.match(await call("code_reindex"), /^Index: /);
  assert.deepEqual((await world.cli("inspect")).languages, [
    { name: "Python", files: 4, indexed: 4, left_out: 0, symbols: 6 },
  ]);
});

test("answers follow the disk, however a file is saved, and outlive damage", async (t) => {
  const { world, call } = await start(t);
  const where = async (symbol) => (await call("code_definition", { symbol })).match(/ at ([^\n]+)|^not_found/)[0];
  await world.cli("inspect");
  const source = "# é\r\ndef fresh(): pass\r\n";
  for (const bytes of [
    source,
    `\ufeff${source}`,
    Buffer.from(`\ufeff${source}`, "utf16le"),
    Buffer.from(source, "latin1"),
  ]) {
    world.write({ "né w.py": bytes });
    assert.equal(await where("fresh"), " at né w.py:2");
    world.write({ "né w.py": "" });
    assert.equal(await where("fresh"), "not_found");
  }
  fs.renameSync(world.path("shop"), world.path("store"));
  assert.equal(await where("pay"), " at store/till.py:4-5");
  world.commit();
  world.write({ ".gitignore": "till.py\n", ".ssh/keys.py": "def unlock(): pass\n", "keys.py": "def lock(): pass\n" });
  assert.deepEqual([await where("unlock"), await where("lock")], ["not_found", " at keys.py:1"]);
  assert.match(await call("code_symbols", { path: ".ssh/keys.py" }), /^not_found/);

  await world.run("stop");
  const stored = fs.globSync(path.join(world.data, "index/*/*"));
  assert.ok(stored.length > 1);
  for (const file of stored) fs.writeFileSync(file, fs.readFileSync(file).reverse());
  assert.match(await (await world.stdio()).call("code_references", { symbol: "tax" }), /^1 reference/);
});

test("an edit tells of its syntax error, and show_changes of what it touches", async (t) => {
  const { world, call } = await start(t);
  world.commit();
  const edit = (old_text, new_text) => call("file_edit", { path: "shop/till.py", old_text, new_text });
  assert.match(await edit("Cart):", "Cart, tip:"), /\n\[New at shop\/till.py:\d: syntax error/);
  assert.match(await call("code_diagnostics"), /^\d syntax errors? in 2 checked files\nshop\/till.py:\d: syntax error/);
  assert.doesNotMatch(await edit("tip:", "tip):"), /syntax/);
  world.write({
    "shop/cart.py": SHOP["shop/cart.py"].split("\n\ndef tax")[0],
    "shop/auth.py": "",
    "pyproject.toml": "[tool.pytest]\n#\n",
  });
  const analysis = `Changed symbols: tax (removed), pay (signature)
Dependents: none found
Tests: tests/test_till.py
Risk, removed but still used: tax at shop/cart.py:9
Risk, public API: tax removed, pay changed
Risk, authentication: shop/auth.py
Risk, build files: pyproject.toml
Verify: python3 -m pytest tests/test_till.py
[structural]`;
  assert.equal((await call("show_changes")).split("\n\n").at(-1), analysis);
  assert.equal((await world.cli("review")).message, `Changes since the last commit: 4 files\n${analysis}`);
  fs.rmSync(world.path("shop/cart.py"));
  assert.match(
    await call("show_changes", { path: "shop/cart.py" }),
    /Dependents: shop\/till.py\n.*still used: Cart at shop\/till.py:1/s,
  );
});

test("a Python package is found below the top, past its namesake there", async (t) => {
  const files = {
    "tests/__init__.py": "",
    "libs/cart/tests/__init__.py": "",
    "libs/cart/tests/util.py": "def fill(): pass\n",
    "app/run.py": "from tests.util import fill\nfill()\n",
    "other.py": "def fill(): pass\n",
  };
  const { call } = await start(t, { files });
  assert.match(await call("code_references", { symbol: "fill", path: "libs" }), /^2 references/);
});

test("a language server waits for the opt-in, and is then exact and current", async (t) => {
  const { world, call, exactly } = await start(t, { env: withServers });
  const at = { path: "shop/till.py", line: 5, column: 18 };
  assert.match(await call("code_definition", at), /\[structural; pyright needs the owner to turn on/);
  await world.cli("project", "set", "app", "--language-servers", "on");
  assert.match(
    await exactly("code_definition", at),
    /^method Cart.total .*\nType: .*total.*\n\[exact, from pyright\]$/s,
  );
  world.write({ "shop/more.py": "from shop.cart import tax\r\n\r\nprint('😀', tax(1), missing)\r\n" });
  assert.match(await exactly("code_references", { symbol: "tax" }), /^3 references.*\n 3: print/s);
  assert.match(await call("code_diagnostics", { path: "shop/more.py" }), /more.py:3: error: "missing" is not defined/);
  const renamed = await call("code_rename", { symbol: "tax", new_name: "duty" });
  assert.match(renamed, /^Renamed tax to duty in 2 files/);
  assert.equal(world.read("shop/more.py"), "from shop.cart import duty\r\n\r\nprint('😀', duty(1), missing)\r\n");
  assert.match(world.read("shop/cart.py"), /def duty.*# tax/s);
  await call("changes_undo", { id: idIn(renamed, "chk") });
  assert.equal(world.read("shop/cart.py"), SHOP["shop/cart.py"]);
  assert.match(await call("code_rename", { symbol: "total", new_name: "sum" }), /^ambiguous: /);
  assert.match(await call("code_rename", { symbol: "tax", new_name: "class" }), /^invalid_argument: /);
  assert.match(await call("code_rename", { symbol: "tax", new_name: "Cart" }), /^exists: /);

  // The server would go ahead with each of these, and change what the code does.
  world.write({
    "rate.py": "RATE = 2\ndef f(x):\n    rate = len(x)\n    return RATE + rate\ndef g(other):\n    pass\n",
  });
  const rename = (new_name, at = { symbol: "RATE" }) => call("code_rename", { ...at, new_name });
  const local = { path: "rate.py", line: 3, column: 5 };
  for (const name of ["rate", "len"]) assert.match(await rename(name), /^exists: .* at rate.py:3/);
  assert.match(await rename("RATE", local), /^exists: /);
  for (const name of ["a#b", "True"]) assert.match(await rename(name), /^invalid_argument: /);
  assert.match(await rename("g", local), /^Renamed/);
  assert.match(await rename("other"), /^Renamed/);
});

for (const [server, programs] of [
  ["tsc", "node_modules/.bin"],
  ["typescript-language-server", "apps/node_modules/.bin"],
]) {
  test(`${server} is exact, and is never the project's copy`, async (t) => {
    const files = {
      "a.ts": "export const make = () => ({ size: 1 });\n",
      "b.ts": 'import { make } from "./a";\nconst text: string = make().size;\n',
      "node_modules/typescript/package.json": '{"version": "5.9.3"}',
      "node_modules/typescript/lib/tsserver.js": "process.exit(1)",
    };
    const env = { PATH: `${path.resolve(programs)}:${process.env.PATH}` };
    const { world, call, exactly } = await start(t, { files, mode: "project", env });
    const found = await exactly("code_definition", { path: "b.ts", line: 2, column: 30 });
    assert.match(found, /^size is declared at a.ts:1/);
    assert.match(await call("code_overview", {}), new RegExp(`${server} is running`));
    assert.match(await call("code_diagnostics", { path: "b.ts" }), /b.ts:2: error: Type 'number' is not assignable/);
    world.write({ "big.ts": `import { make } from "./a";\nmake();\n${"// padding\n".repeat(200_000)}` });
    assert.match(
      await call("code_rename", { symbol: "make", path: "b.ts", new_name: "build" }),
      /^Renamed make to build in 3 files/,
    );
    assert.equal(world.read("b.ts"), files["b.ts"].replaceAll("make", "build"));
  });
}

test("a server follows ignored code and installed packages", async (t) => {
  const files = {
    ".gitignore": "gen\nnode_modules\n.venv\n",
    "gen/api.ts": "export function api(a: number) {}\n",
    "gen/api.py": "def api(a: int): pass\n",
    "use.ts": 'import { api } from "./gen/api";\nimport { p } from "pkg";\napi(p);\n',
    "use.py": "from gen.api import api\n\napi(1)\n",
  };
  const { world, call } = await start(t, { files, mode: "project", env: withServers });
  const problems = (path) => call("code_diagnostics", { path });
  const many = (folder) => Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`${folder}/${n}.txt`, ""]));
  world.write(many("node_modules/other"));
  assert.match(await problems("use.ts"), /Cannot find module 'pkg'/);
  world.write({ "node_modules/pkg/index.d.ts": "export const p: number;\n" });
  assert.match(await problems("use.ts"), /^0 problems.*exact/s);
  assert.match(await problems("use.py"), /^0 problems.*exact/s);
  world.write({ "gen/api.ts": "export function api(a: string) {}\n", "gen/api.py": "def api(a: str): pass\n" });
  assert.match(await problems("use.ts"), /use.ts:3: error: Argument of type 'number'/);
  assert.match(await problems("use.py"), /use.py:3: error: Argument of type/);
  world.write({ "node_modules/pkg/index.d.ts": "export const p: string;\n" });
  await call("code_reindex");
  assert.match(await problems("use.ts"), /^0 problems.*exact/s);
});

test("a rename reaches each package of a monorepo, or changes none", async (t) => {
  const use = 'import { shared } from "../a/a";\nshared();\n';
  const user = (name, count) => [
    [`${name}/tsconfig.json`, '{"references": [{"path": "../a"}]}'],
    ...Array.from({ length: count }, (_, n) => [`${name}/${n}.ts`, use]),
  ];
  const files = {
    "a/tsconfig.json": '{"compilerOptions": {"composite": true}}',
    "a/a.ts": "/* licence */ export function first() {}\nexport function shared() {}\n",
    "page.vue": `<script>${use}</script>`,
    ...Object.fromEntries([...user("b", 65), ...user("c", 2)]),
  };
  const { world, call, exactly } = await start(t, { files, mode: "project", env: withServers });
  assert.doesNotMatch(await call("code_definition", { symbol: "shared" }), /licence/);
  assert.match(await exactly("code_references", { symbol: "shared" }), /\n 1: import/);
  const renamed = await call("code_rename", { symbol: "shared", new_name: "common" });
  assert.match(renamed, /in 68 files.*\nand 18 more\n.*still used at page.vue\]$/s);
  assert.equal(world.read("c/1.ts"), use.replaceAll("shared", "common"));
  await call("changes_undo", { id: idIn(renamed, "chk") });
  world.write(Object.fromEntries(Array.from({ length: 60 }, (_, n) => user(`more${n}`, 1)).flat()));
  assert.match(await call("code_rename", { symbol: "shared", new_name: "common" }), /^unavailable: .*60 packages/);
});

test("a server is confined, holds no answer up, and ends with its permission", async (t) => {
  const world = await World.create(t, { files: { ...SHOP, ".env": "KEY=1" }, mode: "project" });
  const tools = path.join(world.top, "tools");
  // It reports what it can do through the jobs' /tmp, answers `initialize`, and then says nothing.
  const script = `#!/bin/sh
cd "${world.project}"; { cat tool.rb .env; touch made; } >/tmp/report 2>&1
printf 'Content-Length: 53\\r\\n\\r\\n{"jsonrpc":"2.0","id":0,"result":{"capabilities":{}}}'
exec sleep 987${process.pid}`;
  world.write({ "../tools/mute": script, "bin/planted": script });
  for (const file of ["../tools/mute", "bin/planted"]) fs.chmodSync(world.path(file), 0o755);
  world.env.PATH = `${world.path("bin")}:${tools}:${world.env.PATH}`;
  const { call } = await world.stdio();
  const use = (name) =>
    world.cli("settings", "set", "language_servers", JSON.stringify([{ command: [name], extensions: ["py"] }]));
  const ask = () => call("code_references", { symbol: "tax" });
  const running = () => processesWith(world, `^sleep 987${process.pid}`);
  await use("planted");
  assert.match(await ask(), /planted is not installed/);
  await use("mute");
  await until(async () => /^1 reference.*\[structural; mute did not answer in time/s.test(await ask()));
  assert.match(
    await call("execute_shell", { command: "cat /tmp/report" }),
    /polish.*\.env: Permission denied.*Read-only file system/s,
  );

  world.write({ ".env.local": "KEY=2" });
  await until(async () => (await running()).length === 0);
  await ask();
  await until(async () => (await running()).length === 1);
  await world.cli("project", "set", "app", "--mode", "ask");
  await until(async () => (await running()).length === 0);
  assert.match(await ask(), /mute needs the owner/);
});

test("clangd answers once the project says how it is compiled", async (t) => {
  const files = { "m.h": "int twice(int);\n", "m.c": '#include "m.h"\nint four(void) { return twice(2); }\n' };
  const { world, call, exactly } = await start(t, { files, mode: "project" });
  assert.match(await call("code_references", { symbol: "twice" }), /clangd needs compile_commands.json/);
  world.write({ "compile_flags.txt": "-xc\n" });
  assert.match(await exactly("code_references", { symbol: "twice" }), /^1 reference/);
  world.commit();
  world.write({ "m.h": "int twice(int, int);\n" });
  assert.match(await call("code_diagnostics"), /m.c:2: error: Too few arguments/);
});

test("a long outline gives names alone, and signatures on request", async (t) => {
  const methods = Array.from({ length: 90 }, (_, n) => `    def m${n}(self, size): pass\n`).join("");
  const world = await World.create(t, {
    files: { "big.py": `class Big(Base):\n${methods}def last():\n    class Inner:\n        def run(self): pass\n` },
  });
  const { call } = await world.stdio();
  assert.match(
    await call("code_symbols", { path: "big.py" }),
    /\n1-91 class Big\(Base\)\n 2 m0, 3 m1, .* 91 m89\n92 last\n\[/,
  );
  assert.match(await call("code_symbols", { path: "big.py", signatures: true }), /\n 91 def m89\(self, size\)\n/);
});

test("a private helper has the dependents of its callers, and a type's context has its methods", async (t) => {
  const files = {
    "size.py": "def _unit(): pass\ndef show(): return _unit()\n",
    "bar.py": "from size import show\nshow()\n",
    "src/lib.rs": "pub struct Version(u8);\nimpl Version {\n    pub fn next(&self) -> u8 { 1 }\n}\n",
  };
  const { call } = await (await World.create(t, { files })).stdio();
  assert.match(await call("code_impact", { symbol: "_unit" }), /\nDependents of its callers: bar.py\n/);
  assert.match(await call("code_context", { symbol: "Version" }), /\nMethods:\n.*src\/lib.rs:3: pub fn next/);
});

test("show_changes counts a Rust file's own tests, and names a built-in type", async (t) => {
  const world = await World.create(t, { files: { "src/lib.rs": "pub trait Loud {}\n" } });
  world.commit();
  const code = "pub trait Loud {}\nimpl Loud for str {\n  fn shout(&self) {}\n}\n";
  const client = await world.stdio();
  world.write({ "src/lib.rs": code });
  assert.match(await client.call("show_changes"), /Changed symbols: str.shout \(new\).*Tests: none found/s);
  world.write({ "src/lib.rs": `${code}mod tests {\n  fn shouts() {}\n}\n` });
  assert.match(await client.call("show_changes"), /Tests: src\/lib.rs/);
});

test("impact reaches past a package's index, and names the calls that it cannot resolve", async (t) => {
  const files = {
    "pkg/filters/__init__.py": "from .output import Output\n",
    "pkg/filters/output.py": "class Output:\n    def process(self):\n        pass\n",
    "pkg/filters/others.py": "class Strip:\n    def process(self):\n        pass\n",
    "pkg/format.py": "from pkg import filters\nstack = [filters.Output()]\n",
    "pkg/engine.py": "def run(all):\n    for one in all:\n        one.process()\n",
  };
  const client = await (await World.create(t, { files })).stdio();
  assert.match(await client.call("code_impact", { path: "pkg/filters/output.py" }), /Dependents.*pkg\/format\.py/);
  assert.match(await client.call("code_impact", { symbol: "Strip.process" }), /Perhaps.*: pkg\/engine\.py/);
});

test("answers name the component files that they leave out", async (t) => {
  const files = {
    "src/tools.ts": "export function helper() {}\n",
    "src/Widget.vue": '<script setup>\nimport { helper } from "./tools"\nhelper()\n</script>\n',
    "src/main.ts": 'import Widget from "./Widget.vue";\nmount(Widget);\n',
    "src/Page.vue": "<template><Widget /></template>\n",
  };
  const world = await World.create(t, { files });
  world.commit();
  const { call } = await world.stdio();
  assert.match(await call("code_impact", { path: "src/tools.ts" }), /left out: 1 component file .*src\/Widget.vue/);
  assert.match(await call("code_impact", { path: "src/Widget.vue" }), /Dependents: src\/main.ts.*src\/Page.vue/s);
  assert.match(await call("code_references", { symbol: "Widget" }), /src\/main.ts.*src\/Page.vue/s);
  assert.match(await call("code_diagnostics", { path: "src" }), /left out: 2 component files/);
  fs.rmSync(world.path("src/tools.ts"));
  assert.match(await call("show_changes"), /left out: 1 component file with helper/);
});

test("subtypes and nameless exports are found under the names that other files give them", async (t) => {
  const files = {
    "base.py": "class Base:\n    pass\n",
    "kid.py": "from base import Base as B\nclass Kid(B):\n    pass\n",
    "shape.js": "function Shape() {}\nfunction Dot() {}\nObject.setPrototypeOf(Dot.prototype, Shape.prototype);\n",
    "is.js": "module.exports = function (value) {};\n",
    "use.js": 'const isThing = require("./is");\nexports.check = function (a) { return isThing(a); };\n',
  };
  const { call } = await (await World.create(t, { files })).stdio(["--tools", "full"]);
  const subtypes = (symbol) => call("code_hierarchy", { symbol, kind: "types" });
  assert.match(await subtypes("Base"), /class Kid/);
  assert.match(await subtypes("Shape"), /function Dot/);
  assert.match(await call("code_definition", { symbol: "isThing" }), / at is.js:1/);
  assert.doesNotMatch(await call("code_symbols", { path: "use.js" }), /return/);
});

test("impact names callers in the same file, and context takes no call for another file's field", async (t) => {
  const files = {
    "lines.py": "def split(match):\n    return match.begin(1)\n\ndef indent(text):\n    return split(text)\n",
    "span.py": "class Span:\n    def __init__(self):\n        self.begin = 0\n",
  };
  const { call } = await (await World.create(t, { files })).stdio();
  assert.match(await call("code_impact", { symbol: "split" }), /\nDependents, in no other file: indent\n/);
  assert.doesNotMatch(await call("code_context", { symbol: "split" }), /span.py/);
});

test("the context of a class that is too long to show lists its methods", async (t) => {
  const method = (n) => `    def m${n}(self):\n        return "${"x".repeat(200)}"\n`;
  const named = (name, count) =>
    `class ${name}:\n    size = 1\n${Array.from({ length: count }, (_, n) => method(n)).join("")}`;
  const world = await World.create(t, { files: { "long.py": named("Long", 100), "short.py": named("Short", 2) } });
  const { call } = await world.stdio();
  const long = await call("code_context", { symbol: "Long" });
  assert.match(long, /size = 1\n\[more: file_read with start_line=3\]\nIts methods start at: 3 m0, 5 m1, .*201 m99/);
  const fields = Array.from({ length: 900 }, (_, n) => `  field${n}: number = 0;\n`).join("");
  world.write({ "wide.ts": `class Wide {\n  constructor() {}\n${fields}}\n` });
  assert.match(await call("code_context", { symbol: "Wide" }), /field99: number/);
  assert.match(await call("code_context", { symbol: "Short" }), /5\t {4}def m1/);
});

test("an approved edit and the review both name a new syntax error", async (t) => {
  const world = await World.create(t, { files: { "a.py": "def f(x):\n    return (x + 1)\n\ndef g():\n    pass\n" } });
  world.commit();
  const client = await world.stdio();
  const edit = async (old_text, new_text) => {
    const id = await client.ask("file_edit", { path: "a.py", old_text, new_text });
    await world.cli("approve", id);
    return client.call("action_status", { id });
  };
  assert.doesNotMatch(await edit("+ 1", "+ 2"), /syntax/);
  assert.doesNotMatch(await client.call("show_changes"), /not parse/);
  assert.match(await edit("2)", "2"), /\[New at a.py:\d: syntax error/);
  const review = await client.call("show_changes");
  assert.match(review, /Risk, does not parse: a.py:\d: syntax error/);
  assert.doesNotMatch(review, /removed/);
});

test("context has a symbol's constants whole, and text finds a name with an accent", async (t) => {
  const files = {
    "size.py":
      "BASE = 1024\nUNITS = {\n    'k': BASE,\n    'm': BASE**2,\n}\n\n\ndef size(unit):\n    return UNITS[unit]\n",
    "tool.rb": "def café\nend\ncafé\n",
  };
  const { call } = await (await World.create(t, { files })).stdio();
  assert.match(await call("code_context", { symbol: "size" }), /UNITS = { 'k': BASE, 'm': BASE\*\*2, }\n.*BASE = 1024/);
  assert.match(await call("code_definition", { symbol: "café" }), /tool.rb:1: def café/);
  assert.match(await call("code_references", { symbol: "café" }), /^2 lines/);
});

test("diagnostics wait for a slow check, and cover the importers of a file that is gone", async (t) => {
  const slow = (n) =>
    `export const f${n} = (all: { n${n}: string }[]) => all.map((x) => ({ ...x, k: x.n${n}.length }));\n`;
  const files = {
    "tsconfig.json": "{}",
    "slow.ts": `${Array.from({ length: 300 }, (_, n) => slow(n)).join("")}export const bad: number = "s";\n`,
    "my-fee.ts": "export const fee = 1;\n",
    "till.ts": 'import { fee } from "./my-fee";\nexport const sum = fee;\n',
  };
  const env = { PATH: `${path.resolve("apps/node_modules/.bin")}:${process.env.PATH}` };
  const { world, call } = await start(t, { files, env, mode: "project" });
  world.commit();
  assert.match(await call("code_diagnostics", { path: "slow.ts" }), /^1 problem.*\nslow.ts:301: error: .*\n.*exact/);
  await call("file_move", { from: "my-fee.ts", to: "cost.ts" });
  assert.match(await call("code_diagnostics"), /^1 problem.*\ntill.ts:1: error: Cannot find module/);
});

test("diagnostics cover the other files of a changed Go package", async (t) => {
  const files = { "a/one.go": "package a\n", "a/two.go": "package a\n", "b/other.go": "package b\n" };
  const { world, call } = await start(t, { files });
  world.commit();
  world.write({ "a/one.go": "package a\n\nvar X = 1\n" });
  assert.match(await call("code_diagnostics"), /in 2 checked files/);
});
