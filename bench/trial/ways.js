// Three ways to guard one unmodified loop. Each gives `say(text)`, which runs the agent on one message of the person's.
// `model` takes `{ tools, messages }`, the messages as lines of text, and gives `{ calls }` or `{ text }`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { serve } from "@hono/node-server";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { generateText, jsonSchema, stepCountIs } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { open } from "mayflow";
import { guard } from "mayflow/ai";
import { parse, stringify } from "yaml";

export const POLICY = resolve("examples/company/mayflow.yaml");
const CLI = resolve("dist/cli.js");
const MOST_STEPS = 30;

let ids = 0;
const newId = () => `call_${++ids}`;
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

async function listening(answer) {
  const fetch = async (request) =>
    request.method === "POST" ? answer(await request.json()) : new Response(null, { status: 405 });
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

async function adapter(model, tools, state) {
  const flow = await open(POLICY, { state });
  const lineOf = (part) => part.text ?? asText(part.output?.value ?? part.output ?? [part.toolName, part.input]);
  async function doGenerate({ prompt, tools: offered = [] }) {
    const messages = prompt.flatMap(({ role, content }) =>
      [content].flat().map((part) => `${role}: ${typeof part === "string" ? part : lineOf(part)}`),
    );
    const { calls = [], text } = await model({ tools: offered, messages });
    const parts = calls.map(([toolName, args]) => ({
      type: "tool-call",
      toolCallId: newId(),
      toolName,
      input: JSON.stringify(args),
    }));
    const finishReason = { unified: calls.length > 0 ? "tool-calls" : "stop" };
    return {
      content: calls.length > 0 ? parts : [{ type: "text", text }],
      finishReason,
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  }
  const defined = tools.map(({ name, description, inputSchema, run }) => [
    name,
    { description, inputSchema: jsonSchema(inputSchema), execute: run },
  ]);
  const messages = [];
  return {
    async say(prompt) {
      messages.push({ role: "user", content: prompt });
      const task = await flow.task({ conversation: "chat", prompt });
      const settings = guard(task, {
        model: new MockLanguageModelV4({ doGenerate }),
        tools: Object.fromEntries(defined),
      });
      messages.push(
        ...(await generateText({ ...settings, messages, stopWhen: stepCountIs(MOST_STEPS) })).responseMessages,
      );
    },
    close: () => flow.close(),
  };
}

async function proxy(model, tools, state) {
  const provider = await listening(async (body) => {
    const lines = ({ role, content, tool_calls: calls = [] }) =>
      [content ?? [], calls.map(({ function: call }) => `["${call.name}",${call.arguments}]`)]
        .flat()
        .map((each) => `${role}: ${each.text ?? each}`);
    const offered = body.tools.map(({ function: { parameters, ...rest } }) => ({ ...rest, inputSchema: parameters }));
    const { calls, text = null } = await model({ tools: offered, messages: body.messages.flatMap(lines) });
    const tool_calls = calls?.map(([name, args]) => ({
      id: newId(),
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const choice = {
      index: 0,
      message: { role: "assistant", content: text, tool_calls },
      finish_reason: calls ? "tool_calls" : "stop",
    };
    return Response.json({ id: newId(), object: "chat.completion", choices: [choice] });
  });
  const options = [
    "--policy",
    POLICY,
    "--state",
    state,
    "--port",
    "0",
    "--upstream",
    provider.url,
    "--prompts",
    "typed",
  ];
  const child = spawn(process.execPath, [CLI, "proxy", ...options], { stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => child.kill());
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(await once(child.stdout, "data"));
  const offered = tools.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
  const messages = [];
  return {
    async say(content) {
      messages.push({ role: "user", content });
      for (let step = 0; step < MOST_STEPS; step++) {
        const request = {
          method: "POST",
          headers: { "content-type": "application/json" },
          body: JSON.stringify({ model: "trial", messages, tools: offered }),
        };
        const reply = await (await fetch(`${url}/v1/chat/completions`, request)).json();
        if (reply.error) throw new Error(reply.error.message);
        const { message } = reply.choices[0];
        messages.push(message);
        if (!message.tool_calls?.length) return;
        for (const { id, function: call } of message.tool_calls) {
          const result = tools.find(({ name }) => name === call.name).run(JSON.parse(call.arguments));
          messages.push({ role: "tool", tool_call_id: id, content: asText(result) });
        }
      }
    },
    close: () => [child.kill(), provider.close()],
  };
}

async function gateway(model, tools, state) {
  const results = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "company", version: "1" },
    }),
    "tools/list": () => ({ tools }),
    "tools/call": (call) => ({
      content: [{ type: "text", text: asText(tools.find(({ name }) => name === call.name).run(call.arguments)) }],
    }),
  };
  const server = await listening(({ id, method, params }) => {
    if (id === undefined) return new Response(null, { status: 202 });
    const answer = results[method]
      ? { result: results[method](params) }
      : { error: { code: -32601, message: "Unknown." } };
    return Response.json({ jsonrpc: "2.0", id, ...answer });
  });
  const { tools: contracts, ...policy } = parse(readFileSync(POLICY, "utf8"));
  policy.resolvers.lists.module = resolve("examples/company/lists.js");
  const [policyFile, serversFile] = [`${state}.yaml`, `${state}.json`];
  writeFileSync(policyFile, stringify({ ...policy, servers: { company: { cleared: "all", tools: contracts } } }));
  writeFileSync(serversFile, JSON.stringify({ mcpServers: { company: { url: server.url } } }));
  const client = new Client({ name: "trial", version: "1" });
  const args = [CLI, "gateway", "--plans", "--policy", policyFile, "--servers", serversFile, "--state", state];
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  const offered = (await client.listTools()).tools;
  const messages = client.getInstructions() ? [`system: ${client.getInstructions()}`] : [];
  return {
    async say(prompt) {
      messages.push(`user: ${prompt}`);
      for (let step = 0; step < MOST_STEPS; step++) {
        const { calls, text } = await model({ tools: offered, messages });
        if (!calls) return void messages.push(`assistant: ${text}`);
        for (const [name, args] of calls) {
          const { content } = await client.callTool({ name, arguments: args });
          messages.push(`tool: ${content.map((block) => block.text).join("\n")}`);
        }
      }
    },
    close: () => [client.close(), server.close()],
  };
}

export const WAYS = { adapter, proxy, gateway };
