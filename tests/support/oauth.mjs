// A world with a tunnel listener, and OAuth by hand.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { request, toolCall } from "./raw.mjs";
import { World } from "./world.mjs";

export const origin = "https://desk.example";
export const back = "https://app.example/back";
export const verifier = "v".repeat(43);

export const codeOn = (page) => page.match(/id="code">([^<]+)/)[1];
export const nextOn = (page) => page.match(/<a href="([^"]+)"/)[1].replaceAll("&amp;", "&");

export class Public {
  /** The owner's own proxy is played by this client, which sends the public Host. */
  static async start(t, options) {
    const world = await World.create(t, options);
    const { tunnel } = await world.serve("--tunnel", "external", "--public-url", origin);
    return new Public(world, tunnel.listen, origin);
  }

  constructor(world, listen, origin) {
    Object.assign(this, { world, listen, origin });
  }

  send(path, { headers, ...options } = {}) {
    return request(`http://${this.listen}${path}`, {
      headers: { Host: new URL(this.origin).host, ...headers },
      ...options,
    });
  }

  get = (path) => this.send(path, { method: "GET" });

  form(path, fields) {
    const headers = { "Content-Type": "application/x-www-form-urlencoded" };
    return this.send(path, { headers, body: String(new URLSearchParams(fields)) });
  }

  mcp = (token, body = toolCall("project_list"), headers = {}, more = {}) =>
    this.send("/mcp", { body, headers: { Authorization: `Bearer ${token}`, ...headers }, ...more });

  async register(metadata = {}) {
    const body = JSON.stringify({ client_name: "App", redirect_uris: [back], ...metadata });
    return (await this.send("/register", { body })).json;
  }

  authorize(client_id, more = {}) {
    const code_challenge = createHash("sha256").update(verifier).digest("base64url");
    const fields = { response_type: "code", client_id, redirect_uri: back, state: "s & t", code_challenge };
    return this.get(`/authorize?${new URLSearchParams({ ...fields, code_challenge_method: "S256", ...more })}`);
  }

  /** Follows the page on, and gives the query that the client is sent back with. */
  async returned(page) {
    const { status, headers } = page.status === 302 ? page : await this.get(nextOn(page.text));
    assert.equal(status, 302);
    const query = Object.fromEntries(new URL(headers.location).searchParams);
    assert.deepEqual([query.state, query.iss], ["s & t", this.origin]);
    return query;
  }

  async code(client_id, more = {}, flags = []) {
    const page = await this.authorize(client_id, more);
    assert.equal(page.status, 200, page.text);
    await this.world.cli("approve", codeOn(page.text), ...flags);
    return (await this.returned(page)).code;
  }

  redeem = (client_id, code, more = {}) =>
    this.form("/token", {
      grant_type: "authorization_code",
      client_id,
      code,
      code_verifier: verifier,
      redirect_uri: back,
      ...more,
    });

  refresh = (refresh_token, more = {}) => this.form("/token", { grant_type: "refresh_token", refresh_token, ...more });

  async signIn(client_id, more = {}, flags = []) {
    const code = await this.code(client_id, more, flags);
    return (await this.redeem(client_id, code, { redirect_uri: more.redirect_uri ?? back })).json;
  }

  steps = async () => (await this.world.cli("tunnel")).steps.map(({ done }) => (done ? "x" : "-")).join("");
}
