// Lists the page's elements, and keeps their ids.

const MOST_LINES = 600;
const MOST_CHARACTERS = 14000;
const MOST_KINDS = 40;
/** What can be in view, wherever it is in the document. */
const FLOATING = "dialog,[role=dialog],[role=alert],[role=status],[aria-live],[popover]";
/** The roles whose name is their text. */
const NAMED_BY_TEXT =
  /^(button|link|heading|option|tab|menuitem.*|checkbox|radio|switch|img|textbox|combobox|iframe|canvas|video)$/;

/** An id is for an element as the client saw it, since a framework can reuse one for other content.
 * @type {WeakMap<Element, {id: string, identity: string}>} */
const known = new WeakMap();
/** @type {Map<string, WeakRef<Element>>} */
const byId = new Map();
let lastId = 0;
let changedAt = performance.now();
new MutationObserver((records) => {
  changedAt = performance.now();
  for (const { target, attributeName, oldValue } of records) {
    if (attributeName !== "type" || oldValue !== "password" || !(target instanceof HTMLElement)) continue;
    passwords.add(target);
    target.style.setProperty("-webkit-text-security", "disc", "important");
  }
}).observe(document, {
  subtree: true,
  childList: true,
  characterData: true,
  attributes: true,
  attributeOldValue: true,
});

/** @param {Element} element @returns {string} */
function nameOf(element) {
  return clip(labelOf(element) || (/textbox|combobox/.test(roleOf(element)) ? "" : element.textContent));
}

/** The elements of a tag, by their name. */
const namesakesAmong = oncePerCall((/** @type {string} */ tag) =>
  Map.groupBy(document.getElementsByTagName(tag), nameOf),
);

/** The row, card or other repeated thing that holds an element. @param {Element} element @returns {Element | undefined} */
function itemOf(element) {
  const isLike = (/** @type {Element} */ own, /** @type {Element | null} */ other) =>
    other?.localName === own.localName &&
    other.classList[0] === own.classList[0] &&
    other.getElementsByTagName(element.localName).item(0) !== null &&
    // Where its name alone tells it apart, these are parts of a layout and no list.
    (element.getRootNode() !== document || namesakesAmong(element.localName).get(nameOf(element))?.length !== 1);
  for (let [own, left] = [element.parentElement, 6]; own && left-- > 0; own = own.parentElement) {
    const isRepeated =
      own.matches("tr,li,[role=row],[role=listitem]") ||
      isLike(own, own.nextElementSibling) ||
      isLike(own, own.previousElementSibling);
    if (isRepeated && !own.children[29] && textOf(own) !== element.textContent) return own;
  }
}

/** What it is called, and for a control in a list, what its item starts with. @param {Element} element @returns {string} */
function identityOf(element) {
  const role = roleOf(element);
  if (!element.matches(NOTABLE) || !NAMED_BY_TEXT.test(role)) return role;
  const row = itemOf(element);
  return `${role} ${nameOf(element)} ${clip(row && textOf(row), 40)}`;
}

/** @param {Element} element @returns {string} */
function idOf(element) {
  const [seen, identity] = [known.get(element), identityOf(element)];
  if (seen?.identity === identity) return seen.id;
  const id = `e${++lastId}`;
  byId.delete(seen?.id ?? "");
  byId.set(id, new WeakRef(element));
  known.set(element, { id, identity });
  return id;
}

/** @param {string} id @returns {Element} */
function elementOf(id) {
  const element = byId.get(id)?.deref();
  if (element?.isConnected && known.get(element)?.identity === identityOf(element)) return element;
  throw `stale: ${clip(id, 20)} is not on the page, or has become something else. Take a new snapshot.`;
}

/** What an element's line says, and whether what is inside it needs lines too.
 * @param {Element} element @returns {[string, boolean]} */
