import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { APPS, idOf, install } from "./support/apps.mjs";
import { open, serve } from "./support/site.mjs";
import { idIn, processesWith, until, World } from "./support/world.mjs";

const isGone = async (world) =>
  (await processesWith(world, `${world.top}/`)).length === 0 &&
  fs.readdirSync(path.join(world.data, "browsers")).length === 0;

for (const [name, app] of Object.entries(APPS)) {
  test(`${name}: from a pixel to its line, an edit, and back`, async (t) => {
    const world = await World.create(t, { files: { ...app.files, ".env": "A=1" }, mode: "project" });
    install(world, app);
    const client = await world.stdio();
    const first = await client.call("frontend_session_start");
    assert.match(first, /^web_\w+ is open, with the dev server as job_.*button "Buy now"/s);
    const call = (tool, more) => client.call(`frontend_${tool}`, { id: idIn(first, "web"), ...more });
    const element = idOf(first, "Buy now");

    const inspected = await call("inspect", { element });
    assert.match(inspected, /role button, name "Buy now".*padding 2px.*Contrast: 8.59/s);
    assert.ok(inspected.includes(`(${app.rule}) { color: rgb(0, 0, 255); background: white }`), inspected);
    assert.ok(inspected.includes("button (src/style.css:3) { padding: 2px } overridden: color: red"), inspected);
    const [x, y] = inspected
      .match(/ at ([\d.]+),([\d.]+);/)
      .slice(1)
      .map((start) => Number(start) + 3);
    const source = await call("source", { x, y });
    assert.ok(
      source.startsWith(`<button> at ${app.source}\n`) && source.includes(`in <Counter> at ${app.parent}\n`),
      source,
    );
    assert.match(source, name === "Vue" ? /\[exact file, likeliest line/ : /\[exact, from/);
    assert.match(await call("act", { action: "click", element }), /p "Count 1"/);

    fs.writeFileSync("/dev/null", "a");
    await client.call("file_edit", { path: app.source.split(":")[0], old_text: " now", new_text: " later" });
    await until(async () => (await call("snapshot", { changes: true })).includes('button "Buy later"'));
    assert.match(await call("act", { action: "click", element }), /^stale: /);
    assert.doesNotMatch(await client.call("shell_status", { id: idIn(first, "job"), wait_seconds: 0 }), /restart/);
    await call("session_stop");
    const again = await client.call("frontend_session_start");
    assert.match(again, /Buy later/);
    await call("session_stop", { id: idIn(again, "web") });
    await until(() => isGone(world));
  });
}

test("the owner's dev server is used and left alone, and a killed Deskgate leaves nothing", async (t) => {
  const world = await World.create(t, { files: APPS.Vue.files, mode: "ask" });
  install(world, {});
  const client = await world.stdio();
  await client.ask("frontend_session_start", {});
  assert.equal((await world.card()).previews[0].command, "npm run dev");
  const vite = world.spawn(["node_modules/.bin/vite", "--port", "0"], ["node"], { cwd: world.project });
  await until(() => vite.output.includes("localhost"));
  assert.match(await client.call("frontend_session_start", { route: "/" }), /is open\.\n.*Buy now/s);
  assert.match(await client.call("frontend_session_start", { route: "/%2Eenv" }), /^refused: .*secret/);
  await world.crash();
  await until(
    async () =>
      (await processesWith(world, world.data)).length === 0 && fs.readdirSync(`${world.data}/browsers`).length === 0,
  );
  assert.equal(vite.exitCode, null);
});

test("each action works as a person's would", async (t) => {
  const page = `<label>Name <input id="n" oninput="o.textContent = 'hi ' + n.value"></label> <p id="o">nobody</p>
<input type="password" id="p" value="hunter2" aria-label="Secret"><button onclick="p.type = 'text'">Show</button>
<select aria-label="Size" onchange="o.textContent = this.value"><option>S<option value="large">L</select>
<form action="/next"><input name="q" aria-label="Query"></form>
<button onclick="o.textContent = confirm('Sure?')">Delete</button>
<button onmouseover="o.textContent = innerWidth + ' ' + devicePixelRatio + ' ' + matchMedia('(prefers-color-scheme: dark)').matches">Tip</button>
<button onclick="setTimeout(() => fetch('/missing').then(() => { console.error('bad %s', 'news'); nowhere() }), 30)">Fail</button>
<div style="position: relative"><button>Under</button><div id="lid" style="position: absolute; inset: 0"></div></div>
<ul><li>Ann <button onclick="this.previousSibling.data = 'Bob '">Remove</button></ul><p hidden>unseen</p>
<div><div>Fig <button onclick="this.previousSibling.data = 'Yam '">Drop</button></div><div>Yam <button>Drop</button></div></div>
<input type="checkbox" id="c" hidden><label for="c">Fancy</label>
<style>@layer a, b; :root { --sky: blue } #v { background-color: red; margin-inline: 1px } .v { margin-left: 2px; background: var(--sky) }
@layer a { .v { color: blue !important } } @layer b { .v { color: red !important } }</style><p id="v" class="v">Styled</p>`;
  const { client, first, act, call } = await open(
    t,
    { "/": page, "/next?q=a": "<h1>Next</h1>" },
    { scale: 2, color_scheme: "dark" },
  );
  assert.match(await act("fill", '"Name"', { value: "<Zoë>" }), /textbox "Name" = "<Zoë>" focused\n.*p "hi <Zoë>"/);
  assert.match(await act("press", '"Name"', { value: "Backspace" }), /"hi <Zoë"/);
  assert.match(await act("select", '"Size"', { value: "L" }), /p "large"/);
  assert.match(await act("click", '"Delete"'), /p "false".*Dialog \(confirm, declined.*Sure\?/s);
  assert.match(await act("click", '"Delete"', { accept: true }), /p "true"/);
  await act("resize", null, { viewport: { width: 400, height: 600 } });
  assert.match(await act("hover", '"Tip"'), /p "400 2 true"/);
  const kindsFrom = async (more) =>
    (await client.callTool({ name: "frontend_act", arguments: { id: idIn(first, "web"), ...more } })).content.map(
      ({ type }) => type,
    );
  assert.deepEqual(await kindsFrom({ action: "light" }), ["text", "image"]);
  assert.deepEqual(await kindsFrom({ action: "hover", element: idOf(first, '"Delete"') }), ["text"]);
  assert.match(await act("hover", '"Tip"'), /p "400 2 false"/);
  assert.deepEqual(await kindsFrom({ action: "dark", picture: false }), ["text"]);
  assert.match(
    await act("click", '"Fail"'),
    /failed: 404 .*missing.*Console error: bad news.*Uncaught ReferenceError/s,
  );
  assert.match(await act("click", '"Under"'), /^conflict: .*covered by <div#lid>/);
  assert.match(await act("click", '"Remove"'), /"Bob"/);
  assert.match(await act("click", '"Remove"'), /^stale: /);

  await act("click", '"Drop"');
  assert.match(await act("click", '"Drop"'), /^stale: /);
  assert.match(await act("click", '"Fancy"'), /checkbox "Fancy" checked/);
  const rules = await call("inspect", { element: idOf(first, "Styled") });
  assert.match(
    rules,
    /\{ background: var\(--sky\) \} overridden: margin-left.*overridden: color: red.*\{ color: blue/s,
  );

  await act("click", '"Show"');
  assert.match(await act("fill", '"Secret"', { value: "a" }), /^refused: .*password/);
  await act("focus", '"Secret"');
  assert.match(await act("press", null, { value: "a" }), /^refused: .*password/);
  assert.doesNotMatch(
    first + (await call("snapshot")) + (await call("inspect", { element: idOf(first, "Secret") })),
    /hunter2|unseen/,
  );
  assert.match(await call("source", { element: idOf(first, "Tip") }), /is unknown/);

  await act("press", '"Query"', { value: "a" });
  assert.match(await act("press", null, { value: "Enter" }), /next\?q=a.*heading "Next"/s);
  assert.match(await act("navigate", null, { value: "/" }), /"Tip"/);
  assert.match(await act("hover", '"Tip"'), /^stale: /);
});

test("the browser reaches only approved origins", async (t) => {
  const other = await serve(t, { "/": "<h1>Other</h1>" });
  const page = `<img src="${other.origin}/a.png"><iframe src="/away"></iframe><iframe src="file:///etc/hostname"></iframe>
<script>new WebSocket("${other.origin.replace("http", "ws")}"); fetch("/away").catch(() => {});
new Worker(URL.createObjectURL(new Blob(['fetch("${other.origin}").catch(() => {})'])))</script>
<a href="${other.origin}" target="_blank">New</a><a href="/away">Away</a>`;
  const { world, client, first, act } = await open(t, { "/": page, "/away": other.origin });
  assert.ok(first.includes(`[Blocked ${other.origin}.`), first);
  assert.match(await act("click", '"New"'), /Blocked/);
  assert.match(await act("click", '"Away"'), /Blocked/);
  for (const value of [other.origin, "file:///etc/hostname", "chrome://version", "javascript:1"]) {
    assert.match(await act("navigate", null, { value }), /^refused: /);
  }
  assert.equal(other.hits, 0);
  assert.match(await client.call("frontend_session_start", { url: "file:///etc/hostname" }), /^invalid_argument: /);

  const id = await client.ask("frontend_session_start", { origins: [other.origin] });
  await world.cli("approve", id, "--always");
  assert.doesNotMatch(await client.call("action_status", { id }), /Blocked/);
  assert.ok(other.hits >= 4);
  assert.match(await client.call("frontend_session_start", { url: other.origin }), /heading "Other"/);
  await world.cli("project", "set", "app", "--mode", "full");
  assert.match(
    await client.call("frontend_session_start", { url: (await world.cli("status")).url }),
    /^refused: .*Deskgate's own/,
  );
});

test("a huge page stays small, and a session is its client's until it is idle", async (t) => {
  const rows = Array.from({ length: 10_000 }, (_, row) => `<tr><td>Row ${row}<td>${row * 7}<td><button>Edit</button>`);
  const { world, client, first, call, act } = await open(t, { "/": `<table>${rows.join("")}</table>` });
  const id = idIn(first, "web");
  assert.ok(first.length < 4000 && first.includes("row Row 3|21|") && first.includes("near the viewport"), first);
  const found = await call("snapshot", { text: "row 9876|" });
  assert.match(found, /\ne\d+ row Row 9876\|69132\|\n e\d+ button "Edit"$/);
  assert.ok((await call("act", { action: "click", element: idOf(found, "Edit") })).length < 3000);
  assert.match(await act("scroll", null, { value: "-9999999" }), /Row 0\|/);
  const { content } = await client.callTool({ name: "frontend_snapshot", arguments: { id } });
  assert.deepEqual(
    [content[1].mimeType, Buffer.from(content[1].data, "base64").readUInt16BE()],
    ["image/jpeg", 0xffd8],
  );

  assert.match(await (await world.http()).call("frontend_snapshot", { id }), /^not_found: /);
  await world.cli("project", "set", "app", "--mode", "read-only");
  assert.match(await act("click", "Edit"), /^refused: /);
  await world.cli("settings", "set", "browser_idle_seconds", "1");
  await until(() => fs.readdirSync(`${world.data}/browsers`).length === 0);
  await until(async () => (await processesWith(world, `${world.data}/browsers`)).length === 0);
});

test("a page that does not take up an edit says so, and can be reloaded", async (t) => {
  let world;
  const page = (response) =>
    response.writeHead(200, { "content-type": "text/html" }).end(`<p>${world?.read("word") ?? "Before"}</p>
      <button onclick="lid.hidden = false; setTimeout(() => lid.remove(), 900)">Save</button>
      <div id=lid hidden style="position: fixed; inset: 0"></div>`);
  const opened = await open(t, { "/": page }, { route: "/#/start" });
  const { client, call, act } = opened;
  world = opened.world;
  assert.doesNotMatch(await act("click", "Save"), /covers the page|last edit/);
  await client.call("file_write", { path: "word", content: "After" });
  assert.match(await call("snapshot"), /Before.*has not taken up the last edit/s);
  await client.call("file_edit", { path: "word", old_text: "After", new_text: "Afterwards" });
  const reloaded = await act("reload");
  assert.match(reloaded, /#\/start.*Afterwards/s);
  assert.doesNotMatch(reloaded, /last edit/);
  await client.call("changes_undo");
  assert.match(await call("snapshot"), /Afterwards.*has not taken up the last edit/s);
});

test("a snapshot outwaits a spinner and a slow style sheet, and says that the picture changed", async (t) => {
  const page = `<main class=page><p>Text</p><button onclick="document.head.innerHTML = '<link rel=stylesheet href=/slow.css>'">Load</button></main>
    <div id=spinner style="position: fixed; inset: 0"></div><script>setTimeout(() => spinner.remove(), 1200)</script>`;
  const slow = (response) =>
    setTimeout(() => response.writeHead(200, { "content-type": "text/css" }).end(".page { background: teal }"), 2600);
  const { first, call, act } = await open(t, { "/": page, "/slow.css": slow });
  assert.doesNotMatch(first, /covers the page/);
  assert.match(await call("snapshot", { changes: true }), /looks as in the last picture/);
  await act("click", "Load");
  assert.match(await call("snapshot", { changes: true }), /differs from the last picture/);
  const inspected = await call("inspect", { element: idOf(first, "Text") });
  assert.match(inspected, /Background from: e\d+ <main.page>\n {2}.page .*background: teal/);
});

test("nested rules have their whole selector and their own line, and an icon its paint", async (t) => {
  const page = `<style>
    nav { color: gray; background: teal;
      a {
        top: 0;
        @media (min-width: 1px) {
          left: 0;
        }
      }
    }
    main { a { top: 1px } }
    </style><nav><a href="#">Home</a></nav><svg role=img aria-label=Icon fill=red><use href="#star" /></svg>`;
  const { world, first, call } = await open(t, { "/": page });
  world.write({ "index.html": page });
  const inspected = await call("inspect", { element: idOf(first, "Home") });
  assert.match(inspected, /1px\) nav a \(index.html:6\) \{ left: 0 \}\n {2}nav a \(index.html:3\)/);
  assert.match(inspected, /Background from: .*\n.*\{ background: teal \}$/);
  assert.match(await call("inspect", { element: idOf(first, "Icon") }), /fill rgb\(255, 0, 0\).*from #star/);
});

test("a snapshot has what a person sees, under the names that they read", async (t) => {
  const page = `<div style="overflow: hidden; height: 0"><button>Folded</button>
      <div style="position: fixed; top: 300px"><button>Floating</button></div></div>
    <div style="visibility: hidden">Unseen <button style="visibility: visible">Shown</button></div>
    <button><svg width=9 height=9><style>.a { fill: red }</style></svg><span hidden>Loading</span>Save</button>
    <button><svg width=9 height=9><title>Close</title></svg></button>
    <div><template shadowrootmode=open><p id=n hidden>Inner</p><input aria-labelledby=n></template></div>
    <div><div><button onclick="n.textContent++">More</button><span id=n>0</span></div><div><button>Reset</button></div></div>
    <p><span>Read</span> <a href=/a>this</a> <b>first</b>, please</p>
    <label><span hidden>Wrong</span>Tint <input type=color></label>`;
  const { first, act } = await open(t, { "/": page });
  assert.deepEqual(first.match(/(?<=(button|textbox) ")\w+(?=")/g), [
    "Floating",
    "Shown",
    "Save",
    "Close",
    "Inner",
    "More",
    "Reset",
    "Tint",
  ]);
  assert.doesNotMatch(first, /Folded|Unseen/);
  assert.match(first, /p "Read this first, please"/);
  for (const count of [1, 2]) assert.match(await act("click", '"More"'), new RegExp(`span "${count}"`));
  assert.match(await act("fill", '"Tint"', { value: "#ff0000" }), /"Tint" = "#ff0000"/);
});

test("contrast takes opacity and filters into account", async (t) => {
  const card = (style, text) => `<div class="${text}" style="${style}"><div><p>${text}</p></div></div>`;
  const cards = [
    card("", "Plain"),
    card("opacity: 0.4; background: white", "Greyed"),
    card("opacity: 0", "Hidden"),
    card("filter: invert(1) blur(1px)", "Inverted"),
    card("background: linear-gradient(red, blue)", "Painted"),
  ];
  const { first, call } = await open(t, { "/": `<!doctype html>${cards.join("")}` });
  const [greyed, inverted] = ["Greyed", "Inverted"].map((text) => idOf(first, text));
  assert.match(first, new RegExp(`each kind: ${greyed} 2\\.8\\d, ${inverted} 1\\.00\\]`));
  assert.match(await call("inspect", { element: idOf(first, "Painted") }), /unknown, because of a background image/);
});

test("a picture comes with what overflows and what is too faint", async (t) => {
  const overPicture =
    '<p style="margin-top: 200vh; color: white"><img style="position: absolute; z-index: -1">Over</p>';
  const faint = '<p class="faint" style="color: #bbb">Faint</p>';
  const { first, act, call } = await open(t, {
    "/": `<!doctype html><h1>Plain</h1>${faint}${faint}<button disabled>Off</button><div id="wide" style="width: 700px">Wide</div>${overPicture}`,
  });
  assert.ok(first.endsWith(`\n[Contrast below AA in view, one of each kind: ${idOf(first, "Faint")} 1.91]`), first);
  assert.doesNotMatch(first, /overflows/);
  assert.doesNotMatch(await call("snapshot", { picture: false }), /Contrast/);
  assert.match(await act("resize", undefined, { viewport: { width: 375, height: 700 } }), /to 708 px with <div#wide>/);
});

test("a snapshot says once that the flaws which it named have gone", async (t) => {
  const { act } = await open(t, { "/": '<!doctype html><div style="width: 700px">Wide</div>' });
  const resize = (width) => act("resize", undefined, { viewport: { width, height: 700 } });
  assert.match(await resize(375), /overflows sideways/);
  assert.match(await resize(900), /Now no overflow/);
  assert.doesNotMatch(await resize(1000), /overflow/);
});
