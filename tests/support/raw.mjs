// MCP by hand, for what a well-behaved client never sends.

import http from "node:http";

export const rpc = (method, params, id = 1) => JSON.stringify({ method, params, jsonrpc: "2.0", id });
export const toolCall = (name, args = {}, id = 1) => rpc("tools/call", { name, arguments: args }, id);

/** Unlike fetch, this can send any Host header. */
export function request(url, { method = "POST", headers = {}, body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const all = { "Content-Type": "application/json", ...headers };
    const sent = http.request(url, { method, headers: all, agent: false, ...options }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      const json = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
      resolve({ status: response.statusCode, headers: response.headers, text, json });
    });
    sent.on("error", reject).end(body);
  });
}
