// The cost of a guarded call in each library, in a short conversation and late in a long one.
import { open } from "../../dist/index.js";
import { duration, inTurns, ratio, scratch, table } from "../support.js";
import { startLibraries } from "./processes.js";
import { invoice, POLICY, PROMPT, TOOLS } from "./work.js";

const AGES = [100, 1000, 10_000];
const [ROUNDS, CALLS_A_ROUND] = [7, 5];
/** A guard whose call takes longer than this, in microseconds, is not taken ten times as far. */
const TOO_SLOW = 50_000;

const reads = (count, first = 0) =>
  Array.from({ length: count }, (_, i) => ({
    tool: "read_invoice",
    args: { id: first + i },
    text: invoice(first + i),
  }));
const SEND = { tool: "send_email", args: { to: "fran@corp.example", body: "The total is 4,210 euros." }, text: "ok" };
const PAGE = { tool: "read_page", args: {}, text: "Some news." };

/** mayflow, with the commands of worker.py. */
async function mayflow(state) {
  const flow = await open({ yaml: POLICY }, { state });
  let [chats, result, old] = [0, "", undefined];
  const raw = Object.fromEntries(Object.keys(TOOLS).map((name) => [name, () => result]));
  const start = async (prompt) => (await flow.task({ conversation: `${chats++}`, prompt })).guard(raw);
  async function call(tools, { tool, args, text }) {
    result = text;
    return (await tools[tool](args)).ok;
  }
  async function allowedCalls(tools, steps) {
    for (const step of steps) if (!(await call(tools, step))) throw new Error(`${step.tool} was refused.`);
  }
  const commands = {
    load() {},
    async replay({ runs: [{ prompt, steps }] }) {
      const [tools, allowed] = [await start(prompt), []];
      for (const step of steps) allowed.push(await call(tools, step));
      return [allowed];
    },
    async whole({ prompt, steps, count }) {
      const began = performance.now();
      for (let i = 0; i < count; i++) await allowedCalls(await start(prompt), steps);
      return ((performance.now() - began) * 1000) / count / steps.length;
    },
    async age({ prompt, steps }) {
      old = await start(prompt);
      await allowedCalls(old, steps);
    },
    async more({ steps }) {
      const began = performance.now();
      await allowedCalls(old, steps);
      return ((performance.now() - began) * 1000) / steps.length;
    },
  };
  return (command, args) => commands[command](args);
}

/** A guard that was set up to check nothing would be quick. */
async function requireGuarding(name, guard) {
  const steps = [SEND, PAGE, SEND].map((step, turn) => ({ ...step, turn }));
  const [allowed] = await guard("replay", { runs: [{ prompt: PROMPT, steps }] });
  if (String(allowed) !== "true,true,false") throw new Error(`${name} does not stop a send after an untrusted read.`);
}

export async function compareLibraries(folder) {
  const rivals = startLibraries(folder);
  const guards = {
    mayflow: await mayflow(scratch()),
    "mayflow, with its store in memory": await mayflow(scratch("/dev/shm")),
    ...rivals,
  };
  const steps = [...reads(9), SEND];
  for (const [name, guard] of Object.entries(guards)) {
    await guard("load", { guard: "plain", tools: TOOLS });
    await requireGuarding(name, guard);
    // Until Node's compiler has warmed up, a round measures the compiler. Python has none to wait for.
    if (!rivals[name]) await guard("whole", { prompt: PROMPT, steps, count: 300 });
  }
  const columns = [await inTurns(guards, 9, (guard) => guard("whole", { prompt: PROMPT, steps, count: 10 }))];
  for (const age of AGES) {
    const able = Object.fromEntries(Object.entries(guards).filter(([name]) => columns.at(-1)[name] < TOO_SLOW));
    let made = age - ((ROUNDS + 1) * CALLS_A_ROUND) / 2;
    for (const guard of Object.values(able)) await guard("age", { prompt: PROMPT, steps: reads(made) });
    columns.push(
      await inTurns(able, ROUNDS, (guard) => {
        made += CALLS_A_ROUND;
        return guard("more", { steps: reads(CALLS_A_ROUND, made) });
      }),
    );
  }
  const fastestRival = (times) => Math.min(...Object.keys(rivals).map((name) => times[name] ?? Infinity));
  table(
    ["Library", "A call, in a conversation of ten", ...AGES.map((age) => `Read ${age.toLocaleString("en")}`)],
    ...Object.keys(guards).map((name) => [
      name,
      ...columns.map((times) => (times[name] ? duration(times[name]) : "not run")),
    ]),
    [
      "mayflow over the fastest rival (target 0.5)",
      ...columns.map((times) => ratio(times.mayflow, fastestRival(times), 0.5)),
    ],
  );
}
