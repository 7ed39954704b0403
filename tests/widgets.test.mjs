// Everyday parts of pages are shown as they are, and an action reaches what it is meant for.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./support/site.mjs";

const page = (body) => ({ "/": `<!doctype html><meta charset=utf-8><title>Start</title>${body}` });
const say = (word) => `onclick="event.stopPropagation(); document.title = '${word}'"`;

test("a click reaches its element, and no control inside it", async (t) => {
  const { first, act } = await open(
    t,
    page(`<div role=button ${say("Card")} style="width:200px;text-align:center">Bill<br>
      <button ${say("Deleted")}>Delete</button><br>due</div>
      <x-b ${say("Slot")}>Slotted</x-b> <x-b ${say("Span")}><span>Wrapped</span></x-b>
      <input id=k type=checkbox style="position:absolute;left:-9999px"><label for=k>Agree <a href=/t>to the long terms</a></label>
      <div role=button style="position:relative">Tile <a href=# ${say("Link")} class=all>More</a></div>
      <style>.all::after { content: ""; position: absolute; inset: 0 }</style>
      <script>for (const b of document.querySelectorAll("x-b"))
        b.attachShadow({ mode: "open" }).innerHTML = "<button><slot></slot></button>"</script>`),
  );
  assert.match(first, /button "Bill Delete due"/);
  for (const [words, title] of Object.entries({
    Bill: "Card",
    '"Delete"': "Deleted",
    Slotted: "Slot",
    Wrapped: "Span",
  }))
    assert.match(await act("click", words), RegExp(`"${title}" http`));
  assert.match(await act("click", "Agree"), /"Agree.*" checked/);
  assert.match(await act("click", "Tile"), /"Link" http/);
});

test("a field shows its value, and keeps it when another is refused", async (t) => {
  const { first, act, call } = await open(
    t,
    page(`<input aria-label=Age type=number value=5><input aria-label=Tint type=color><input aria-label=Word>
      <div contenteditable aria-label=Note>Draft</div><progress value=30 max=100></progress>
      <div role=slider tabindex=0 aria-label=Volume aria-valuenow=4>|</div>
      <select aria-label=Size><option>S<optgroup disabled><option>L</select>`),
  );
  assert.match(first, /"Note" = "Draft".*progressbar = "30 of 100".*slider "\|?(Volume)?" = "4"/s);
  for (const words of ["Age", "slider"]) assert.match(await act("fill", words, { value: "x" }), /^invalid_argument/);
  assert.match(await act("select", "Size", { value: "L" }), /^not_found/);
  assert.match(await call("snapshot"), /"Age" = "5" \(number\)/);
  assert.match(await act("fill", "Tint", { value: "#FF0000" }), /= "#ff0000"/);
  assert.match(await act("fill", "Note", { value: "Final" }), /= "Final"/);
  assert.match(await act("press", "Word", { value: "Shift+a" }), /= "A"/);
});

test("text is read as it is drawn, and what is put away is left out", async (t) => {
  const { first, act, call } = await open(
    t,
    page(`<table><tr><td>1<br>2</table><a href=/x><div>12</div><div>34</div></a>
      <p style="display:flex">$<span>29</span>.99</p>
      <p>Price <del>20</del> <ins>10</ins> today</p>
      <button onclick="modal.style = ''">Pay<span style="visibility:hidden">Loading</span></button>
      <div id=modal style="position:fixed;opacity:0;pointer-events:none"><h2>Failed</h2><button>Dismiss</button></div>
      <nav style="position:fixed;left:0;transform:translateX(-100%)"><button>Drawer</button></nav>
      <div id=host style="background:black"></div>
      <script>host.attachShadow({ mode: "open" }).innerHTML = "<p style='color:white'>Inner</p>"</script>`),
  );
  assert.match(first, /row 1 2\n.*link "12 34".*"\$29.99".*"Price ~~20~~ 10 today".*button "Pay"\n/s);
  assert.doesNotMatch(first, /Failed|Drawer/);
  assert.match(await act("click", "Pay"), /heading "Failed"/);
  assert.match(await call("inspect", { element: first.match(/(e\d+) p "Inner"/)[1] }), /Contrast: 21/);
});

test("a body that scrolls moves, and a slow request and a thrown object are named", async (t) => {
  const { first, act } = await open(t, {
    ...page(`<style>html, body { height: 100%; margin: 0; overflow-x: hidden }</style><div style="height:4000px">
      <button onclick="fetch('/slow'); Promise.reject({ code: 5 })">Save</button></div>`),
    "/slow": () => {},
  });
  assert.match(first, /at 0 of 4000 px/);
  const reply = await act("click", "Save");
  assert.match(reply, /\[Uncaught \{code: 5\}\]\n\[A request is still open: .*\/slow\]/);
  assert.match(await act("scroll", undefined, { value: "500" }), /at 500 of 4000 px/);
});

test("a long page lists what is in view, wherever that is in the document, in quirks mode too", async (t) => {
  const rows = Array.from({ length: 1000 }, (_, n) => `<li>Order ${n}. <button>Go</button><p popover>Menu</p>`);
  const toast = "<footer>End<p role=alert style='position:fixed;top:0'>Failed</footer>";
  const { act, call } = await open(t, {
    "/": `<style>html,body{overflow-x:hidden}</style><ul>${rows.join("")}</ul>${toast}`,
  });
  await act("scroll", undefined, { value: "9000" });
  const reply = await call("snapshot");
  assert.match(reply, /at 9000 of.*alert "Failed"/s);
  assert.doesNotMatch(reply, /Order 0\./);
});
