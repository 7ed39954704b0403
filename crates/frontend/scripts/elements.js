// Measures one element, and prepares it for the mouse and the keyboard.

/** The styles that are always worth telling, and those that are when they differ from these values.
 * @type {Record<string, string>} */
const STYLES = {
  display: "",
  color: "",
  "font-size": "",
  "font-weight": "",
  "font-family": "",
  "line-height": "normal",
  "background-color": "rgba(0, 0, 0, 0)",
  "background-image": "none",
  position: "static",
  "z-index": "auto",
  opacity: "1",
  visibility: "visible",
  overflow: "visible",
  transform: "none",
  "border-radius": "0px",
  "box-shadow": "none",
  "text-align": "start",
  "flex-direction": "row",
  "justify-content": "normal",
  "align-items": "normal",
  gap: "normal",
  "grid-template-columns": "none",
  flex: "0 1 auto",
  "max-width": "none",
  "box-sizing": "content-box",
  "pointer-events": "auto",
};

/** @param {number} x @param {number} y @returns {Element | null} */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (
    let inner = element?.shadowRoot?.elementFromPoint(x, y);
    inner && inner !== element;
    inner = element.shadowRoot?.elementFromPoint(x, y)
  )
    element = inner;
  return element;
}

/** @param {string | [number, number]} pointer @returns {Element} */
function find(pointer) {
  const element = typeof pointer === "string" ? elementOf(pointer) : elementAt(...pointer);
  if (!element) throw `invalid_argument: That point is outside the viewport of ${innerWidth}x${innerHeight}.`;
  return element;
}

/** @param {Element} element @returns {string} */
function selectorOf(element) {
  return `${clip(`<${element.localName}${element.id ? `#${element.id}` : ""}${[...element.classList].map((name) => `.${name}`).join("")}`, 160)}>`;
}

/** @param {Element} element @returns {boolean} */
function hasBackground(element) {
  return !/^rgba\(0, 0, 0, 0\) none/.test(getComputedStyle(element).background);
}

/** What is at its middle, from the top down. @param {Element} element @returns {Element[]} */
function stackAt(element) {
  const box = element.getBoundingClientRect();
  return document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2);
}

/** The filters that change a colour by itself, whatever is beside it. */
const TINTS = /(brightness|contrast|grayscale|hue-rotate|invert|opacity|saturate|sepia)\([^)]*\)/g;

/** The colours in which its text and what is behind that are drawn, or null over an image.
 * @param {Element} element @returns {number[][] | null} */
function coloursOf(element) {
  const layers = outwardFrom(element).map((own) => getComputedStyle(own));
  const paint = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(2, 1).getContext("2d", { willReadFrequently: true })
  );
  const pixel = (/** @type {number} */ x) => [...paint.getImageData(x, 0, 1, 1).data];
  const putBeneath = (/** @type {string} */ colour, width = 2) => {
    Object.assign(paint, { fillStyle: colour, globalCompositeOperation: "destination-over" });
    paint.fillRect(0, 0, width, 1);
  };
  putBeneath(layers[0].color, 1);
  for (const { backgroundImage, backgroundColor, opacity, filter } of layers) {
    if (backgroundImage !== "none" && pixel(1)[3] < 255) return null;
    putBeneath(backgroundColor);
    if (opacity === "1" && filter === "none") continue;
    paint.save();
    const tints = filter.match(TINTS)?.join(" ") ?? "none";
    Object.assign(paint, { globalCompositeOperation: "copy", globalAlpha: Number(opacity), filter: tints });
    paint.drawImage(paint.canvas, 0, 0);
    paint.restore();
  }
  const { colorScheme } = getComputedStyle(document.documentElement);
  const isDark =
    colorScheme.includes("dark") &&
    (!colorScheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches);
  putBeneath(isDark ? "#121212" : "white");
  return [0, 1].map((x) => pixel(x).slice(0, 3));
}

/** By WCAG's formula, against the colours of the elements around it, or else why it is unknown.
 * @param {Element} element @returns {{ratio: number, needed: number, behind: number[]} | string} */
