/** The look-ups that a policy's resolvers make through its servers. */
import { unavailable } from "../failures.ts";
import { toolValue } from "../tool-value.ts";
import type { Server } from "./server.ts";

/** Calls a tool with NO check and returns its value. Only for resolvers, whose answers no model sees. */
export async function callUnchecked(servers: readonly Server[], name: string, tool: string, args: unknown) {
  const server = servers.find((server) => server.name === name);
  if (!server) throw unavailable(`No server is named "${name}" in the servers file.`);
  await server.start();
  server.unlabelled++;
  const { result } = await server.ask("tools/call", { name: tool, arguments: args });
  server.unlabelled--;
  if (result && !result.isError && result.resultType !== "input_required") return toolValue(result);
  throw unavailable(`The lookup through ${name}/${tool} failed.`);
}
