/**
 * A call that goes on to mayflow's own gateway is judged once, there, where results can be taken apart. The hook only
 * leaves a note of the conversation that made it, so that the gateway decides in the same context as the hook does.
 */

import { canonicalJson } from "../../data/data.ts";
import type { Args, Kernel, Port, Principal } from "../../kernel/port.ts";

interface Note {
  readonly principal: Principal;
  readonly conversation: string;
  /** How many such calls are on their way. */
  readonly count: number;
  readonly at: number;
}

/** A call that the person declined never arrives. Its note gives way to another conversation's soon, and lapses later. */
const HELD_FOR = 30_000;
const KEPT_FOR = 24 * 3_600_000;

/** Whether any hook has ever left a note in this store. It costs less than looking for one. */
export const hooksInUse = async (kernel: Kernel): Promise<boolean> =>
  (await kernel.table("relay-in-use").get("")) !== undefined;

/** The names under which a host's settings list the gateway. */
export const isGateway = (server: string): boolean => /^mayflow($|[-_])/.test(server);

const keyOf = (kernel: Kernel, tool: string, args: Args): string => kernel.digest(canonicalJson([tool, args]));

/** False if another conversation has the very same call under way, which the gateway could not tell from this one. */
export async function leaveNote({ kernel, principal, conversation }: Port, tool: string, args: Args): Promise<boolean> {
  await kernel.table("relay-in-use").put("", true);
  return kernel.table<Note>("relay/").change(async (rows) => {
    const key = keyOf(kernel, tool, args);
    const old = await rows.read(key);
    const mine = old?.conversation === conversation;
    if (old && !mine && Date.now() - old.at < HELD_FOR) return false;
    rows.write(key, { principal, conversation, count: mine ? old.count + 1 : 1, at: Date.now() } satisfies Note);
    return true;
  });
}

/** For the gateway: whose call this is, if a hook has said. `tool` is the name that the client used. */
export function takeNote(
  kernel: Kernel,
  tool: string,
  args: Args,
): Promise<Pick<Note, "principal" | "conversation"> | undefined> {
  return kernel.table<Note>("relay/").change(async (rows) => {
    const key = keyOf(kernel, tool, args);
    const note = await rows.read(key);
    if (!note) return undefined;
    const live = Date.now() - note.at < KEPT_FOR;
    rows.write(key, live && note.count > 1 ? { ...note, count: note.count - 1 } : undefined);
    return live ? { principal: note.principal, conversation: note.conversation } : undefined;
  });
}
