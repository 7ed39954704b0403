// HTTPS hosts for the tests in isolated/, whose network has only loopback. There, one address that
// looks public and one that is private both lead to a server of the test's own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import https from "node:https";
import os from "node:os";
import { freePort } from "./window.mjs";

/** Serves `handle` as each of `names`, which look public, and as private.example and localhost. */
export async function startHosts(t, world, names, handle) {
  assert.deepEqual(Object.keys(os.networkInterfaces()), ["lo"], "run this through support/isolate");
  const [key, cert, hosts] = ["key.pem", "cert.pem", "hosts"].map((name) => `${world.top}/${name}`);
  fs.writeFileSync(hosts, `127.0.0.1 localhost\n11.0.0.1 ${names.join(" ")}\n10.0.0.1 private.example\n`);
  execFileSync("mount", ["--bind", hosts, "/etc/hosts"]);
  const alternatives = [...names, "private.example", "localhost"].map((name) => `DNS:${name}`).join();
  const extensions = ["-addext", `subjectAltName=${alternatives}`, "-addext", "basicConstraints=CA:FALSE"];
  const make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key, "-out", cert];
  execFileSync("openssl", [...make, ...extensions], { stdio: "ignore" });
  world.env.SSL_CERT_FILE = cert;

  const [port, hits] = [await freePort(), []];
  const server = https.createServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, (request, response) => {
    hits.push(request.headers.host.split(":")[0] + request.url);
    handle(request, response);
  });
  server.listen(port, "0.0.0.0");
  t.after(() => server.close().closeAllConnections());
  world.cleanups.push(() => execFileSync("umount", ["/etc/hosts"]));
  return { port, hits };
}
