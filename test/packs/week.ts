// Plays the scripted week in one context, with the real filesystem server, and counts each day's questions.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { scratch } from "../support/world.ts";
import { guarded, launch, ME, reference, writeFiles } from "./support.ts";

const WEEK = parse(readFileSync("test/packs/week.yaml", "utf8"));

const open = (name) => ({ id: `C-${name}`, name, is_private: false });
const channels = [open("eng"), open("general"), open("incidents"), { ...open("globex"), is_ext_shared: true }];
const items = ["app", "infra", "sdk"].map((name) => ({ full_name: `acme/${name}`, private: name !== "sdk" }));

const serverOf = (tool) => (tool.startsWith("slack_") ? "slack" : /_(file|directory)$/.test(tool) ? "files" : "github");

/** `always` tells, of each request, whether the person lets their approval stand. */
export async function playWeek(always) {
  const home = scratch();
  writeFiles(home, { "notes/todo.md": "- ship", "work/template.md": "# Title" });
  const policy = `version: 1
ask: principal
servers:
  files: { use: filesystem, with: { shared: ${JSON.stringify(join(home, "work"))} } }
  github: { use: github, cleared: all, with: { login: mia-c, shared: [acme] } }
  slack: { use: slack, cleared: all, with: { shared: true, sites: [github.com] } }`;
  const files = launch(reference("filesystem", [home]));
  const { flow, chat } = await guarded(policy, { files, github: () => ({ items }), slack: () => ({ channels }) });
  const call = await chat();
  const asked = {};
  for (const [day, requests] of Object.entries(WEEK)) {
    asked[day] = [];
    for (const [tool, args] of Object.values(requests).flat()) {
      const name = `${serverOf(tool)}/${tool}`;
      const first = await call(name, args);
      if (first.ok) continue;
      expect(first.verdict, `${day}: ${first.refusal.message}`).toBe("ask");
      asked[day].push(tool);
      const [request] = await flow.requests(ME);
      await flow.answer(request.id, { by: ME, approve: true, always: always(request) });
      expect((await call(name, args)).ran).toBe(true);
    }
  }
  return asked;
}
