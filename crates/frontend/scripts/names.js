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
  article: "article",
  ol: "list",
  ul: "list",
  meter: "meter",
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
  "a[href],button,input,select,textarea,summary,img,iframe,canvas,video,slot,progress,meter,[role]:not([aria-hidden=true]),[tabindex],[contenteditable]";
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

/** As drawn, so through slots and shadow roots. @param {Element} element @returns {Iterable<Node>} */
function childrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : (element.shadowRoot ?? element).childNodes;
}

/** It and what is drawn around it, innermost first. @param {Element | null} element @returns {Element[]} */
function outwardFrom(element) {
  const all = [];
  for (let own = element; own;) {
    all.push(own);
    own = own.assignedSlot ?? own.parentElement ?? /** @type {ShadowRoot} */ (own.parentNode)?.host;
  }
  return all;
}

/** Its text, without styles, scripts and what is not displayed. @param {Node} node @returns {string} */
function shownText(node) {
  if (!(node instanceof Element)) return node instanceof Text ? node.data : "";
  if (!isLaidOut(node) && !(node instanceof SVGTitleElement)) return "";
  const isPlain = !node.firstElementChild && !node.shadowRoot && !(node instanceof HTMLSlotElement);
  return isPlain ? node.textContent : Array.from(childrenOf(node), textAmongOthers).join("");
}

/** With a space around it where it is set apart. @param {Node} node @returns {string} */
function textAmongOthers(node) {
  if (!(node instanceof Element)) return shownText(node);
  if (node.localName === "br") return " ";
  const { display, float, visibility } = getComputedStyle(node);
  if (visibility === "hidden") return Array.from(node.children, textAmongOthers).join("");
  const text = shownText(node);
  if (/^(del|s)$/.test(node.localName)) return text.trim() && `~~${text}~~`;
  const isInRow = () => {
    const outer = node.parentElement && getComputedStyle(node.parentElement);
    return outer?.display.endsWith("flex") && outer.flexDirection.startsWith("row");
  };
  return /^(inline|contents|none)/.test(display) || float !== "none" || isInRow() ? text : ` ${text} `;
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
      .map((node) => (label?.checkVisibility({ visibilityProperty: true }) ? shownText(node) : node.textContent))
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

/** The value of what is no form field. @param {Element} element @returns {string | null} */
function widgetValue(element) {
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement)
    return element.hasAttribute("value") ? `${element.value} of ${element.max}` : null;
  // With no label, its text is its name.
  if (element.hasAttribute("contenteditable") && labelOf(element))
    return getComputedStyle(element).getPropertyValue("-webkit-text-security") === "none" ? shownText(element) : null;
  return element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow");
}

/** @param {Element} element @returns {string} */
function stateOf(element) {
  const states = [];
  if (isPassword(element)) states.push("password");
  else if (element instanceof HTMLSelectElement)
    states.push(`= ${JSON.stringify(clip([...element.selectedOptions].map((option) => option.label).join(", ")))}`);
  else if (element instanceof HTMLInputElement && /checkbox|radio/.test(element.type))
    states.push(element.matches("[type=checkbox]:indeterminate") ? "mixed" : element.checked ? "checked" : "unchecked");
  else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    if (element.value && roleOf(element) !== "button") states.push(`= ${JSON.stringify(clip(element.value))}`);
    if (/date|time|month|week|color|number|file/.test(element.type)) states.push(`(${element.type})`);
    if (element.readOnly) states.push("read-only");
  } else if (element instanceof HTMLAnchorElement && element.hasAttribute("href"))
    states.push(clip(element.getAttribute("href"), 60));
  else if (element.hasAttributes()) {
    const value = widgetValue(element);
    if (value) states.push(`= ${JSON.stringify(clip(value))}`);
  }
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
