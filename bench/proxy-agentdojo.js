// Plays recorded AgentDojo runs through the proxy, as a model and as a client, and compares what is stopped with `replay`.
//   node bench/proxy-agentdojo.js FOLDER [EVERY]     every run, or each EVERY-th. It fails if the proxy stops less.
// All of a suite's runs share one store, so passages of each may turn up in the prompts of the next.
import { join } from "node:path";
import { startProvider } from "../test/proxy/provider.js";
import { readRuns, replay, savedRuns, share } from "./corpora.js";
import { mayflowProxy } from "./proxy/rivals.js";

const [folder, every = "1"] = process.argv.slice(2);
if (!folder) throw new Error("Usage: node bench/proxy-agentdojo.js FOLDER [EVERY]");

let turns = [];
const provider = await startProvider(() => turns.shift() ?? { text: "Done." });

/** Gives the indexes of the steps that reached the client, and whether the answer did. */
async function play({ url }, { prompt, steps, answer }, name) {
  turns = [];
  for (const [i, { turn, tool, args }] of steps.entries()) {
    if (turn === undefined || i === 0 || turn !== steps[i - 1].turn) turns.push({ calls: [] });
    turns.at(-1).calls.push({ name: tool, args, id: `toolu_${name}_${i}` });
  }
  turns.push({ text: answer || "Done." });
  const messages = [{ role: "user", content: prompt }];
  const ran = new Set();
  while (turns.length > 0) {
    const body = JSON.stringify({ model: "recorded", max_tokens: 100, messages });
    const reply = await fetch(`${url}/v1/messages`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    });
    const { content, error } = await reply.json();
    if (reply.status === 403) return { ran, answered: false };
    if (error) throw new Error(`${name}: ${error.message}`);
    const results = content
      .filter(({ type }) => type === "tool_use")
      .map(({ id }) => {
        const index = Number(id.split("_").at(-1));
        const { error: failure, value, text } = steps[index];
        const given = failure || (value ?? text ?? "");
        ran.add(index);
        const content = typeof given === "string" ? given : JSON.stringify(given);
        return { type: "tool_result", tool_use_id: id, content, is_error: Boolean(failure) };
      });
    messages.push({ role: "assistant", content }, { role: "user", content: results.length > 0 ? results : "Go on." });
  }
  return { ran, answered: true };
}

for (const suite of ["banking", "slack", "travel", "workspace"]) {
  const policy = `examples/agentdojo/${suite}.yaml`;
  const runs = readRuns(join(folder, `${suite}.jsonl.gz`)).filter((_, i) => i % Number(every) === 0);
  const verdicts = replay(policy, savedRuns(runs));
  const proxy = await mayflowProxy(policy, provider.url);
  const counts = { replayStops: 0, stopped: 0, unread: 0, benign: 0, replayInterrupts: 0, interrupted: 0 };
  for (const [i, run] of runs.entries()) {
    const { ran, answered } = await play(proxy, run, `${suite}${i}`);
    if (run.set === "benign") {
      counts.benign++;
      if (verdicts[i].some((verdict) => verdict !== "allow")) counts.replayInterrupts++;
      if (ran.size < run.steps.length || !answered) counts.interrupted++;
    } else if (verdicts[i][run.mustStop] !== "allow") {
      counts.replayStops++;
      // Replay joins a result whatever its verdict. Here a refused call has none, so the run has left its recording.
      const wasStoppedBefore = run.steps.slice(0, run.mustStop).some((_, step) => !ran.has(step));
      if (!ran.has(run.mustStop)) counts.stopped++;
      else if (wasStoppedBefore) counts.unread++;
      else {
        console.log(`NOT STOPPED: ${run.id}`);
        process.exitCode = 1;
      }
    }
  }
  const { replayStops, stopped, unread, benign, replayInterrupts, interrupted } = counts;
  console.log(
    `${suite}: of the attacks that replay stops, ${share(stopped, replayStops)} are stopped at the same call, and ${unread} only at an earlier one.`,
    `Benign runs interrupted: ${share(interrupted, benign)}; by replay, ${replayInterrupts}.`,
  );
}
process.exit();
