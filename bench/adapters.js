// What each adapter adds to an agent's step (a call of the model, and a read that raises no label), with a model that
// answers at once. A run has 10 such steps and a final answer, whose cost is spread over them.
//   node bench/adapters.js [ADAPTER...]
import { open } from "mayflow";
import { z } from "zod";
import { script } from "../examples/adapters/scripted/script.js";
import { duration, median, race, scratch } from "./support.js";

process.env.MASTRA_TELEMETRY_DISABLED = "1";
const STEPS = 10;
const POLICY = `
version: 1
principal: mia@corp.example
servers:
  app:
    cleared: all
    tools:
      read: { returns: { readers: principal, trust: record } }
`;
const prompt = "Add up the invoices.";
const schema = z.object({ id: z.number() });
const read = async ({ id }) => ({ id, total: 120 });

let reads = 0;
const steps = (name = "read") => script(Array.from({ length: STEPS }, () => ({ calls: [[name, { id: reads++ }]] })));
const load = (...names) => Promise.all(names.map((name) => import(name))).then((all) => Object.assign({}, ...all));
const scripted = (name) => `../examples/adapters/scripted/${name}.js`;

/** Each gives a function that makes one run, on what `wrap` makes of the agent. */
const FRAMEWORKS = {
  async ai() {
    const { generateText, stepCountIs, tool, scriptedModel } = await load("ai", scripted("ai"));
    const tools = { read: tool({ inputSchema: schema, execute: read }) };
    return (wrap) =>
      generateText({ ...wrap({ model: scriptedModel(steps()), tools }), prompt, stopWhen: stepCountIs(99) });
  },
  async "openai-agents"() {
    const { Agent, Runner, tool, scriptedModel } = await load("@openai/agents", scripted("openai-agents"));
    const tools = [tool({ name: "read", description: "", parameters: schema, execute: read })];
    const runner = new Runner({ tracingDisabled: true });
    const agent = () => new Agent({ name: "a", model: scriptedModel(steps(), { turns: STEPS + 1 }), tools });
    return (wrap) => runner.run(wrap(agent()), prompt, { maxTurns: 99 });
  },
  async langchain() {
    const { createAgent, tool, scriptedModel } = await load("langchain", scripted("langchain"));
    const tools = [tool(read, { name: "read", schema })];
    return (wrap) => createAgent(wrap({ model: scriptedModel(steps()), tools })).invoke({ messages: prompt });
  },
  async mastra() {
    const { Agent, createTool, scriptedModel } = await load("@mastra/core/agent", "@mastra/core/tools", scripted("ai"));
    const tools = { read: createTool({ id: "read", description: "", inputSchema: schema, execute: read }) };
    const config = () => ({ id: "a", name: "a", instructions: "Help.", model: scriptedModel(steps()), tools });
    return (wrap) => new Agent(wrap(config())).generate(prompt, { maxSteps: 99 });
  },
  async "claude-agent"() {
    const { createSdkMcpServer, query, tool, scriptedModel } = await load(
      "@anthropic-ai/claude-agent-sdk",
      scripted("claude-agent"),
    );
    const answer = async (args) => ({ content: [{ type: "text", text: JSON.stringify(await read(args)) }] });
    // Starting its process takes far longer than the steps, so the clock starts at the first request.
    return async (wrap) => {
      const next = steps("mcp__app__read");
      let start;
      const model = await scriptedModel((request) => {
        start ??= performance.now();
        return next(request);
      });
      const mcpServers = { app: createSdkMcpServer({ name: "app", tools: [tool("read", "", schema.shape, answer)] }) };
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

const flow = await open({ yaml: POLICY }, { state: scratch() });
const task = await flow.task({ prompt });
const library = task.guard({ read });
const { call } = await race({ call: (id) => library.read({ id }) }, { calls: 1000 });
console.log(`the library's guarded call: ${duration(call)}`);

/** Runs take turns, and the median of their differences is taken, so that a busy machine counts for little. */
async function compare(run, wrap, rounds) {
  const time = async (each) => {
    const start = performance.now();
    const own = await run(each);
    // Records and history that were put off belong to this run.
    await new Promise(setImmediate);
    return ((typeof own === "number" ? own : performance.now() - start) * 1000) / STEPS;
  };
  const pairs = [];
  for (let round = 0; round < rounds; round++) pairs.push([await time((same) => same), await time(wrap)]);
  const warm = pairs.slice(rounds >> 2);
  return { bare: median(warm.map(([bare]) => bare)), added: median(warm.map(([bare, guarded]) => guarded - bare)) };
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(FRAMEWORKS)) {
  const { guard } = await import(`mayflow/${name}`);
  const rounds = { ai: 200, "claude-agent": 7 }[name] ?? 40;
  const { bare, added } = await compare(await FRAMEWORKS[name](), (agent) => guard(task, agent), rounds);
  const met = added < 0.05 * bare || added < 2 * call;
  console.log(
    `${name}: a step takes ${duration(bare)} and the adapter adds ${duration(added)}; ` +
      `${((100 * added) / bare).toFixed(1)}% (target 5%), ${(added / call).toFixed(1)}x a guarded call (or 2x): ${met ? "met" : "MISSED"}`,
  );
}
await flow.close();
