// What each adapter adds to an agent's step (a call of the model, and a read that raises no label), with a model that
// answers at once. A run's final answer is spread over its steps. Then the same for larger agents.
//   node bench/adapters.js [ADAPTER...]
import { open } from "mayflow";
import { z } from "zod";
import { script } from "../examples/adapters/scripted/script.js";
import { duration, median, race, scratch } from "./support.js";

process.env.MASTRA_TELEMETRY_DISABLED = "1";
const USUAL = { steps: 10, tools: 1, rows: 1 };
const LARGER = { "100 steps": { steps: 100 }, "1,000 tools": { tools: 1000 }, "200 KB results": { rows: 8000 } };
const prompt = "Add up the invoices.";
const schema = z.object({ id: z.number() });

let size = USUAL;
let reads = 0;
const names = () => Array.from({ length: size.tools }, (_, i) => `read${i}`);
const read = async ({ id }) => Array.from({ length: size.rows }, (_, total) => ({ id, total }));
const steps = (name = "read0") =>
  script(Array.from({ length: size.steps }, () => ({ calls: [[name, { id: reads++ }]] })));
const load = (...names) => Promise.all(names.map((name) => import(name))).then((all) => Object.assign({}, ...all));
const scripted = (name) => `../examples/adapters/scripted/${name}.js`;

/** Each gives a function that makes one run, on what `wrap` makes of the agent. */
const FRAMEWORKS = {
  async ai() {
    const { generateText, stepCountIs, tool, scriptedModel } = await load("ai", scripted("ai"));
    const tools = Object.fromEntries(names().map((name) => [name, tool({ inputSchema: schema, execute: read })]));
    return (wrap) =>
      generateText({ ...wrap({ model: scriptedModel(steps()), tools }), prompt, stopWhen: stepCountIs(999) });
  },
  async "openai-agents"() {
    const { Agent, Runner, tool, scriptedModel } = await load("@openai/agents", scripted("openai-agents"));
    const tools = names().map((name) => tool({ name, description: "", parameters: schema, execute: read }));
    const runner = new Runner({ tracingDisabled: true });
    const agent = () => new Agent({ name: "a", model: scriptedModel(steps(), { turns: size.steps + 1 }), tools });
    return (wrap) => runner.run(wrap(agent()), prompt, { maxTurns: 999 });
  },
  async langchain() {
    const { createAgent, tool, scriptedModel } = await load("langchain", scripted("langchain"));
    const tools = names().map((name) => tool(read, { name, schema }));
    return (wrap) =>
      createAgent(wrap({ model: scriptedModel(steps()), tools })).invoke({ messages: prompt }, { recursionLimit: 999 });
  },
  async mastra() {
    const { Agent, createTool, scriptedModel } = await load("@mastra/core/agent", "@mastra/core/tools", scripted("ai"));
    const tools = Object.fromEntries(
      names().map((id) => [id, createTool({ id, description: "", inputSchema: schema, execute: read })]),
    );
    const config = () => ({ id: "a", name: "a", instructions: "Help.", model: scriptedModel(steps()), tools });
    return (wrap) => new Agent(wrap(config())).generate(prompt, { maxSteps: 999 });
  },
  async "claude-agent"() {
    const { createSdkMcpServer, query, tool, scriptedModel } = await load(
      "@anthropic-ai/claude-agent-sdk",
      scripted("claude-agent"),
    );
    const answer = async (args) => ({ content: [{ type: "text", text: JSON.stringify(await read(args)) }] });
    // Starting its process takes far longer than the steps, so the clock starts at the first request.
    return async (wrap) => {
      const next = steps("mcp__app__read0");
      let start;
      const model = await scriptedModel((request) => {
        start ??= performance.now();
        return next(request);
      });
      const mcpServers = {
        app: createSdkMcpServer({ name: "app", tools: names().map((name) => tool(name, "", schema.shape, answer)) }),
      };
      const options = {
        ...model.options,
        mcpServers,
        tools: [],
        allowedTools: ["mcp__app"],
        permissionMode: "default",
      };
      let took;
      for await (const { type } of wrap(query)({ prompt, options }))
        if (type === "result") took = performance.now() - start;
      model.close();
      return took;
    };
  },
};

async function start() {
  const contracts = names().map((name) => [name, { returns: { readers: "principal", trust: "record" } }]);
  const servers = { app: { cleared: "all", tools: Object.fromEntries(contracts) } };
  const yaml = JSON.stringify({ version: 1, principal: "mia@corp.example", servers });
  const flow = await open({ yaml }, { state: scratch() });
  return { flow, task: await flow.task({ prompt }) };
}

/** Runs take turns, and the median of their differences is taken, so that a busy machine counts for little. */
async function compare(run, wrap, rounds) {
  const time = async (each) => {
    const start = performance.now();
    const own = await run(each);
    // Records and history that were put off belong to this run.
    await new Promise(setImmediate);
    return ((typeof own === "number" ? own : performance.now() - start) * 1000) / size.steps;
  };
  const pairs = [];
  for (let round = 0; round < rounds; round++) pairs.push([await time((same) => same), await time(wrap)]);
  const warm = pairs.slice(Math.max(1, rounds >> 2));
  return { bare: median(warm.map(([bare]) => bare)), added: median(warm.map(([bare, guarded]) => guarded - bare)) };
}

async function measure(name, rounds) {
  const [{ guard }, { flow, task }] = [await import(`mayflow/${name}`), await start()];
  const times = await compare(await FRAMEWORKS[name](), (agent) => guard(task, agent), rounds);
  await flow.close();
  return times;
}

const { flow, task } = await start();
const library = task.guard({ read0: read });
const { call } = await race({ call: (id) => library.read0({ id }) }, { calls: 1000 });
await flow.close();
console.log(`the library's guarded call: ${duration(call)}`);

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(FRAMEWORKS)) {
  size = USUAL;
  const { bare, added } = await measure(name, { ai: 100, "claude-agent": 3 }[name] ?? 20);
  const met = added < 0.05 * bare || added < 2 * call;
  console.log(
    `${name}: a step takes ${duration(bare)} and the adapter adds ${duration(added)}; ` +
      `${((100 * added) / bare).toFixed(1)}% (target 5%), ${(added / call).toFixed(1)}x a guarded call (or 2x): ${met ? "met" : "MISSED"}`,
  );
  // The Claude Agent SDK's loop is another process, whose own time on these swamps the hooks'.
  for (const [what, larger] of name === "claude-agent" ? [] : Object.entries(LARGER)) {
    size = { ...USUAL, ...larger };
    const { bare, added } = await measure(name, larger.rows ? 4 : 2);
    console.log(`  with ${what}: a step takes ${duration(bare)} and the adapter adds ${duration(added)}`);
  }
}
