/** What the gateway tells a client of itself: all that its servers can do, and their instructions. */
import { type Hub, hasCallers } from "./hub.ts";
import { type Fields, fieldsOf, TASKS, without } from "./protocol.ts";

export const OBSERVING = "mayflow is only OBSERVING: it records what it would have stopped, and stops nothing.";

export function capabilitiesOf(hub: Hub): Fields {
  // Only a tool call carries an envelope.
  const servers = hasCallers(hub) ? [] : hub.servers;
  // A server that is still starting may turn out to have anything, and a client asks only once.
  const any = (has: (capabilities: Fields) => unknown) =>
    servers.some(({ welcome, problem }) => (welcome ? has(welcome.capabilities) : !problem)) || undefined;
  const subscribe = any(({ resources }) => fieldsOf(resources).subscribe);
  return {
    tools: { listChanged: true },
    prompts: any(({ prompts }) => prompts) && { listChanged: true },
    resources: any(({ resources }) => resources) && { listChanged: true, subscribe },
    completions: any(({ completions }) => completions) && {},
    logging: any(({ logging }) => logging) && {},
  };
}

/** An extension's calls come back through the same methods as any other, and no other method is passed on. */
async function extensionsOf(hub: Hub): Promise<Fields | undefined> {
  const offered = [];
  for (const { name, welcome, hasBeenCalled } of hasCallers(hub) ? [] : hub.servers) {
    const seen = Object.entries(without(fieldsOf(welcome?.capabilities.extensions), TASKS));
    const held = welcome && (await hub.definitions.vet(name, "extensions", seen, hasBeenCalled));
    offered.push(...seen.filter(([key]) => !held?.has(key)));
  }
  return offered.length > 0 ? Object.fromEntries(offered) : undefined;
}

/** Instructions and extensions are remembered like a tool's description, and left out once they have changed. */
export async function introductionOf(hub: Hub) {
  const parts = hub.kernel.options.observe ? [OBSERVING] : [];
  for (const { name, welcome } of hub.servers) {
    if (!welcome) continue;
    const { instructions = "" } = welcome;
    if (hub.options.instructions === false) {
      if (instructions) hub.warn(`The instructions of server "${name}" are not passed on, since they are turned off.`);
    } else if ((await hub.definitions.vet(name, "instructions", [["", instructions]])).size === 0 && instructions) {
      parts.push(hub.servers.length > 1 ? `From the server "${name}":\n${instructions}` : instructions);
    }
  }
  const capabilities: Fields = { ...capabilitiesOf(hub), extensions: await extensionsOf(hub) };
  return { capabilities, instructions: parts.join("\n\n") || undefined };
}