function summary(element) {
  const [role, tag] = [roleOf(element), element.localName];
  const quoted = (/** @type {string} */ text) => (text ? ` ${JSON.stringify(text)}` : "");
  const hasControls = Boolean(element.shadowRoot || (element.firstElementChild && element.querySelector(NOTABLE)));
  if (element instanceof HTMLTableRowElement) {
    const cells = [...element.cells]
      .slice(0, 30)
      .map((cell) => (hasControls && cell.querySelector(NOTABLE) ? "" : clip(shownText(cell), 60)));
    return [`row ${cells.join("|")}`, hasControls];
  }
  if (NAMED_BY_TEXT.test(role)) {
    const text =
      /select|textarea|iframe/.test(tag) || (tag === "svg" && !element.querySelector("text")) ? "" : shownText(element);
    const inner = () => element.querySelector("[alt],[aria-label]");
    const name =
      clip(labelOf(element) || text) ||
      clip(element.getAttribute("title") ?? (inner() && labelOf(/** @type {Element} */ (inner()))));
    const isDecoration = tag === "svg" && !name;
    return [
      isDecoration ? "" : role + quoted(name) + stateOf(element),
      hasControls && tag !== "svg" && Boolean(element.querySelector("a[href],button,input,select,textarea")),
    ];
  }
  const control = element instanceof HTMLLabelElement ? element.control : null;
  // Where a checkbox is hidden, its label is drawn and clicked in its place.
  if (control && !control.checkVisibility({ visibilityProperty: true }))
    return [roleOf(control) + quoted(clip(shownText(element))) + stateOf(control), false];
  if (tag === "pre") return [tag + quoted(clip(shownText(element), 200)), false];
  const nodes = element.matches("details:not([open])") ? [] : [...childrenOf(element)];
  const hasText = nodes.some((node) => node instanceof Text && node.data.trim() !== "");
  const isInline = (/** @type {Element} */ child) =>
    /^(b|i|em|strong|code|span|small|br|mark|sub|sup|u|kbd|time|abbr|del|ins|s)$/.test(child.localName);
  const isInSentence = (/** @type {Node} */ node) =>
    !(node instanceof Element) ||
    node instanceof HTMLAnchorElement ||
    (isInline(node) && node.localName !== "br" && !node.querySelector(NOTABLE));
  const own = hasText
    ? clip(nodes.map((node) => (isInSentence(node) ? textAmongOthers(node) : " ")).join(""), 200)
    : "";
  const isLeaf = own !== "" && !hasControls && [...element.children].every(isInline);
  const text = isLeaf ? clip(shownText(element), 200) : own;
  // Such a cell is in its row's line, and such a label is its field's name.
  if ((/^t[dh]$/.test(tag) && !hasControls) || (element instanceof HTMLLabelElement && element.control && !hasControls))
    return ["", false];
  const name =
    text && !(element instanceof HTMLLabelElement && element.control) ? text : clip(element.getAttribute("aria-label"));
  return [
    role || name || element.hasAttribute("tabindex") ? (role || tag) + quoted(name) + stateOf(element) : "",
    !isLeaf,
  ];
}

/** @param {Element} element @returns {boolean} */
function meetsViewport(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return right > 0 && left < innerWidth && bottom > 0 && top < innerHeight;
}

/** Whether it is transparent, or fixed beside the viewport. @param {Element} element @returns {boolean} */
function isPutAway(element) {
  const { opacity, pointerEvents, position } = getComputedStyle(element);
  const isOverlay = position === "fixed" || element.role === "dialog";
  if (opacity !== "0" && !isOverlay) return false;
  const controls = [...element.querySelectorAll(NOTABLE)];
  // A field that is drawn over is often transparent, and so are buttons until the mouse comes near.
  if (opacity === "0") return (isOverlay && pointerEvents === "none") || !(element.matches(NOTABLE) || controls[0]);
  const { width, left, right } = element.getBoundingClientRect();
  return position === "fixed" && width > 0 && (right <= 0 || left >= innerWidth) && !controls.some(meetsViewport);
}

