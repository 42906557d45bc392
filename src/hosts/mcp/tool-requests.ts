/** `tools/list` and `tools/call`, over the servers' tools and the gateway's own. */

import { portOf } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { takeNote } from "../hooks/relay.ts";
import type { Exchange } from "./clients/exchange.ts";
import { type Hub, hasCallers, within } from "./hub.ts";
import { isOwnName, ownTools } from "./own-tools.ts";
import { CODE, type Fields, fieldsOf, type Reply, RpcError, type Tool, without } from "./protocol.ts";
import { toolError } from "./shapes.ts";
import { offeredTools, shownTool } from "./shown-tool.ts";
import { callServerTool, withoutClientArgument } from "./tools.ts";

/** The older revisions know only objects as structured content, and their clients reject a list that says otherwise. */
const forLegacy = (tool: Tool): Fields =>
  tool.outputSchema === undefined || tool.outputSchema?.type === "object" ? tool : without(tool, "outputSchema");

export async function listTools(hub: Hub, exchange: Exchange): Promise<Reply> {
  const theirs = offeredTools(hub, await hub.catalog.list("tools")).map((entry) => shownTool(hub, entry));
  const own = await Promise.all(ownTools(hub).map((tool) => tool.define()));
  return { result: { tools: [...(exchange.modern ? theirs : theirs.map(forLegacy)), ...own] } };
}

/** Where a coding agent's hook has said which of its conversations makes this call, the call is decided in that one. */
async function hubFor(hub: Hub, name: string, args: Fields): Promise<Hub> {
  const port = portOf(hub.task);
  const { task: taskName, purpose } = port;
  const note = hub.options.hooks && (await takeNote(port, hub.options.hooks, name, args));
  if (!note) return hub;
  return within(hub, await hub.flow.task(taskName, { ...note, purpose }));
}

export async function callTool(home: Hub, exchange: Exchange): Promise<Reply> {
  const { params } = exchange.round;
  const { name, arguments: args } = params;
  if (typeof name !== "string") throw new RpcError(CODE.invalidParams, "A tool call needs a name.");
  const call = (hub: Hub, params: Fields): Promise<Reply> => {
    const own = isOwnName(name) ? ownTools(hub).find((tool) => tool.name === name) : undefined;
    return own
      ? own.call(exchange, withoutClientArgument(fieldsOf(args)))
      : callServerTool(hub, exchange, name, args, { params });
  };
  try {
    if (hasCallers(home)) return await (await import("./envelopes.ts")).answerSigned(home, params, call);
    return await call(await hubFor(home, name, fieldsOf(args)), params);
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    home.warn(error.message);
    return toolError(`mayflow could not finish this call: ${error.message}`, { verdict: "deny", code: error.code });
  }
}
