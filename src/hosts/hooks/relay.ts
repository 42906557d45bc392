/**
 * A call that goes on to mayflow's own gateway is judged once, there, where results can be taken apart. The hook only
 * leaves a note of the conversation that made it, so that the gateway decides in the same context as the hook does.
 */
import { MayflowError } from "../../core/errors.ts";
import { covers } from "../../core/label.ts";
import { canonicalJson } from "../../data/data.ts";
import type { Args, Kernel, Port, Principal } from "../../kernel/port.ts";
import type { Conversation } from "./conversations.ts";

interface Whose {
  readonly principal: Principal;
  readonly conversation: string;
  readonly host: string | undefined;
  readonly project: string;
  readonly at: number;
}

type Note = Whose & { readonly tool: string; readonly args: string };

/** One row, so that a gateway with no hook beside it reads only that. */
interface Relay {
  /** The calls that are on their way to a gateway. */
  readonly notes: readonly Note[];
  /** The conversations that hooks have heard from lately. */
  readonly active: readonly Whose[];
}

/** What a gateway's command line says of the program that started it. */
export interface GatewayClient {
  readonly client?: string | undefined;
  readonly project?: string | undefined;
}

const MINUTE = 60_000;
/** A call that the person declined never arrives. Its note gives way to another conversation's soon, and lapses later. */
const HELD_FOR = MINUTE / 2;
const EXPECTED_FOR = 10 * MINUTE;
const KEPT_FOR = 24 * 60 * MINUTE;
const ACTIVE_FOR = 60 * MINUTE;
const MAX_NOTES = 500;

const within = (time: number) => (each: Whose) => Date.now() - each.at < time;

/** Hosts replace the marks in a name, each in its own way. */
export const folded = (name: string): string => name.replace(/[^a-z0-9]+/gi, "_");

const whose = ({ port: { principal, conversation }, host, project }: Conversation): Whose => ({
  principal,
  conversation,
  host,
  project,
  at: Date.now(),
});
const callOf = (kernel: Kernel, tool: string, args: Args) => ({
  tool: folded(tool),
  args: kernel.digest(canonicalJson(args)),
});

/** `work` gives the row's new parts, if any, and a result. */
function change<T>(kernel: Kernel, work: (relay: Relay) => [Partial<Relay> | undefined, T]): Promise<T> {
  return kernel.table<Relay>("relay/").change(async (rows) => {
    const { notes = [], active = [] } = (await rows.read("hooks")) ?? {};
    const relay = { notes: notes.filter(within(KEPT_FOR)), active: active.filter(within(ACTIVE_FOR)) };
    const [parts, result] = work(relay);
    if (parts) rows.write("hooks", { ...relay, ...parts });
    return result;
  });
}

export function markActive(conversation: Conversation): Promise<void> {
  const isMine = (each: Whose) => each.conversation === conversation.port.conversation;
  return change(conversation.port.kernel, ({ active }) => {
    if (active.filter(isMine).some(within(MINUTE))) return [undefined, undefined];
    return [{ active: [...active.filter((each) => !isMine(each)), whose(conversation)].slice(-MAX_NOTES) }, undefined];
  });
}

/** False if another conversation has the very same call under way, which the gateway could not tell from this one. */
export function leaveNote(conversation: Conversation, tool: string, args: Args): Promise<boolean> {
  const note = { ...whose(conversation), ...callOf(conversation.port.kernel, tool, args) };
  const clashes = (old: Note) =>
    old.conversation !== note.conversation && old.tool === note.tool && old.args === note.args;
  return change(conversation.port.kernel, ({ notes }) =>
    notes.filter(clashes).some(within(HELD_FOR))
      ? [undefined, false]
      : [{ notes: [...notes.filter((old) => !clashes(old)), note].slice(-MAX_NOTES) }, true],
  );
}

/** For a call that has ended: whether its note is still there, so that no gateway took it. */
export function dropNote({ port }: Conversation, tool: string, args: Args): Promise<boolean> {
  const call = callOf(port.kernel, tool, args);
  return change(port.kernel, ({ notes }) => {
    const note = notes.find(
      (each) => each.conversation === port.conversation && each.tool === call.tool && each.args === call.args,
    );
    return note ? [{ notes: notes.filter((each) => each !== note) }, true] : [undefined, false];
  });
}

/** A host may also cut a long name short, so the arguments alone will do where they point to one conversation. */
function noteFor(notes: readonly Note[], call: Pick<Note, "tool" | "args">): Note | undefined {
  const alike = notes.filter(({ args }) => args === call.args);
  const cut = alike.filter(
    ({ tool }) => call.tool.startsWith(tool.replace(/_?[0-9a-f]{8,}$/, "")) || call.tool.endsWith(tool.slice(-16)),
  );
  return (
    alike.find(({ tool }) => tool === call.tool) ??
    (new Set(cut.map(({ conversation }) => conversation)).size === 1 ? cut[0] : undefined)
  );
}

/**
 * For the gateway: whose call this is, if a hook has said. If none has, it may still be a hooked conversation's. Then it
 * is refused while a call is expected, and otherwise the gateway's own context takes the label of each that it could be.
 */
export async function takeNote(
  own: Port,
  { client, project }: GatewayClient,
  tool: string,
  args: Args,
): Promise<Pick<Note, "principal" | "conversation"> | undefined> {
  const { kernel } = own;
  if (!(await kernel.table("relay/").get("hooks"))) return undefined;
  const mayBeOurs = (each: Whose) =>
    (client === undefined || each.host === undefined || each.host === client) &&
    (project === undefined || `${project}/`.startsWith(`${each.project}/`));
  const { note, notes, active } = await change(kernel, (relay) => {
    const note = noteFor(relay.notes, callOf(kernel, tool, args));
    return [note && { notes: relay.notes.filter((each) => each !== note) }, { ...relay, note }];
  });
  if (note) return { principal: note.principal, conversation: note.conversation };
  if (notes.filter(mayBeOurs).some(within(EXPECTED_FOR))) {
    throw new MayflowError(
      "unknown_conversation",
      "A coding agent's hook announced another call than this one, so it is not known whose it is. If this client has no hook, start its gateway with --client and its name.",
    );
  }
  for (const { principal, conversation } of [...notes, ...active].filter(mayBeOurs)) {
    const { label } = await kernel.rejoin(own.task, { principal, conversation, purpose: own.purpose }).turn();
    if (!covers((await own.turn()).label, label)) await own.taint(label, "a coding agent that may have made a call");
  }
  return undefined;
}
