import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import { test } from "node:test";
import { idIn, startShell as start, until } from "../support/world.mjs";

/** A second machine, in a network namespace of its own, that serves the project's folder on port 80. */
async function startNeighbour(world) {
  assert.deepEqual(Object.keys(os.networkInterfaces()), ["lo"], "run this through support/isolate");
  const server = world.spawn(["--net", "sh", "-c", "echo ready; exec python3 -m http.server 80"], ["unshare"], {
    cwd: world.project,
  });
  await until(() => server.output.includes("ready"));
  const script = `ip link add near type veth peer name far netns ${server.pid}; ip address add 12.0.0.1/24 dev near; ip link set near up
    nsenter --net -t ${server.pid} sh -ec 'ip address add 12.0.0.2/24 dev far; ip link set far up'
    printf '127.0.0.1 localhost loop.example\\n12.0.0.1 self.example\\n12.0.0.2 a.example b.example mirror.example\\n' > ${world.top}/hosts
    mount --bind ${world.top}/hosts /etc/hosts`;
  execFileSync("sh", ["-ec", script]);
  world.cleanups.push(() => execFileSync("umount", ["--lazy", "/etc/hosts"]));
  await until(() => fetch("http://12.0.0.2/page").catch(() => false));
}

test("the proxy reaches granted hosts, for that job alone, and never this computer", async (t) => {
  const { world, client, sh, allowed } = await start(t, { mode: "project", files: { page: "served" } });
  await startNeighbour(world);
  assert.match(await sh("curl -sS a.example/page"), /^exit [67]/);
  assert.match(await sh("curl -sS unknown.example"), /Ask with network/);

  const network = ["a.example"];
  await world.cli("approve", await client.ask("execute_shell", { command: "true", network }), "--always");
  assert.match(
    await sh("curl -sS a.example/page; curl -sS --proxytunnel a.example/page", { network }),
    /\nservedserved$/,
  );
  assert.match(
    await sh("curl -fsS b.example/page || curl -fsS a.example:81", { network }),
    /^exit 22.*refused b.example, a.example:81/s,
  );
  for (const settings of ["$GRADLE_OPTS", "$(cat ~/.m2/settings.xml)"]) {
    const [port, password] = ["[pP]ort[=>]\\K\\d+", "[pP]assword[=>]\\K[^ <]+"].map(
      (pattern) => `$(echo "${settings}" | grep -oP '${pattern}' | head -1)`,
    );
    assert.match(await sh(`curl -sSx "job:${password}@127.0.0.1:${port}" a.example/page`, { network }), /\nserved$/);
  }
  assert.match(await sh("curl -sS --noproxy '*' 12.0.0.2/page", { network }), /^exit 7/);
  assert.match(await sh("curl -sS --noproxy '*' unknown.example", { network }), /which this tool ignores/);
  assert.match(await sh("curl -s b.example; sleep 100", { network, wait_seconds: 2 }), /^running.*refused b.example/s);
  assert.match(
    await allowed("curl -s a.example:81", { network: ["a.example:81"] }),
    /could not connect to a.example:81/,
  );
  await world.cli("deny", await client.ask("execute_shell", { command: "true", network: ["a.example", "b.example"] }));

  await world.cli("settings", "set", "registry_hosts", '["mirror.example"]');
  assert.match(await allowed("curl -sS mirror.example/page", { network: true }), /\nserved$/);

  const id = idIn(
    await sh("echo $http_proxy | cut -d@ -f2 > /tmp/proxy; echo up; sleep 100", { network, wait_seconds: 0 }),
  );
  await client.call("shell_status", { id, cursor: 0 });
  assert.match(await sh("curl -fsS -x $(cat /tmp/proxy) a.example/page"), /^exit 22.*407/s);

  const own = http.createServer((_, response) => response.end("the owner's")).listen(8080, "0.0.0.0");
  t.after(() => own.close().closeAllConnections());
  for (const host of ["loop.example:8080", "self.example:8080", "127.0.0.1:8080"]) {
    const command = `curl -fsS --noproxy '' ${host}`;
    assert.match(await allowed(command, { network: [host] }), /^exit 22.*403/s);
    assert.match(await allowed(command, { unconfined: true }), /the owner's$/);
  }
});

test("with a sandbox that does not confine, commands ask and say so", async (t) => {
  const { world, client, sh } = await start(t, {
    mode: "project",
    files: { "../broken": "#!/bin/sh\necho 'bwrap: no permission' >&2\n" },
  });
  assert.match(await sh("true"), /^exit 0.*sandboxed/);
  await world.cli("stop");
  fs.chmodSync(world.path("../broken"), 0o755);
  execFileSync("mount", ["--bind", world.path("../broken"), "/usr/bin/bwrap"]);
  world.cleanups.push(() => execFileSync("umount", ["--lazy", "/usr/bin/bwrap"]));
  await client.ask("execute_shell", { command: "echo" });
  assert.match((await world.card()).notes.join(), /not sandboxed/);
  assert.match((await world.run("doctor")).stdout, /no sandbox \(bwrap: no permission\)/);
  await world.cli("project", "set", "app", "--commands", "unconfined");
  assert.match(await sh("echo again"), /^exit 0.*unconfined/);
});
