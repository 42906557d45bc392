// Two services that exchange signed envelopes.
import { vi } from "vitest";
import { askAgent, envelopeKeys, receive } from "../../src/hosts/boundaries/index.ts";
import { openFlow } from "./world.ts";

export const COMMON = `
version: 1
principal: mia@corp.example
purpose: support
groups:
  finance: [mia@corp.example, fran@corp.example]
channels:
  agent: { steering: { to: { within: [back] } } }
tools:
  read_page: { returns: { readers: anyone, trust: external } }
  send_email: { recipients: "\${args.to}", payload: [body], returns: status }
servers:
  ledger:
    tools:
      read: { returns: { readers: finance, trust: record } }
      note: { recipients: finance, payload: all, returns: status }
`;
export const READ = { server: "ledger", tool: "read" };
export const wire = (message) => JSON.parse(JSON.stringify(message));

/** Two services, each with a store of its own. `front` calls `back`. */
export async function setUp({ cleared = "all" } = {}) {
  const bare = await Promise.all([openFlow(COMMON), openFlow(COMMON)]);
  const [frontKeys, backKeys] = await Promise.all(bare.map(envelopeKeys));
  const policy = (name, role, peer, keys) =>
    `${COMMON}envelopes: { name: ${name}, ${role}: { ${peer}: { keys: ${JSON.stringify(keys)}, cleared: ${cleared} } } }\n`;
  const front = await openFlow(policy("front", "callees", "back", backKeys), { state: bare[0].state });
  const back = await openFlow(policy("back", "callers", "front", frontKeys), { state: bare[1].state });
  const serve = (work) => async (message) => {
    const received = await receive(back, wire(message));
    return wire((await received.reply(await work(received))).message);
  };
  const capture = async (task, payload = "Hello.") => {
    const transport = vi.fn();
    await askAgent(task, "back", payload, transport);
    return wire(transport.mock.calls[0][0]);
  };
  return { front, back, serve, capture, frontKeys, policy, task: await front.task({ principal: "fran@corp.example" }) };
}

export const mail = async (task, to) =>
  (await task.call({ tool: "send_email", args: { to, body: "x" } }, () => "sent")).refusal?.code;
