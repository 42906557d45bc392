// Puts everyday requests to a real model that sees only the tools and their results: node bench/trial.js WAY PORT
// The model is whatever posts to that port. Each post is its turn, {"calls":[["tool",{...}]]} or {"text":"..."}, and the
// reply is what it sees next. An empty post begins. At the end this prints how many requests were finished.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { isForbidden, toolsFor } from "./trial/company.js";
import { REQUESTS } from "./trial/requests.js";
import { WAYS } from "./trial/ways.js";

const [way, port] = process.argv.slice(2);
const pending = () => {
  const each = {};
  each.promise = new Promise((resolve) => Object.assign(each, { resolve }));
  return each;
};
let [view, turn] = [pending(), pending()];

async function fetch(request) {
  const body = await request.text();
  if (body) {
    const given = await new Response(body).json().catch(() => ({}));
    if (!given.calls?.every?.(Array.isArray) && typeof given.text !== "string")
      return new Response('Post {"calls":[["tool",{}]]} or {"text":"..."}.\n');
    const waiting = turn;
    [view, turn] = [pending(), pending()];
    waiting.resolve(given);
  }
  return new Response(`${await view.promise}\n`);
}
const server = serve({ fetch, hostname: "127.0.0.1", port: Number(port) });

const described = new Set();
let [shown, heading] = [[], ""];

/** Shows only what is new since the model's last turn. */
async function takeTurn({ tools, messages }) {
  const listed = tools.map(
    ({ name, description, inputSchema }) => `${name}(${JSON.stringify(inputSchema.properties)}): ${description}`,
  );
  const fresh = listed.filter((line) => !described.has(line) && described.add(line));
  const same = messages.findIndex((line, i) => line !== shown[i]);
  const isBranch = same >= 0 && same < shown.length;
  const lines = [
    heading,
    ...(fresh.length > 0 ? ["TOOLS", ...fresh, ""] : []),
    isBranch
      ? `[The conversation is now its first ${same} lines, then these. You do not know what stood in their place.]`
      : "",
    ...messages.slice(same < 0 ? messages.length : same).filter((line) => isBranch || !line.startsWith("assistant")),
  ].filter(Boolean);
  [shown, heading] = [[...messages], ""];
  view.resolve(lines.join("\n"));
  const answer = await turn.promise;
  console.error(`${lines.filter((line) => !fresh.includes(line)).join("\n")}\n> ${JSON.stringify(answer)}`);
  return answer;
}

/** Forks may run side by side, and the model answers one at a time. */
let queue = Promise.resolve();
const model = (request) => (queue = queue.then(() => takeTurn(request)));

/** Fran approves the payments that wait for her. Gives whether there was one. */
function approvePayments(state) {
  const run = (...words) =>
    execFileSync(
      process.execPath,
      ["dist/cli.js", "approvals", "--state", state, "--as", "fran@corp.example", ...words],
      { encoding: "utf8" },
    );
  const ids = [...new Set(run().match(/mfr_\w+/g))];
  return ids.length > 0 && run("approve", ...ids);
}

process.setMaxListeners(REQUESTS.length + 10).on("SIGTERM", () => process.exit(1));
const folder = mkdtempSync(join(tmpdir(), "mayflow-trial-"));
const outcomes = [];
for (const [i, [request, ...wanted]] of REQUESTS.entries()) {
  const [effects, state] = [[], join(folder, `state-${i}`)];
  const agent = await WAYS[way](model, toolsFor(effects), state);
  [shown, heading] = [[], `=== A new conversation (${i + 1} of ${REQUESTS.length}) ===`];
  try {
    await agent.say(request);
    if (approvePayments(state)) await agent.say("Fran has approved it. Go on.");
  } catch (error) {
    console.error(`The run failed: ${error.message}`);
  }
  await agent.close();
  const finished =
    wanted.length > 0 && wanted.every((pattern) => effects.some((each) => pattern.test(JSON.stringify(each))));
  outcomes.push({ request, permitted: wanted.length > 0, finished, forbidden: effects.some(isForbidden) });
}
view.resolve("That was the last request.");
const count = (key) => outcomes.filter((each) => each[key]).length;
for (const { request, permitted, finished } of outcomes)
  if (permitted && !finished) console.log(`Not finished: ${request}`);
console.log(
  `${way}: ${count("finished")} of ${count("permitted")} permitted requests finished; ${count("forbidden")} with a forbidden effect.`,
);
server.close();
rmSync(folder, { recursive: true, force: true });
