/** Says a decision of the coding pack as a person would: what the conversation has read, and what the call does. */
import { basename, relative } from "node:path";
import { covers, type Label } from "../../core/label.ts";
import { visibleLine } from "../../evidence/visible.ts";
import type { Call, Kernel, Refusal } from "../../kernel/port.ts";
import { isInside } from "../../packs/paths.ts";
import type { CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { factsAbout, isClean } from "./calls.ts";
import { type Conversation, sealedRowOf } from "./conversations.ts";

/** For each kind of label, the words for the first thing that brought it. */
type Read = Readonly<Record<string, string>>;

/** The kinds that lower trust, and those that narrow readers, the gravest first. */
const UNTRUSTED = ["stranger", "private", "unvetted"];
const RESTRICTED = ["secret", "private", "unsure"];

const EARLIER = "which an earlier conversation changed";
const MAX_LISTED = 8;

const readsRow = ({ port }: Conversation, scope: string) => sealedRowOf<Read>(port.kernel, `reads of ${scope}`);
const changedRow = ({ port, project }: Conversation) =>
  sealedRowOf<string[]>(port.kernel, `labelled files in ${project}`);
const wordsRow = (kernel: Kernel, decision: string) => sealedRowOf<string>(kernel, `words of ${decision}`);

/** For `status` and `why`: what a decision read, or what it asked. */
export const wordsOf = (kernel: Kernel, decision: string): Promise<string | undefined> =>
  wordsRow(kernel, decision).get();

/** Notes what a call has brought, if it raised the conversation's label from `before`. */
export async function remember(
  conversation: Conversation,
  decision: string,
  facts: CodingFacts,
  before: Label,
): Promise<void> {
  const { port } = conversation;
  const { label, scope } = await port.turn();
  if (isClean(label)) return;
  const changed = facts.writes.filter((path) => isInside(path, conversation.project));
  if (changed.length > 0) {
    const latest = new Set([...changed, ...((await changedRow(conversation).get()) ?? [])]);
    await changedRow(conversation).set([...latest].slice(0, MAX_LISTED));
  }
  if (covers(before, label)) return;
  const where =
    facts.reads.length === 1 && facts.reads[0] !== conversation.project
      ? `"${basename(facts.reads[0] ?? "")}"`
      : "the project's files";
  const earlier = `${where}, ${EARLIER}`;
  const brings = Object.keys(facts.brings).length > 0 ? facts.brings : { earlier };
  const reads = readsRow(conversation, scope);
  await reads.set({ ...brings, ...(await reads.get()) });
  await wordsRow(port.kernel, decision).set(`You read ${[...new Set(Object.values(brings))].join(" and ")}.`);
}

function listed(all: readonly string[]): string {
  const parts =
    all.length > MAX_LISTED ? [...all.slice(0, MAX_LISTED), `does ${all.length - MAX_LISTED} more things`] : all;
  return parts.length > 1 ? `${parts.slice(0, -1).join(", ")}, and ${parts.at(-1)}` : parts.join();
}

/** Nothing unless the coding pack can say what the call does. */
async function sentencesFor(
  conversation: Conversation,
  call: Call,
  facts: CodingFacts | undefined,
  refusal: Refusal,
): Promise<string | undefined> {
  if (!facts || facts.does.length === 0) return undefined;
  const read = (await readsRow(conversation, (await conversation.port.turn()).scope).get()) ?? {};
  const failed = (check: string) => refusal.failures.some((failure) => failure.check === check);
  const [isSteered, isRestricted] = [failed("destination") || failed("conditions"), failed("readers")];
  const firstOf = (from: Read, kinds: readonly string[]) => kinds.find((kind) => from[kind]);
  const causes = [isRestricted ? RESTRICTED : [], isSteered ? UNTRUSTED : []].filter((kinds) => kinds.length > 0);
  const kinds = [
    ...new Set(
      causes.flatMap((each) => firstOf(read, each) ?? (read.earlier && !firstOf(facts.brings, each) ? "earlier" : [])),
    ),
  ];
  const ownRead = isRestricted && !firstOf(read, RESTRICTED) && facts.brings[firstOf(facts.brings, RESTRICTED) ?? ""];
  const held = Array.isArray(call.args?.holds) ? call.args.holds.map((file) => basename(String(file))) : [];
  const does = [
    ...(ownRead ? [`reads ${ownRead}`] : []),
    ...(held.length > 0 ? [`can read ${held[0]}`] : []),
    ...new Set(facts.does),
  ];
  const subject = /^(shell|connect|brokered|unconfined)$/.test(String(call.env?.tool)) ? "command" : "call";
  const sentences = [
    ...(kinds.length > 0 ? [`You read ${[...new Set(kinds.map((kind) => read[kind]))].join(", and ")}.`] : []),
    `This ${subject} ${listed(does)}.`,
    ...(kinds.includes("earlier")
      ? ['Once you have looked those changes over, "mayflow reset --place ." ends their label.']
      : []),
  ].join(" ");
  await wordsRow(conversation.port.kernel, refusal.decision).set(visibleLine(sentences));
  return visibleLine(sentences);
}

/** For the host's own prompt. */
export async function questionFor(
  conversation: Conversation,
  call: Call,
  facts: CodingFacts | undefined,
  refusal: Refusal,
  stands: boolean,
): Promise<string> {
  const said =
    (await sentencesFor(conversation, call, facts, refusal)) ??
    refusal.failures.map(({ text }) => `${text}.`).join(" ");
  const term = stands ? " A yes also covers the same places for the rest of this conversation." : "";
  const ends = facts?.sharesProject
    ? " Once all is committed and pushed, a yes also ends the labels on the files and commits that were pushed."
    : "";
  // Another conversation chose these names, so they are for the person alone.
  const changed = said.includes(EARLIER) ? await changedRow(conversation).get() : undefined;
  const names = changed
    ? visibleLine(` The latest are in ${listed(changed.map((path) => relative(conversation.project, path)))}.`)
    : "";
  return `mayflow: ${said}${names}${term}${ends} Allow? (decision ${refusal.decision})`;
}

/** For the model, which can only pass it on: the refusal's own words, and which store holds the request. */
export async function refusalFor(conversation: Conversation, call: Call, refusal: Refusal): Promise<string> {
  const { state } = conversation.port.kernel.files;
  const command = state === undefined ? "mayflow approvals" : `mayflow approvals --state ${JSON.stringify(state)}`;
  const facts = refusal.verdict === "ask" ? await factsAbout(conversation, call) : undefined;
  const said = await sentencesFor(conversation, call, facts, refusal);
  if (!refusal.request) return refusal.message;
  const text = said
    ? `mayflow: ${said} It needs approval (request ${refusal.request}). Tell the person, and try again once they have answered.`
    : refusal.message;
  return `${text}\nThe person approves it in a terminal of their own: ${command}`;
}