function contrastOf(element) {
  const [style, stack] = [getComputedStyle(element), stackAt(element)];
  const isDrawn = (/** @type {Element} */ own) => own.matches("img,svg,canvas,video") || hasBackground(own);
  const other = stack.slice(stack.indexOf(element) + 1).find(isDrawn);
  if (other && !other.contains(element) && stack.includes(element)) return `it lies over ${selectorOf(other)}`;
  if (!element.checkVisibility({ opacityProperty: true })) return "it is not visible";
  const colours = coloursOf(element);
  if (!colours) return "of a background image";
  const linear = (/** @type {number} */ part) => (part <= 10 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);
  const [low, high] = colours
    .map(([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05)
    .sort((a, b) => a - b);
  const needed = Number.parseFloat(style.fontSize) >= (Number(style.fontWeight) >= 700 ? 18.66 : 24) ? 3 : 4.5;
  return { ratio: Math.floor((100 * high) / low) / 100, needed, behind: colours[1] };
}

/** @param {Element} element @returns {string} */
function describeContrast(element) {
  const contrast = contrastOf(element);
  if (typeof contrast === "string") return `Contrast: unknown, because ${contrast}`;
  const { ratio, needed, behind } = contrast;
  return `Contrast: ${ratio.toFixed(2)} on rgb(${behind.join(", ")}), which ${ratio >= needed ? "passes" : "fails"} AA (${needed})`;
}

/** With `last`, it gives the element an id. @param {string | [number, number]} pointer @param {number | null} last */
function measure(pointer, last) {
  lastId = Math.max(lastId, last ?? 0);
  const element = find(pointer);
  const [box, style] = [element.getBoundingClientRect(), getComputedStyle(element)];
  const [x, y, width, height] = [box.x, box.y, box.width, box.height].map((length) => Math.round(length * 10) / 10);
  const said = Object.entries(STYLES).filter(([name, usual]) => style.getPropertyValue(name) !== usual);
  const lines = [
    `Box: ${width}x${height} at ${x},${y}; padding ${style.padding}; border ${style.borderWidth}; margin ${style.margin}`,
    `Computed: ${said.map(([name]) => `${name}: ${clip(style.getPropertyValue(name), 80)}`).join("; ")}`,
  ];
  if (element instanceof SVGElement) {
    const use = element instanceof SVGUseElement ? element : element.querySelector("use");
    lines.push(
      `Drawn: fill ${style.fill}; stroke ${style.stroke}${use ? `; from ${clip(use.href.baseVal, 200)}` : ""}`,
    );
  }
  const named = (/** @type {Element} */ own) => (last === null ? "" : `${idOf(own)} `) + selectorOf(own);
  const [heading, parent] = [named(element), element.parentElement];
  if (parent) lines.push(`Inside: ${named(parent)}, display ${getComputedStyle(parent).display}`);
  let painter = /** @type {Element | null} */ (element);
  while (painter && !hasBackground(painter)) painter = painter.parentElement;
  if (clip(element.textContent) || element instanceof HTMLInputElement) lines.push(describeContrast(element));
  return { heading, lines, painter: painter && painter !== element ? named(painter) : null, lastId };
}

/** What takes a click for itself. */
const CONTROLS =
  "a[href],button,input,select,textarea,summary,[role=button],[role=link],[role=checkbox],[role=switch],[role=menuitem]";
/** As shares of a box's width and height. */
const SPOTS = [
  [0.5, 0.5],
  [0.25, 0.5],
  [0.02, 0.5],
  [0.5, 0.1],
  [0.05, 0.1],
  [0.95, 0.9],
];

/** Whether `inner` stands for all of `outer`, as a stretched link or a transparent field does.
 * @param {Element} inner @param {Element} outer @returns {boolean} */
function standsFor(inner, outer) {
  const { x, y, width, height } = outer.getBoundingClientRect();
  const isEverywhere = () =>
    SPOTS.every(([across, down]) => outwardFrom(elementAt(x + across * width, y + down * height)).includes(inner));
  const own = inner.getBoundingClientRect();
  return (
    inner.matches(":read-write") ||
    own.width * own.height > 0.6 * width * height ||
    clip(shownText(inner)) === clip(shownText(outer)) ||
    isEverywhere()
  );
}

/** What would get the mouse at a point that is meant for `element`.
 * @param {Element} element @param {number[]} point @param {boolean} isClick @returns {Element | null} */
function receiverAt(element, [x, y], isClick) {
  const [hit, root] = [elementAt(x, y), element.getRootNode()];
  // Text in a slot counts as its host's.
  if (root instanceof ShadowRoot && root.host === hit && root.elementsFromPoint(x, y).includes(element)) return element;
  const controlOf = (/** @type {Element} */ own) => (own instanceof HTMLLabelElement ? own.control : null);
  const path = outwardFrom(hit);
  const end = path.findIndex((own) => own === element || controlOf(own) === element);
  if (end < 0) return hit;
  const isOther = (/** @type {Element} */ own) =>
    isClick &&
    own.matches(CONTROLS) &&
    own !== controlOf(element) &&
    (path[end] !== element || !standsFor(own, element));
  return path.slice(0, end).find(isOther) ?? element;
}

/** Brings it into view, and gives a point at which the mouse meets it. @param {string | [number, number]} id @param {boolean} isClick @returns {number[]} */
function aim(id, isClick) {
  if (typeof id !== "string") return find(id) && id;
  const element = elementOf(id);
  if (isClick && element.matches(":disabled")) throw `refused: ${id} is disabled.`;
  let cover = null;
  // A field can be out of sight, with its label drawn in its place.
  const { labels } = /** @type {HTMLInputElement} */ (element);
  for (const target of [element, ...(labels ?? [])]) {
    for (const block of /** @type {const} */ (["nearest", "center"])) {
      target.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      for (const box of target.getClientRects()) {
        const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
        const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
        for (const [across, down] of SPOTS) {
          const point = [left + across * width, top + down * height];
          const receiver = receiverAt(element, point, isClick);
          if (receiver === element) return point;
          cover ??= receiver;
        }
      }
    }
  }
  throw `conflict: ${id} ${cover ? `is covered by ${selectorOf(cover)}` : "is not visible"}, so the mouse cannot reach it.`;
}

/** @param {string} id @returns {HTMLElement} */
function focusOn(id) {
  const element = /** @type {HTMLElement} */ (elementOf(id));
  element.focus();
  if (!element.matches(":focus-within")) throw `invalid_argument: ${id} does not take the focus.`;
  return element;
}

/** @param {Element} element */
function announce(element) {
  for (const kind of ["input", "change"]) element.dispatchEvent(new Event(kind, { bubbles: true }));
}

/** Keys go where the focus is, which a page can move. @param {string | null} id @param {boolean} typesNothing */
function beginKey(id, typesNothing) {
  if (id) focusOn(id);
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  if (typesNothing || !element) return;
  if (isPassword(element)) throw "refused: That is a password field, which is never filled or read.";
  if (element instanceof HTMLIFrameElement)
    throw "refused: The focus is inside a frame, where the field cannot be checked.";
}

/** Tells whether the text still has to be typed. @param {string} id @param {string} text @returns {boolean} */
function beginFill(id, text) {
  const element = elementOf(id);
  if (
    !/textbox|slider|searchbox|spinbutton|combobox/.test(roleOf(element)) ||
    !(element.matches(":read-write") || element.matches("input[type=color]:enabled,input[type=range]:enabled"))
  )
    throw `invalid_argument: ${id} is not a field that can be filled.`;
  beginKey(id, false);
  if (element instanceof HTMLInputElement && /date|time|month|week|color|range|number/.test(element.type)) {
    const trial = document.createElement("input");
    for (const name of ["type", "min", "max", "step", "value"])
      if (element.hasAttribute(name)) trial.setAttribute(name, element.getAttribute(name) ?? "");
    trial.value = text;
    if (trial.value.toLowerCase() !== text.toLowerCase())
      throw `invalid_argument: ${id} does not take that value. It is of type ${element.type}.`;
    element.value = text;
    announce(element);
    return false;
  }
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
  else getSelection()?.selectAllChildren(element);
  return true;
}

/** @param {string} id @param {string} wanted */
function select(id, wanted) {
  const element = focusOn(id);
  if (!(element instanceof HTMLSelectElement))
    throw `invalid_argument: ${id} is not a <select>. Click it, and then its option.`;
  const options = [...element.options].filter((option) => !option.matches(":disabled"));
  const option = options.find(({ label }) => label === wanted) ?? options.find(({ value }) => value === wanted);
  if (!option) throw `not_found: Its options are: ${options.map(({ label }) => label).join(", ")}`;
  option.selected = true;
  announce(element);
}

/** @param {string | null} id @param {number | null} distance */
function scrollOn(id, distance) {
  if (id && distance === null) return elementOf(id).scrollIntoView({ block: "center", behavior: "instant" });
  (scrollerOf(id ? elementOf(id) : elementAt(innerWidth / 2, innerHeight / 2)) ?? window).scrollBy({
    top: distance ?? innerHeight * 0.9,
    behavior: "instant",
  });
}

const EXPORTS = {
  tree,
  rest,
  find,
  measure,
  aim,
  focus: (/** @type {string} */ id) => void focusOn(id),
  beginKey,
  beginFill,
  select,
  scrollOn,
};
