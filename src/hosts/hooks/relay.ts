/**
 * A call that goes on to mayflow's own gateway is judged once, there, where results can be taken apart. The hook only
 * leaves a note of the conversation that made it, so that the gateway decides in the same context as the hook does.
 */
import { canonicalJson } from "../../data/data.ts";
import type { Engine, Session } from "../../kernel/state/engine.ts";
import { NO_TENANT } from "../../kernel/state/journal.ts";
import type { Args, Principal } from "../../kernel/types.ts";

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

const IN_USE = "relay-in-use";

/** Whether any hook has ever left a note in this store. It costs less than looking for one. */
export const hooksInUse = async ({ store }: Engine): Promise<boolean> => (await store.get([IN_USE]))[0] !== undefined;

/** The names under which a host's settings list the gateway. */
export const isGateway = (server: string): boolean => /^mayflow($|[-_])/.test(server);

const keyOf = ({ keys }: Engine, tool: string, args: Args): string =>
  `relay/${keys.digest(canonicalJson([tool, args]))}`;

/** False if another conversation has the very same call under way, which the gateway could not tell from this one. */
export function leaveNote({ engine, principal, conversation }: Session, tool: string, args: Args): Promise<boolean> {
  return engine.journal.transact(NO_TENANT, async (tx) => {
    const key = keyOf(engine, tool, args);
    const old = await tx.read<Note>(key);
    const mine = old?.conversation === conversation;
    if (old && !mine && Date.now() - old.at < HELD_FOR) return false;
    tx.write(IN_USE, true);
    tx.write(key, { principal, conversation, count: mine ? old.count + 1 : 1, at: Date.now() } satisfies Note);
    return true;
  });
}

/** For the gateway: whose call this is, if a hook has said. `tool` is the name that the client used. */
export function takeNote(
  engine: Engine,
  tool: string,
  args: Args,
): Promise<Pick<Note, "principal" | "conversation"> | undefined> {
  return engine.journal.transact(NO_TENANT, async (tx) => {
    const key = keyOf(engine, tool, args);
    const note = await tx.read<Note>(key);
    if (!note) return undefined;
    const live = Date.now() - note.at < KEPT_FOR;
    tx.write(key, live && note.count > 1 ? { ...note, count: note.count - 1 } : undefined);
    return live ? { principal: note.principal, conversation: note.conversation } : undefined;
  });
}
