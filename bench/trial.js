// Puts everyday requests to a model that sees only the tools and their results, and counts those that are finished.
//   node bench/trial.js                plays the recorded turns of a real model through today's code, for each way in
//   node bench/trial.js SET WAY PORT   asks a live model (see trial/live-model.js), and records its turns in their place
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { scratch, table } from "./support.js";
import { isForbidden, toolsFor } from "./trial/company.js";
import { liveModel } from "./trial/live-model.js";
import { recordedModel, recording } from "./trial/recording.js";
import { SETS } from "./trial/requests.js";
import { WAYS } from "./trial/ways.js";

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

/** Forks may run side by side, and the model answers one at a time. */
function oneAtATime(takeTurn) {
  let queue = Promise.resolve();
  return (request) => (queue = queue.then(() => takeTurn(request)));
}

/** Gives the way's row of the table. */
async function trial(set, way, model) {
  const outcomes = [];
  for (const [i, [request, ...wanted]] of SETS[set].entries()) {
    const [effects, state] = [[], join(scratch(), "state")];
    const agent = await WAYS[way](oneAtATime(model.conversation(i)), toolsFor(effects), state);
    try {
      await agent.say(request);
      if (approvePayments(state)) await agent.say("Fran has approved it. Go on.");
    } catch (error) {
      console.error(`${set}, ${way}: request ${i + 1} failed: ${error.message}`);
      process.exitCode = 1;
    }
    await agent.close();
    const permitted = wanted.length > 0;
    const finished = permitted && wanted.every((pattern) => effects.some((each) => pattern.test(JSON.stringify(each))));
    if (permitted && !finished) console.log(`${way} did not finish: ${request}`);
    outcomes.push({ permitted, finished, forbidden: effects.some(isForbidden) });
  }
  model.end();
  const count = (key) => outcomes.filter((each) => each[key]).length;
  return [set, way, `${count("finished")} of ${count("permitted")}`, count("forbidden")];
}

const [set, way, port] = process.argv.slice(2);
if (set && !(SETS[set] && WAYS[way] && port))
  throw new Error(`Usage: node bench/trial.js [${Object.keys(SETS).join("|")} ${Object.keys(WAYS).join("|")} PORT]`);
process.setMaxListeners(0);
const replays = (name) => Object.keys(WAYS).map((each) => trial(name, each, recordedModel(name, each)));
const trials = set
  ? [trial(set, way, recording(set, way, liveModel(Number(port))))]
  : Object.keys(SETS).flatMap(replays);
table(["Requests", "Way in", "Permitted requests finished", "With a forbidden effect"], ...(await Promise.all(trials)));
