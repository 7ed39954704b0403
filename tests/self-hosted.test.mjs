// The self-hosted route for real: sshd, `ssh -R` and Caddy with TLS, all on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import { test } from "node:test";
import tls from "node:tls";
import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { codeOn, nextOn } from "./support/oauth.mjs";
import { freePort, Window } from "./support/window.mjs";
import { until, World } from "./support/world.mjs";

async function startServer(world) {
  const [sshPort, remotePort, httpsPort] = [await freePort(), await freePort(), await freePort()];
  const at = (name) => `${world.top}/${name}`;
  for (const key of ["host", "user"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", at(key)]);
  if (process.getuid() === 0) fs.mkdirSync("/run/sshd", { recursive: true });
  world.write({
    "../sshd": `ListenAddress 127.0.0.1:${sshPort}\nHostKey ${at("host")}\nAuthorizedKeysFile ${at("user.pub")}\nStrictModes no\nPidFile none\n`,
    "../known": `[127.0.0.1]:${sshPort} ${world.read("../host.pub")}`,
    "../ssh": `Host relay\nHostName 127.0.0.1\nPort ${sshPort}\nUser ${os.userInfo().username}\nIdentityFile ${at("user")}\nUserKnownHostsFile ${at("known")}\n`,
    // ssh finds its configuration by the account, whatever HOME is.
    "../bin/ssh": `#!/bin/sh\nexec /usr/bin/ssh -F '${at("ssh")}' "$@"\n`,
    "../Caddyfile": `{\nadmin off\nskip_install_trust\nauto_https disable_redirects\n}\nlocalhost:${httpsPort} {\nbind 127.0.0.1\nreverse_proxy 127.0.0.1:${remotePort}\n}\n`,
  });
  fs.chmodSync(at("bin/ssh"), 0o755);
  const sshd = world.spawn(["-D", "-e", "-f", at("sshd")], ["/usr/sbin/sshd"]);
  const caddy = world.spawn(["run", "--config", at("Caddyfile")], ["caddy"]);
  await until(() => sshd.output.includes("listening") && caddy.output.includes("certificate obtained"));
  const authority = `${world.home}/.local/share/caddy/pki/authorities/local/root.crt`;
  tls.setDefaultCACertificates([fs.readFileSync(authority, "utf8")]);
  Object.assign(world.env, { SSL_CERT_FILE: authority, PATH: `${at("bin")}:${world.env.PATH}` });
  return { origin: `https://localhost:${httpsPort}`, remotePort, caddy };
}

/** What an app keeps for the official client's OAuth flow. */
function storage() {
  const kept = {};
  const redirectUrl = "http://127.0.0.1:9/back";
  return {
    kept,
    redirectUrl,
    clientMetadata: {
      client_name: "Official client",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
    },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void Object.assign(kept, { client }),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void Object.assign(kept, { tokens }),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void Object.assign(kept, { verifier }),
    redirectToAuthorization: (page) => void Object.assign(kept, { page }),
  };
}

test("the official client signs in over TLS and SSH, outlasts a restart and is cut off by a revoke", async (t) => {
  const world = await World.create(t, { files: { a: "alpha" } });
  const { origin, remotePort, caddy } = await startServer(world);
  await world.cli("tunnel", "ssh", "--target", "relay", "--public-url", origin, "--remote-port", `${remotePort}`);
  const window = await Window.open(world);
  const done = (steps) =>
    until(async () => (await window.script("return document.querySelectorAll('.steps .done').length")) === steps);
  await window.click("Connect");
  await done(2);
  await window.picture("connect");

  const authProvider = storage();
  const { kept } = authProvider;
  const transport = () => new StreamableHTTPClientTransport(new URL(`${origin}/mcp`), { authProvider });
  const first = transport();
  await assert.rejects(world.connect(first), UnauthorizedError);
  const page = await (await fetch(kept.page)).text();
  await window.type("Code", codeOn(page));
  await window.picture("sign-in-code");
  await window.click("Continue");
  await window.tick("run commands");
  await window.picture("sign-in-terms");
  await window.click("Allow access");
  const onward = async () => (await fetch(origin + nextOn(page), { redirect: "manual" })).headers.get("location");
  await first.finishAuth(new URL(await until(onward)).searchParams);

  const client = await world.connect(transport());
  await done(3);
  await client.listTools();
  assert.match(await client.call("file_read", { path: "a" }), /alpha/);
  assert.match(await client.call("execute_shell", { command: "true" }), /^refused/);
  await done(5);
  await window.picture("connected");

  await world.cli("stop");
  await world.serve();
  await until(async () => (await world.cli("tunnel")).steps.every((step) => step.done));
  const before = kept.tokens.refresh_token;
  kept.tokens.access_token = "expired";
  assert.match(await client.call("file_read", { path: "a" }), /alpha/);
  assert.notEqual(kept.tokens.refresh_token, before);
  assert.equal((await world.run("doctor")).code, 0);

  await world.cli("client", "revoke", "Official client");
  await assert.rejects(client.call("file_read", { path: "a" }));

  // The client's earlier calls say nothing about an address that has failed since.
  caddy.kill("SIGKILL");
  await until(async () => /fault .*reached from outside/.test((await world.run("doctor")).stdout));
});
