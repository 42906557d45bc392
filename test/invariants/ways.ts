// Every way in, behind one interface. A way takes a policy's tools and their functions, and gives `play(next)`, which
// runs one new conversation. `next` is given all that the model has been shown, and gives its next call, if any.
import { z } from "zod";
import { script } from "../../examples/adapters/scripted/script.js";
import { resultText } from "../../src/index.ts";
import { outcomeText, runPlan } from "../../src/plan/index.ts";
import { before, inProcess } from "../hooks/fixture.ts";
import { mockServer, text } from "../mcp/mock-server.ts";
import { gatewayFor, textIn } from "../mcp/support.ts";
import { proxied } from "../proxy/support.ts";
import { service } from "../service/support.ts";
import { openFlow } from "../support/world.ts";

export const MIA = "mia@corp.example";
const TOP = { version: 1, principal: MIA, groups: { staff: ["*@corp.example"] } };
const atTop = (tools) => JSON.stringify({ ...TOP, tools }, null, 1);
const onServer = (tools) => JSON.stringify({ ...TOP, servers: { app: { cleared: "all", tools } } }, null, 1);

let chats = 0;
const newChat = () => `chat-${++chats}`;

/** For a way whose caller makes each call itself. `call` gives what the model is shown of it. */
async function inTurn(next, call) {
  const seen = [];
  for (let step = next(""); step; step = next(seen.join("\n"))) seen.push(await call(...step).catch(String));
}

/** For a way that asks a model. Its last turn only says that it is done. */
const asTurn = (step, turn) => (step ? turn(step) : { text: "Done." });

const adapter = (name) => async (tools, functions) => {
  const [flow, driver] = [await openFlow(onServer(tools)), await import(`../adapters/drivers/${name}.ts`)];
  const schema = z.object({ to: z.string().optional(), body: z.string().optional() });
  const defined = Object.entries(functions).map(([name, run]) => ({ name, schema, run: async (args) => run(args) }));
  return async (next) => {
    const model = (request) => asTurn(next(JSON.stringify(request)), (step) => ({ calls: [step] }));
    const task = await flow.task({ conversation: newChat(), prompt: "Go." });
    await driver.run({ task, tools: defined, next: script(Array(99).fill(model)), prompt: "Go.", seen: [] });
  };
};

const proxy = (api) => async (tools, functions) => {
  const { script: queue, agent } = await proxied(atTop(tools));
  const caught = Object.entries(functions).map(([name, run]) => [
    name,
    (args) => (async () => run(args))().catch(String),
  ]);
  return async (next) => {
    function model({ results }) {
      const step = next(results.join("\n"));
      if (step) queue(model);
      return asTurn(step, ([name, args]) => ({ calls: [{ name, args }] }));
    }
    queue(model);
    await agent({ api, tools: Object.fromEntries(caught) }).say("Go.");
  };
};

export const WAYS = {
  async library(tools, functions) {
    const flow = await openFlow(atTop(tools));
    return async (next) => {
      const guarded = (await flow.task({ conversation: newChat() })).guard(functions);
      await inTurn(next, async (name, args) => resultText(await guarded[name](args)));
    };
  },

  async plans(tools, functions) {
    const flow = await openFlow(atTop(tools));
    return async (next) => {
      const task = await flow.task({ conversation: newChat() });
      await inTurn(next, async (name, args) => {
        const code = `return await tools.${name}(${JSON.stringify(args)});`;
        return outcomeText(await runPlan(task, functions, code, { show: name.startsWith("read") }));
      });
    };
  },

  async gateway(tools, functions) {
    const answer = (run) => (args) =>
      (async () => text(JSON.stringify(run(args))))().catch((error) => ({ ...text(error.message), isError: true }));
    const app = await mockServer({
      tools: Object.fromEntries(Object.entries(functions).map(([name, run]) => [name, answer(run)])),
    });
    const { call, flow } = await gatewayFor(onServer(tools), { app });
    return async (next) => {
      await flow.reset({ conversation: "c", by: MIA });
      await inTurn(next, async (name, args) => textIn(await call(name, args)));
    };
  },

  async hook(tools, functions) {
    const { send } = await inProcess({ "mayflow.yaml": onServer(tools) });
    return (next) => {
      const session_id = newChat();
      return inTurn(next, async (name, args) => {
        const event = before(`mcp__app__${name}`, args, { session_id });
        const objection = await send(event);
        if (objection) return objection.reason;
        const tool_response = functions[name](args);
        await send({ ...event, hook_event_name: "PostToolUse", tool_response });
        return JSON.stringify(tool_response);
      });
    };
  },

  async http(tools, functions) {
    const { task } = await service({}, await openFlow(atTop(tools)));
    return async (next) => {
      const { admit, send } = await task(MIA);
      await inTurn(next, async (name, args) => {
        const { ok, refusal, ticket, args: checked } = await admit(name, args);
        if (!ok) return refusal.message;
        const outcome = await (async () => ({ value: functions[name](checked) }))().catch(({ message }) => ({
          error: message,
        }));
        const settled = await send("/v1/settle", { ticket, ...outcome });
        return settled.text ?? settled.refusal.message;
      });
    };
  },

  "proxy, for Chat Completions": proxy("chat"),
  "proxy, for Responses": proxy("responses"),
  "proxy, for Messages": proxy("messages"),
  "AI SDK": adapter("ai"),
  "OpenAI Agents": adapter("openai-agents"),
  LangChain: adapter("langchain"),
  Mastra: adapter("mastra"),
  // Each of its conversations starts a process, so it is left to the longer run.
  ...(process.env.MAYFLOW_TEST_SERVERS && { "Claude Agent SDK": adapter("claude-agent") }),
};

/** These show the model each result as it is, so they refuse a tool whose result must be hidden. */
export const CANNOT_HIDE = ["hook", "Claude Agent SDK"];
