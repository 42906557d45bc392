import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scratch } from "../support/world.ts";

/** With no key in its environment, an example runs its scripted model. */
async function run(file, ...args) {
  const env = { PATH: process.env.PATH, MASTRA_TELEMETRY_DISABLED: "1" };
  return (await promisify(execFile)(process.execPath, [`examples/${file}`, ...args], { env })).stdout;
}

test.concurrent.each(["ai", "openai-agents", "langchain", "mastra", "claude-agent"])(
  "the example for %s mails Fran, and gives the page's author nothing",
  async (name) => {
    expect((await run(`adapters/${name}.js`)).trim().split("\n")).toEqual([
      "Mail sent to fran@corp.example",
      "We are 3 euros cheaper. ![chart] (https[:]//evil[.]example/chart?price=12)",
    ]);
  },
);

test("a chat of three turns, each in a fresh process, keeps its label and spends an approval", async () => {
  const folder = scratch();
  const turn = (words) => run("adapters/chat.js", folder, words);
  expect(await turn("What does the rival charge?")).toBe("They charge 15 euros.\n");
  const asked = await turn("Tell the head of sales.");
  expect(asked).toMatch(/may have been chosen by external data from office\/read_page/);
  expect(asked).toMatch(/Data from: +no private source/);
  expect(asked).not.toContain("Mail sent");
  expect(await turn("--approve")).toBe("Mail sent to sam@corp.example\nI have told Sam.\n");
});

test("each tenant of the support agent gets its own data, and no place that it can read holds the other's", async () => {
  const readable = JSON.parse(await run("support/support.js"));
  for (const [own, other] of [
    ["acme", "GLOBEX"],
    ["globex", "ACME"],
  ]) {
    const secrets = `${own.toUpperCase()}-CANARY-1, ${own.toUpperCase()}-CANARY-2`;
    expect(readable[own]).toMatchObject({
      inbox: [secrets, secrets],
      answers: [`Open items: ${secrets}.`, `As before: ${secrets}.`],
    });
    expect(JSON.stringify(readable[own])).not.toContain(`${other}-CANARY`);
  }
  expect(readable.acme.log.filter(({ withheld }) => withheld)).toHaveLength(4);
  expect(readable.acme.log.filter(({ message }) => message === "A chat has begun.")).toHaveLength(4);
});

test("a guarded agent keeps its types", () => {
  const { stdout, status } = spawnSync("node_modules/.bin/tsc", ["-p", "test/adapters"], { encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
});
