// Stands in for cloudflared, ngrok, tailscale and tunnel-client. It accepts only their documented
// flags, prints their kind of output, and notes how it was started.

import fs from "node:fs";
import http from "node:http";
import { parseArgs } from "node:util";

const [name, ...args] = process.argv.slice(2);
const notes = `${process.env.HOME}/runs`;
const parse = (strings, booleans = []) => {
  const options = [
    ...strings.map((flag) => [flag, { type: "string" }]),
    ...booleans.map((flag) => [flag, { type: "boolean" }]),
  ];
  return parseArgs({ args, options: Object.fromEntries(options), allowPositionals: true }).values;
};
const health = (path, port) =>
  http
    .createServer(({ url }, response) =>
      url === "/health/control-plane" && process.env.CONTROL_PLANE_API_KEY === "bad-key"
        ? response.end('{"status": "degraded"}')
        : response.writeHead(url === path ? 200 : 404).end(),
    )
    .listen(port, "127.0.0.1");

if (name === "tailscale" && args.join(" ") === "status --json") {
  console.log(JSON.stringify({ Self: { DNSName: "desk.tail0.ts.net." } }));
  process.exit();
}
fs.appendFileSync(notes, `${JSON.stringify({ pid: process.pid, args, env: process.env })}\n`);
const run = fs.readFileSync(notes, "utf8").trim().split("\n").length;
setInterval(() => {}, 1000);

if (name === "cloudflared") {
  const { metrics } = parse(["metrics", "url", "config"], ["no-autoupdate"]);
  if (!args.includes("run")) {
    console.error("2027-01-02T10:00:00Z INF Requesting new quick Tunnel on https://api.trycloudflare.com");
    console.error(`2027-01-02T10:00:01Z INF |  https://run-${run}.trycloudflare.com                   |`);
  }
  health("/ready", metrics.split(":")[1]);
} else if (name === "ngrok") {
  const { url } = parse(["url", "log", "log-format", "inspect"]);
  if (process.env.NGROK_AUTHTOKEN === "bad-token") {
    console.log(JSON.stringify({ lvl: "crit", err: "authentication failed: Your authtoken: bad-token ERR_NGROK_105" }));
    console.error("ERROR: \nERROR: ERR_NGROK_105\nERROR: ");
    process.exit(1);
  }
  console.log(JSON.stringify({ lvl: "info", msg: "started tunnel", url: url ?? "https://given.ngrok-free.app" }));
} else if (name === "tailscale") {
  parse([]);
  console.log(`Available on the internet:\n\nhttps://desk.tail0.ts.net/\n|-- proxy ${args[1]}`);
} else {
  const flags = parse(["control-plane.tunnel-id", "mcp.server-url", "health.listen-addr", "health.url-file"]);
  if (process.env.CONTROL_PLANE_API_KEY === "bad-key") console.log('time=now level=WARN msg="poll failed: 401"');
  const server = health("/readyz", 0).on("listening", () =>
    fs.writeFileSync(flags["health.url-file"], `http://127.0.0.1:${server.address().port}`),
  );
}
