// An element's role, name and state. The browser's own tree is exact, but takes seconds on a large page.

/** @type {Record<string, string>} */
const ROLES = {
  a: "link",
  aside: "complementary",
  button: "button",
  dialog: "dialog",
  fieldset: "group",
  footer: "footer",
  form: "form",
  header: "header",
  iframe: "iframe",
  img: "img",
  svg: "img",
  canvas: "canvas",
  video: "video",
  li: "listitem",
  main: "main",
  nav: "navigation",
  ol: "list",
  ul: "list",
  progress: "progressbar",
  select: "combobox",
  summary: "button",
  table: "table",
  textarea: "textbox",
  tr: "row",
};
/** @type {Record<string, string>} */
const INPUT_ROLES = {
  button: "button",
  submit: "button",
  reset: "button",
  image: "button",
  file: "button",
  checkbox: "checkbox",
  radio: "radio",
  range: "slider",
};
/** What makes an element worth a line of its own. */
const NOTABLE =
  "a[href],button,input,select,textarea,summary,img,iframe,canvas,video,slot,[role]:not([aria-hidden=true]),[tabindex],[contenteditable]";
/** A field stays one even when the page shows what is in it. @type {WeakSet<Element>} */
const passwords = new WeakSet();

/** @param {Element} element @returns {string} */
function roleOf(element) {
  const [given, tag] = [element.getAttribute("role"), element.localName];
  if (given) return /^(none|presentation)$/.test(given) ? "" : clip(given.split(" ")[0], 30);
  if (element instanceof HTMLInputElement) return INPUT_ROLES[element.type] ?? "textbox";
  if (element.hasAttribute("contenteditable") && element instanceof HTMLElement && element.isContentEditable)
    return "textbox";
  if (tag === "a" && !element.hasAttribute("href")) return "";
  return /^h[1-6]$/.test(tag) ? "heading" : (ROLES[tag] ?? "");
}

/** @param {Element} element @returns {boolean} */
function isPassword(element) {
  if (element instanceof HTMLInputElement && (element.type === "password" || /password/.test(element.autocomplete)))
    passwords.add(element);
  return passwords.has(element);
}

/** @param {string | null | undefined} text @param {number} [most] @returns {string} */
function clip(text, most = 100) {
  const plain = (text ?? "")
    .slice(0, 40 * most)
    .replace(/\s+/g, " ")
    .trim();
  return (plain.length > most ? `${plain.slice(0, most)}…` : plain).toWellFormed();
}

/** Remembers what `work` gives until the call is over, since it can cost a pass over the whole page.
 * @template K, V @param {(key: K) => V} work @returns {(key: K) => V} */
function oncePerCall(work) {
  const results = new Map();
  return (key) => {
    if (results.size === 0) queueMicrotask(() => results.clear());
    if (!results.has(key)) results.set(key, work(key));
    return results.get(key);
  };
}

/** By their field, whose own list of them is a new search each time. */
const labelsIn = oncePerCall((/** @type {ParentNode} */ root) =>
  Map.groupBy(root.querySelectorAll("label"), (label) => label.control),
);
const textOf = oncePerCall((/** @type {Element} */ element) => element.textContent);

/** @param {Element} element @returns {boolean} */
function isLaidOut(element) {
  return element.checkVisibility() || getComputedStyle(element).display === "contents";
}

/** Its text, without styles, scripts and what is not displayed. @param {Node} node @returns {string} */
function shownText(node) {
  if (!(node instanceof Element)) return node instanceof Text ? node.data : "";
  if (!isLaidOut(node) && !(node instanceof SVGTitleElement)) return "";
  return node.firstElementChild ? Array.from(node.childNodes, shownText).join("") : node.textContent;
}

/** The name that is given to it, apart from its own text. @param {Element} element @returns {string} */
function labelOf(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(" ");
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const labels =
    ids?.map((id) => root.getElementById(id)) ?? labelsIn(root).get(/** @type {HTMLElement} */ (element)) ?? [];
  const ownText = (/** @type {Element | null} */ label) =>
    [...(label?.childNodes ?? [])]
      .filter((node) => !node.contains(element))
      .map((node) => (label && isLaidOut(label) ? shownText(node) : node.textContent))
      .join(" ");
  const isButton = element instanceof HTMLInputElement && INPUT_ROLES[element.type] === "button";
  return (
    element.getAttribute("aria-label") ||
    labels.map(ownText).join(" ").trim() ||
    element.getAttribute("alt") ||
    element.getAttribute("placeholder") ||
    (isButton && element.value) ||
    ""
  );
}

/** @param {Element} element @returns {string} */
function stateOf(element) {
  const states = [];
  if (isPassword(element)) states.push("password");
  else if (element instanceof HTMLSelectElement)
    states.push(`= ${JSON.stringify(clip([...element.selectedOptions].map((option) => option.label).join(", ")))}`);
  else if (element instanceof HTMLInputElement && /checkbox|radio/.test(element.type))
    states.push(element.checked ? "checked" : "unchecked");
  else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    if (element.value && roleOf(element) !== "button") states.push(`= ${JSON.stringify(clip(element.value))}`);
  } else if (element instanceof HTMLAnchorElement && element.hasAttribute("href"))
    states.push(clip(element.getAttribute("href"), 60));
  if (element.hasAttributes()) {
    for (const state of ["checked", "selected", "expanded", "pressed", "invalid", "disabled"]) {
      if (element.getAttribute(`aria-${state}`) === "true") states.push(state);
    }
  }
  if (element.localName === "summary" && element.parentElement?.hasAttribute("open")) states.push("expanded");
  if (element.matches(":user-invalid"))
    states.push(
      `invalid: ${isPassword(element) ? "" : clip(/** @type {HTMLInputElement} */ (element).validationMessage)}`,
    );
  if (element.matches(":disabled")) states.push("disabled");
  if (element !== document.body && element === document.activeElement) states.push("focused");
  return states.map((state) => ` ${state}`).join("");
}
