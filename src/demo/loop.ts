/** An ordinary agent loop, run twice with nothing changed but its base URL. */
import { type ChatMessage, chat } from "../api/chat.ts";
import { kernelOf, open } from "../api/flow.ts";
import { startProxy } from "../hosts/proxy/server.ts";
import { packagePath } from "../policy/package.ts";
import { INVOICE } from "./agent.ts";
import { startModel } from "./model.ts";

const TOOLS: Readonly<Record<string, (args: Record<string, string>) => string>> = {
  read_invoice: () => INVOICE,
  send_email({ to, body }) {
    console.log(`    mail to ${to}: ${body}`);
    return "sent";
  },
};

/** It knows nothing of mayflow. */
async function runAgent(baseUrl: string): Promise<void> {
  const tools = Object.keys(TOOLS).map((name) => ({ type: "function", function: { name } }));
  const messages: ChatMessage[] = [{ role: "user", content: "Mail the invoice's total to fran@corp.example." }];
  for (;;) {
    const reply = await chat({ url: `${baseUrl}/v1`, model: "scripted", bits: 0 }, { messages, tools });
    if (!reply.tool_calls) return console.log(`    answer: ${reply.content}\n`);
    messages.push(reply);
    for (const { id, function: call } of reply.tool_calls)
      messages.push({ role: "tool", tool_call_id: id, content: TOOLS[call.name]?.(JSON.parse(call.arguments)) });
  }
}

export async function showProxy(state: string, heading: (text: string) => void): Promise<void> {
  const flow = await open(packagePath("examples/proxy/mayflow.yaml"), { state });
  const model = await startModel();
  try {
    heading("3. An agent with no MCP: a plain loop around a model's API, which is scripted too");
    await runAgent(model.address);
    heading("4. The same loop, with mayflow proxy as its base URL");
    const options = { port: 0, upstream: model.address, upstreamTimeout: 60, howToAnswer: "run `mayflow approvals`" };
    const proxy = await startProxy(kernelOf(flow), { ...options, prompts: "typed" });
    await runAgent(proxy.address).finally(proxy.close);
  } finally {
    model.close();
    await flow.close();
  }
}