/** What scrolls this element up and down, unless the page does. @param {Element | null} element @returns {Element | undefined} */
function scrollerOf(element) {
  const scrolls = (/** @type {Element} */ own) =>
    /auto|scroll/.test(getComputedStyle(own).overflowY) &&
    (own === document.body
      ? // Otherwise the body's setting goes to the page.
        getComputedStyle(document.documentElement).overflow !== "visible" &&
        own.scrollHeight > document.body.offsetHeight
      : own !== document.documentElement && own.scrollHeight > own.clientHeight);
  return outwardFrom(element).find(scrolls);
}

/** What scrolls in the place of a page that fits the viewport. @returns {Element | undefined} */
function mainScroller() {
  const own = scrollerOf(elementAt(innerWidth / 2, innerHeight / 2));
  const isMain =
    own &&
    own.clientHeight > innerHeight / 2 &&
    own.localName !== "textarea" &&
    getComputedStyle(own).flexDirection !== "column-reverse";
  return isMain && document.documentElement.scrollHeight <= innerHeight ? own : undefined;
}

/** Whether it cuts off all that is in it and is not fixed. @param {Element} element @returns {boolean} */
function isFolded(element) {
  const { overflowY, display } = getComputedStyle(element);
  return overflowY === "hidden" && display !== "inline" && element !== document.body && element.clientHeight === 0;
}

/** Whether it is placed on the viewport itself. @param {Element} element @returns {boolean} */
function isFloating(element) {
  return element instanceof HTMLElement && getComputedStyle(element).position === "fixed" && !element.offsetParent;
}

/** What fills the viewport and has nothing to use, such as a spinner. */
function coverOf() {
  const top = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  return [top, top?.parentElement].find(
    (own) =>
      own &&
      getComputedStyle(own).position === "fixed" &&
      own.clientWidth >= innerWidth &&
      own.clientHeight >= innerHeight &&
      !own.querySelector(NOTABLE.replace("img,", "")),
  );
}

