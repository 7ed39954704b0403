// A small site of the test's own, open in the managed browser.

import { once } from "node:events";
import http from "node:http";
import { idOf } from "./apps.mjs";
import { idIn, World } from "./world.mjs";

/** A server of the test's own, which counts what reaches it. */
export async function serve(t, pages) {
  const server = http.createServer((request, response) => {
    server.hits++;
    const page = pages[request.url];
    if (typeof page === "function") page(response);
    else if (page?.startsWith("http")) response.writeHead(302, { location: page }).end();
    else response.writeHead(page ? 200 : 404, { "content-type": "text/html" }).end(page);
  });
  server.on("upgrade", (_, socket) => ++server.hits && socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return Object.assign(server, { hits: 0, origin: `http://localhost:${server.address().port}` });
}

export async function open(t, pages, args) {
  const [world, site] = [await World.create(t, { mode: "edit" }), await serve(t, pages)];
  await world.cli("project", "set", "app", "--dev-url", site.origin);
  const client = await world.stdio();
  const first = await client.call("frontend_session_start", args);
  const call = (tool, more) => client.call(`frontend_${tool}`, { id: idIn(first, "web"), ...more });
  const act = (action, words, more) => call("act", { action, element: words && idOf(first, words), ...more });
  return { world, client, site, first, call, act };
}
