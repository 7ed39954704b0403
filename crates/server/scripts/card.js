// Shows the reply that the host passes on. It calls no tool, and all that it shows stays text.

/** How a reply starts, its label and its look. @type {[RegExp, string, string][]} */
const KINDS = [
  [/^pending: /, "Waits for you", "waiting"],
  [/^running/, "Running", "waiting"],
  [/^exit 0 /, "Finished", ""],
  [/^(exit |cancelled |[a-z_]+: )/, "Failed", "failed"],
  [/^(Changes|There is no git)/, "Changes", ""],
  [/^.+ on \w+\. Mode /, "Project", ""],
];

/** @param {object} message */
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/** @param {string} text */
function show(text) {
  const [first, ...lines] = text.split("\n");
  const [, label, look] = KINDS.find(([start]) => start.test(first)) ?? [null, "Done", ""];
  const [kind, title, body] = ["#kind", "#title", "main"].map(
    (name) => /** @type {HTMLElement} */ (document.querySelector(name)),
  );
  Object.assign(kind, { textContent: label, className: look });
  const id = first.match(/act_\w+/)?.[0];
  title.textContent =
    look === "waiting" && first.startsWith("pending")
      ? `Decide it in Deskgate, or with: deskgate approve ${id}`
      : first;
  /** @type {Record<string, string>} */
  const looks = label === "Changes" ? { "+": "added", "-": "removed", "@": "place" } : {};
  body.replaceChildren(
    ...lines.map((line) =>
      Object.assign(document.createElement("div"), { textContent: line || " ", className: looks[line[0]] ?? "" }),
    ),
  );
  send({ method: "ui/notifications/size-changed", params: { height: document.body.scrollHeight } });
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  const theme = data.result?.hostContext?.theme ?? data.params?.theme;
  if (theme) document.documentElement.style.colorScheme = theme;
  if (data.id === 1 && data.result) send({ method: "ui/notifications/initialized", params: {} });
  else if (data.method === "ui/notifications/tool-result") show(String(data.params.content?.[0]?.text ?? ""));
  else if (data.method && data.id !== undefined) send({ id: data.id, result: {} });
});
send({
  id: 1,
  method: "ui/initialize",
  params: { protocolVersion: "2026-01-26", appInfo: { name: "Deskgate", version: "1" }, appCapabilities: {} },
});