/** One element of each kind whose text is hard to read. @param {Element[]} elements @returns {string[]} */
function faintAmong(elements) {
  const hasText = (/** @type {Element} */ own) =>
    [...own.childNodes].some((node) => node instanceof Text && node.data.trim() !== "") &&
    !own.closest(":disabled,[aria-disabled=true]");
  const kindOf = (/** @type {Element} */ own) =>
    [own.getAttribute("style"), ...outwardFrom(own).slice(0, 3).map(selectorOf)].join().replaceAll(/#[^.>]*/g, "");
  const isInView = (/** @type {Element} */ own) => {
    const { top, bottom } = own.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  };
  const kinds = [...Map.groupBy(elements.filter(isInView).filter(hasText), kindOf).values()].slice(0, MOST_KINDS);
  return kinds.flatMap(([element]) => {
    // Only then is it known what lies behind it.
    if (!stackAt(element).includes(element)) return [];
    const contrast = contrastOf(element);
    return typeof contrast !== "string" && contrast.ratio < contrast.needed
      ? [`${idOf(element)} ${contrast.ratio.toFixed(2)}`]
      : [];
  });
}

/** What a picture shows and a list of elements does not. @param {Element | null | undefined} cover @param {string[]} faint */
function remarks(cover, faint) {
  const wide = document.documentElement.scrollWidth;
  const reaches = (/** @type {Element} */ own) => Math.abs(own.getBoundingClientRect().right + scrollX - wide) < 1;
  const widest = wide > innerWidth && [...document.querySelectorAll("body *")].slice(0, 3000).find(reaches);
  return [
    cover ? `${selectorOf(cover)} covers the page.` : "",
    wide > innerWidth
      ? `The page overflows sideways, to ${wide} px${widest ? ` with ${selectorOf(widest)}` : ""}.`
      : "",
    faint.length > 0 ? `Contrast below AA in view, one of each kind: ${faint.join(", ")}` : "",
  ].filter(Boolean);
}

/** @param {Element} top @param {boolean} isNear @param {string} wanted @returns {{found: [Element, number, string][], isCut: boolean}} */
function collect(top, isNear, wanted) {
  /** @type {[Element, number, string][]} */
  const found = [];
  /** @type {[Element, number, boolean][]} */
  const waiting = [[top, 0, false]];
  const enter = (/** @type {Element} */ element, /** @type {number} */ depth, isInFold = false) => {
    for (const child of [...childrenOf(element)].reverse())
      if (child instanceof Element) waiting.push([child, Math.min(depth, 12), isInFold]);
  };
  let characters = 0;
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const [element, depth, isInFold] = next;
    if (found.length >= MOST_LINES || characters > MOST_CHARACTERS) return { found, isCut: true };
    const isVisible = element.checkVisibility({ visibilityProperty: true });
    if ((!isVisible && !isLaidOut(element)) || (element.hasAttributes() && isPutAway(element))) continue;
    const isCutOff = (isInFold && !isFloating(element)) || (element.hasAttributes() && isFolded(element));
    // What is inside it can still show itself.
    if (isCutOff || (!isVisible && getComputedStyle(element).visibility !== "visible")) {
      enter(element, depth, isCutOff);
      continue;
    }
    const box = isNear && element.getBoundingClientRect();
    if (
      box &&
      box.height > 0 &&
      (box.bottom < -innerHeight / 4 || box.top > innerHeight * 1.5) &&
      element.childElementCount < 50 &&
      element !== top
    ) {
      if ([...element.querySelectorAll(FLOATING)].some(meetsViewport)) enter(element, depth);
      continue;
    }
    const [line, hasMore] = summary(element);
    const isShown =
      line !== "" &&
      (!wanted ||
        line.toLowerCase().includes(wanted) ||
        (line.includes("…") && !hasMore && shownText(element).toLowerCase().includes(wanted)));
    if (isShown) {
      found.push([element, wanted ? 0 : depth, line]);
      characters += line.length + depth + 6;
    }
    // What was asked for by its text comes with its controls.
    if (isShown && wanted && hasMore && /^(row|listitem)/.test(line))
      found.push(...collect(element, false, "").found.slice(1, 10));
    else if (hasMore) enter(element, depth + Number(isShown));
  }
  return { found, isCut: false };
}

/** @param {number} last @param {string | null} inside @param {string | null} text @param {boolean} isPictured */
function tree(last, inside, text, isPictured) {
  lastId = Math.max(lastId, last);
  const [top, wanted] = [
    inside ? elementOf(inside) : (document.body ?? document.documentElement),
    text?.toLowerCase() ?? "",
  ];
  let { found, isCut } = collect(top, false, wanted);
  const isNear = isCut && !wanted && !inside;
  if (isNear) ({ found, isCut } = collect(top, true, ""));
  const lines = found.map(([element, depth, line]) => `${" ".repeat(depth)}${idOf(element)} ${line}`);
  const [cover, scroller] = [coverOf(), mainScroller()];
  return {
    title: clip(document.title),
    url: location.href,
    lines,
    lastId,
    isCut,
    isNear,
    isCovered: Boolean(cover),
    remarks: remarks(cover, isPictured ? faintAmong(found.map(([element]) => element)) : []),
    scrolled: Math.round(scroller?.scrollTop ?? scrollY),
    height: (scroller ?? document.documentElement).scrollHeight,
  };
}

/** For how many milliseconds the document has not changed, and whether it is covered. @returns {[number, boolean]} */
function rest() {
  const isMoving = document
    .getAnimations()
    .some(
      (animation) => animation.playState === "running" && Number(animation.effect?.getComputedTiming().endTime) < 1000,
    );
  return [isMoving ? 0 : Math.round(performance.now() - changedAt), Boolean(coverOf())];
}
