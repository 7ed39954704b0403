import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { idIn, until, World } from "./support/world.mjs";

const crate = (name, rest = "") => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2024"\n${rest}`;
const workspace = (members) => `[workspace]\nresolver = "3"\nmembers = ${JSON.stringify(members)}\n`;
const TOP = "services/api";
const within = (files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [`${TOP}/${name}`, text]));

async function start(t, sources) {
  const env = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? path.join(os.homedir(), ".rustup") };
  const world = await World.create(t, { files: within(sources), mode: "project", env });
  const { call } = await world.stdio(["--tools", "full"]);
  const loaded = (tool, args) =>
    until(async () => /^(?!.*(still loading|in time)).*/s.exec(await call(tool, args))?.[0]);
  const problems = (name) => loaded("code_diagnostics", { path: `${TOP}/${name}` });
  return { world, call, problems, rename: (target, new_name) => loaded("code_rename", { ...target, new_name }) };
}

test("rust-analyzer is exact only about what it has loaded", async (t) => {
  const library = `pub mod cart;
/// See [\`Shape::area\`].
pub trait Shape { fn area(&self) -> u32; }
#[cfg(target_os = "none")]
impl Shape for bool { fn area(&self) -> u32 { 0 } }
macro_rules! shape { ($t:ty) => { impl Shape for $t { fn area(&self) -> u32 { 1 } } } }
shape!(u8);
pub fn first(all: Vec<u8>) -> u32 { all[0].area() + cart::total() }
`;
  const sources = {
    "Cargo.toml": workspace(["a"]),
    "a/Cargo.toml": crate("a"),
    "a/src/lib.rs": library,
    "a/src/cart.rs": "pub mod line;\r\npub fn total() -> u32 { crate::cart::line::PRICE }\r\n",
    "a/src/cart/line.rs": "pub const PRICE: u32 = 2;\n",
    "a/src/stray.rs": "pub fn stray() -> u32 { true }\n",
  };
  const { world, call, problems, rename } = await start(t, sources);

  assert.match(await problems("a/src/lib.rs"), /structural.*so run cargo fetch/s);
  assert.match(await call("execute_shell", { command: "cargo fetch --offline", cwd: TOP }), /Cargo.lock/);
  assert.match(await problems("a/src/lib.rs"), /^0 problems.*exact.*cfg turns it off: \S*lib.rs:4/s);
  assert.match(await problems("a/src/stray.rs"), /^0 syntax errors.*structural.*in no crate that is loaded/s);

  const method = await rename({ symbol: "Shape.area" }, "size");
  assert.match(method, /still used at \S*lib.rs:5; comments, strings or macros .* at \S*lib.rs:2, \S*lib.rs:6\]$/);
  assert.match(world.read(`${TOP}/a/src/lib.rs`), /all\[0\].size\(\)/);

  const module = await rename({ path: `${TOP}/a/src/lib.rs`, line: 1, column: 9 }, "basket");
  assert.equal(world.read(`${TOP}/a/src/basket.rs`), sources["a/src/cart.rs"].replace("cart", "basket"), module);
  const listing = () => fs.readdirSync(world.path(`${TOP}/a/src`)).sort();
  assert.deepEqual(listing(), ["basket", "basket.rs", "lib.rs", "stray.rs"]);
  await call("changes_undo", { id: idIn(module, "chk") });
  assert.deepEqual(listing(), ["cart", "cart.rs", "lib.rs", "stray.rs"]);

  const wrong = "pub fn wrong() -> bool { a::cart::total() }\n";
  const member = crate("b", '[dependencies]\na = { path = "../a" }\n');
  world.write(within({ "Cargo.toml": workspace(["a", "b"]), "b/Cargo.toml": member, "b/src/lib.rs": wrong }));
  assert.match(await problems("b"), /^1 problem.*expected bool, found u32.*exact/s);

  world.write(within({ "b/Cargo.toml": `${member}[broken` }));
  assert.match(await problems("b"), /structural.*cannot load a Cargo.toml/s);
  assert.match(await rename({ symbol: "wrong" }, "right"), /^unavailable: .*cannot load a Cargo.toml/);
  assert.match(await call("code_overview", {}), /rust-analyzer cannot load/);
  world.write(within({ "b/Cargo.toml": member }));
  assert.match(await problems("b"), /^1 problem.*exact/s);
});

test("rust-analyzer follows build scripts and macros, and a module's rename breaks nothing", async (t) => {
  const script = (type) =>
    `fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "fn made() -> ${type} { todo!() }").unwrap() }`;
  const macro = (type) =>
    `use proc_macro::TokenStream as T;\n#[proc_macro]\npub fn make(_: T) -> T { "fn spun() -> ${type} { todo!() }".parse().unwrap() }`;
  const { world, call, problems, rename } = await start(t, {
    "Cargo.toml": crate("a", '[dependencies]\nm = { path = "m" }\n[workspace]\n'),
    "build.rs": script("u32"),
    "m/Cargo.toml": crate("m", "[lib]\nproc-macro = true\n"),
    "m/src/lib.rs": macro("u32"),
    "src/lib.rs": `#[path = "odd.rs"]
mod plain;
mod outer { mod inner; }
include!(concat!(env!("OUT_DIR"), "/made.rs"));
m::make!();
pub fn first() -> u32 { made() }
pub fn second() -> u32 { spun() }
mod text;
const NOTE: &str = include_str!("text/note");
`,
    ...Object.fromEntries(
      ["odd.rs", "outer/inner.rs", "text/part.rs", "text/note", "taken/mod.rs"].map((own) => [`src/${own}`, "\n"]),
    ),
    "src/text.rs": "mod part;\n",
    "../template/Cargo.toml": crate("{{name}}"),
    "../template/src/lib.rs": "pub fn wrong() -> u32 { true }\n",
  });
  await call("execute_shell", { command: "cargo fetch --offline", cwd: TOP });
  assert.match(await problems("src/lib.rs"), /^0 problems.*exact/s);
  assert.match(await problems("../template/src/lib.rs"), /structural.*in no crate that is loaded/s);
  world.write(within({ "m/src/lib.rs": macro("bool") }));
  assert.match(await problems("src/lib.rs"), /^1 problem.*lib.rs:7: .*exact/s);
  world.write(within({ "build.rs": script("bool") }));
  assert.match(await problems("src/lib.rs"), /^2 problems.*lib.rs:6: .*exact/s);

  const at = (line) => ({ path: `${TOP}/src/lib.rs`, line, column: 5 });
  assert.match(await rename(at(2), "clear"), /^Renamed/);
  assert.ok(world.exists(`${TOP}/src/odd.rs`));
  assert.match(await rename(at(3), "far"), /^unavailable: .*would stay behind/);
  assert.match(await rename(at(8), "taken"), /^exists: .*taken.mod.rs/);
  assert.match(await rename(at(8), "prose"), /Moved .*have the old name at \S*lib.rs:9/s);
});
