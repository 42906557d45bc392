/** A page that a confined command serves may hold all that the command can read, and nothing masks it. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { list, smallText } from "../../packs/paths.ts";
import { AWAITED, type Conversation, rowOf } from "../hooks/conversations.ts";
import { Confinement } from "./confinement.ts";
import { isAlive, joinRunning, recheckRunning } from "./running.ts";

/**
 * It holds a file for each port that any conversation forwards, with its supervisor's process id and its project. The
 * file's time is that of the server's last answer.
 */
export const portsFolder = (state = ""): string => join(state, "exec", "ports");

/** The project whose command serves on this port of the machine, if any does. */
export function servedFrom(state: string | undefined, port: number | string): string | undefined {
  const [, pid, project] = /^(\d+) (.*)$/s.exec(smallText(`${portsFolder(state)}/${port}`) ?? "") ?? [];
  return isAlive(Number(pid)) ? project : undefined;
}

export const servedPorts = ({ port }: Conversation): string[] =>
  list(portsFolder(port.kernel.files.state)).map(({ name }) => name);

/** Joins the labels of these ports' conversations, and of the secrets that their servers can read. */
async function joinServers(conversation: Conversation, ports: readonly string[]): Promise<void> {
  const { port } = conversation;
  for (const project of new Set(ports.flatMap((each) => servedFrom(port.kernel.files.state, each) ?? []))) {
    const holds = await recheckRunning({ port, project });
    await joinRunning({ port, project });
    await new Confinement(conversation).takeSecrets(holds);
  }
}

/** `caller` is an MCP server's name, or else the call's id. */
const reachRow = ({ port }: Conversation, caller: string) =>
  rowOf<{ at: number; keepsPages: boolean }>(port.kernel, `reach of ${caller} in ${port.context}`, AWAITED);

/**
 * For a call that can reach this machine from outside the sandbox. Any name may lead here, so only the ports of `urls`
 * are looked at. An MCP server that was once given an address may be a browser, which loads pages between calls too.
 */
export async function beforePages(conversation: Conversation, caller: string, urls: readonly string[]): Promise<void> {
  await joinServers(
    conversation,
    urls.map((url) => URL.parse(url)?.port ?? ""),
  );
  if (urls.length === 0 && servedPorts(conversation).length === 0) return;
  const row = reachRow(conversation, caller);
  if (!(await row.get())?.keepsPages) await row.set({ at: Date.now(), keepsPages: urls.length > 0 });
}

/** A redirect or a click names no address, so each server that has answered anybody meanwhile counts. */
export async function afterPages(conversation: Conversation, caller: string): Promise<void> {
  const ports = servedPorts(conversation);
  const reach = ports.length > 0 && (await reachRow(conversation, caller).get());
  const answered = (port: string) =>
    statSync(join(portsFolder(conversation.port.kernel.files.state), port), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (reach)
    await joinServers(
      conversation,
      ports.filter((port) => Math.ceil(answered(port)) >= reach.at),
    );
}
