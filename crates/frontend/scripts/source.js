// Reads what development builds of React, Vue and Svelte note about an element. It runs in the page's world.

/** @typedef {{tag: string, file: string, line?: number, column?: number}} Step */
/** @typedef {Record<string, any>} Notes */

const MOST_STEPS = 60;
/** @type {Map<string, Promise<string | undefined>>} */
const maps = new Map();

/** A module's source map, in base64. @param {string} url @returns {Promise<string | undefined>} */
async function fetchMap(url) {
  const address = (await (await fetch(url, { cache: "force-cache" })).text()).match(/sourceMappingURL=(\S+)\s*$/)?.[1];
  if (!address || address.startsWith("data:")) return address?.split(",")[1];
  const bytes = new Uint8Array(await (await fetch(new URL(address, url))).arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** React 18 notes a place. React 19 keeps the stack of the call, whose first frame is its own. @param {Notes} fiber @returns {Promise<Step>} */
async function reactStep(fiber) {
  const { type, _debugSource: place, _debugStack: error } = fiber;
  const tag =
    typeof type === "string"
      ? type
      : (type?.displayName ?? type?.name ?? type?.render?.name ?? type?.type?.name ?? "") || "?";
  if (place) return { tag, file: place.fileName, line: place.lineNumber, column: place.columnNumber - 1 };
  const frame = String(error?.stack)
    .split("\n")
    .slice(1)
    .find((line) => !/jsxDEV|\bjsxs?\b \(|createElement|_jsx-|\/jsx-(dev-)?runtime/.test(line));
  const [, file, line, column] = frame?.match(/(https?:\/\/.+?):(\d+):(\d+)\)?$/) ?? [];
  if (!file || file.includes("/node_modules/")) return { tag, file: "" };
  if (!maps.has(file))
    maps.set(
      file,
      fetchMap(file).catch(() => undefined),
    );
  return (await maps.get(file)) ? { tag, file, line: Number(line), column: Number(column) - 1 } : { tag, file };
}

/** @param {Notes} element @returns {Promise<[string, Step[]] | undefined>} */
async function stepsOf(element) {
  /** @type {(first: Notes | undefined, next: (own: Notes) => Notes | undefined) => Notes[]} */
  const chain = (first, next) => {
    const all = [];
    for (let own = first; own && all.length < MOST_STEPS; own = next(own)) all.push(own);
    return all;
  };
  const [fiber, svelte, vnode] = [
    element[Object.keys(element).find((key) => key.startsWith("__reactFiber$")) ?? ""],
    element.__svelte_meta,
    element.__vnode,
  ];
  if (fiber) return ["React", await Promise.all(chain(fiber, (own) => own._debugOwner).map(reactStep))];
  if (svelte) {
    const around = chain(svelte.parent, (own) => own.parent).filter((own) => own.type === "component");
    // Svelte 4, which notes an offset too, counts lines from 0.
    const own = { ...svelte.loc, tag: element.localName, line: svelte.loc.line + Number("char" in svelte.loc) };
    return [
      "Svelte",
      [
        own,
        ...around.map(({ componentTag, file, line, column }) => ({ tag: componentTag ?? "?", file, line, column })),
      ],
    ];
  }
  if (!vnode) return undefined;
  // A node's context is the component whose template has it, even inside another's slot.
  const tagOf = (/** @type {Notes} */ { type }) =>
    typeof type === "string" ? type : (type.__name ?? type.name ?? type.__file?.match(/(\w+)\.vue$/)?.[1] ?? "?");
  return [
    "Vue",
    chain(vnode, (own) => own.ctx?.vnode).map((own) => ({ tag: tagOf(own), file: own.ctx?.type.__file ?? "" })),
  ];
}

const SOURCE_OF = async (/** @type {Element} */ element) => {
  const text = [...element.childNodes]
    .find((node) => node instanceof Text && node.data.trim())
    ?.textContent?.trim()
    .slice(0, 30);
  const marks = [element.id, ...element.classList, text].filter(Boolean);
  for (let own = /** @type {Element | null} */ (element); own; own = own.parentElement) {
    const found = await stepsOf(own);
    if (found)
      return {
        framework: found[0],
        marks,
        maps: Object.fromEntries(
          (await Array.fromAsync(maps, async ([file, map]) => [file, await map])).filter(([, map]) => map),
        ),
        steps: own === element ? found[1] : [{ tag: element.localName, file: "" }, ...found[1]],
      };
  }
  return {};
};
