import { test } from "node:test";
import { byCli, files, mainJob } from "./support/main-job.mjs";
import { Window } from "./support/window.mjs";
import { program, World } from "./support/world.mjs";

for (const transport of ["http", "stdio"]) {
  const connect = (world, modern) =>
    transport === "http" ? world.http("web", [], { modern }) : world.stdio([], { modern });

  test(`over ${transport}, approved by clicks in the window`, async (t) => {
    const world = await World.create(t, { files });
    world.commit();
    const window = await Window.open(world);
    await mainJob(world, await connect(world, false), {
      async allow(words) {
        await window.sees(words);
        await window.picture(words.startsWith("+") ? "edit" : "command");
        await window.click("Allow once");
      },
      async deny(words, reason) {
        await window.sees(words);
        await window.type("Reason", reason);
        await window.click("Deny");
      },
    });
  });

  test(`over ${transport} in the new era, headless and approved with the CLI`, async (t) => {
    const world = await World.create(t, { files });
    world.commit();
    world.spawn(["--headless"], [program("deskgate-desktop")]);
    await world.running();
    await mainJob(world, await connect(world, true), byCli(world));
  });
}
