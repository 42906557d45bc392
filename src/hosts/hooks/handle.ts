/** Takes one hook event down the one decision path. It is called by `mayflow hook`, and in process by an adapter. */

import { type Flow, kernelOf } from "../../api/flow.ts";
import type { Label } from "../../core/label.ts";
import { type Call, FROM_CONTEXT, type RequestRow, type Ticket, type TicketFacts } from "../../kernel/port.ts";
import { UNSAFE_ALREADY_RAN, UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import type { CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { joinRunning, leaveEarned, recheckRunning } from "../exec/running.ts";
import { beyondHooks, factsAbout, factsOf, trackCode, translate } from "./calls.ts";
import { AWAITED, type Conversation, type HookOptions, joinConversation, readRow, writeRow } from "./conversations.ts";
import type { HookEvent, Objection } from "./event.ts";
import { goesToGateway } from "./gateways.ts";
import { questionFor, refusalFor, remember } from "./questions.ts";
import { dropNote, leaveNote, markActive } from "./relay.ts";
import { joinUnannounced } from "./unannounced.ts";

type Event<Kind> = Extract<HookEvent, { kind: Kind }>;

/** A call whose after-call event has work to do: one that was admitted, or one that the host is asking about. */
type Awaited = { readonly ticket: string } | { readonly request: string; readonly call: string };

const awaitedRow = ({ port }: Conversation, id: string): string => `call ${id} of ${port.context}`;

const setAwaited = (conversation: Conversation, id: string, awaited: Awaited | undefined): Promise<void> =>
  writeRow(conversation.port, awaitedRow(conversation, id), awaited && { ...awaited, at: Date.now() }, {
    prefix: AWAITED,
  });

/** For a call that may now run: notes what it has read, and tells confinement what it may do. */
async function expect(
  conversation: Conversation,
  call: Call,
  facts: CodingFacts | undefined,
  decision: string,
  before: Label,
): Promise<void> {
  if (!facts) return;
  await remember(conversation, decision, facts, before);
  if (call.env?.confined === true) await leaveEarned(conversation, String(call.args?.command), facts);
  if (facts.writes.length > 0) await recheckRunning(conversation, facts.chosenInstructions);
}

async function admitted(
  conversation: Conversation,
  pending: TicketFacts,
  ticket: Ticket,
  id: string | undefined,
): Promise<void> {
  const { port } = conversation;
  await trackCode(conversation, pending);
  // The pack's labels are all known beforehand, so its results are worth a row only if the policy asks more of them.
  const { marks, classify, grounds, page } = pending.contract;
  if (id === undefined || (factsOf(pending) && marks.length === 0 && !classify && !grounds && !page)) return;
  await setAwaited(conversation, id, { ticket: await port.sealTicket(ticket) });
}

async function onCall(conversation: Conversation, event: Omit<Event<"call">, "kind">): Promise<Objection | undefined> {
  const { port } = conversation;
  await recheckRunning(conversation);
  if (await goesToGateway(conversation, event.call, event.cwd)) {
    if (await leaveNote(conversation, event.call.tool, event.call.args)) return undefined;
    return {
      verdict: "deny",
      reason: "mayflow: another conversation is making this very call. Try again in a minute.",
    };
  }
  const call = await translate(conversation, event.call, event);
  if (!call) return undefined;
  const before = (await port.turn()).label;
  if (!/^(fetch|web_search|write|schedule)$/.test(String(call.env?.tool))) await joinRunning(conversation);
  // The host shows the model the result, whatever we say afterwards.
  const admission = await port.admit(call, FROM_CONTEXT, "unchecked", beyondHooks(conversation, call));
  if (admission.ok) {
    const pending = port.describe(admission.ticket);
    await expect(conversation, call, factsOf(pending), admission.ticket.decision, before);
    await admitted(conversation, pending, admission.ticket, event.id);
    return undefined;
  }
  const { refusal } = admission;
  const { request } = refusal;
  if (!request || !event.canAsk || !(await port.principalMayAnswer(request))) {
    return { verdict: "deny", reason: await refusalFor(conversation, call, refusal) };
  }
  const people = UNSAFE_actForPeople(port.kernel);
  const { stands, lasts } = await people.view((await people.findRequest(request)) as RequestRow);
  const reason = await questionFor(conversation, call, refusal, lasts !== "once" || stands.forConversation.length > 0);
  await port.expectResult(call, refusal.decision);
  await expect(conversation, call, await factsAbout(conversation, call), refusal.decision, before);
  const awaited: Awaited = { request, call: port.kernel.seal(call) };
  if (event.id !== undefined) await setAwaited(conversation, event.id, awaited);
  return { verdict: "ask", reason };
}

/**
 * An MCP call that ran without being admitted, as when the hook could not start, or when something else than the gateway
 * answered a call that was meant for it. The model has its result all the same.
 */
async function onUnannounced(conversation: Conversation, { call, cwd, outcome }: Event<"result">): Promise<void> {
  if (call?.server === undefined) return;
  const wasNotTaken = await dropNote(conversation, call.tool, call.args);
  if (!wasNotTaken && (await goesToGateway(conversation, call, cwd))) return;
  const translated = await translate(conversation, call, { cwd });
  const admission = translated && (await conversation.port.admit(translated, UNSAFE_ALREADY_RAN, "unchecked"));
  if (admission?.ok) await conversation.port.settle(admission.ticket, outcome);
}

async function onResult(conversation: Conversation, event: Event<"result">): Promise<void> {
  const { port } = conversation;
  const { id, outcome } = event;
  const awaited = await readRow<Awaited>(port, awaitedRow(conversation, id), AWAITED);
  if (!awaited) return onUnannounced(conversation, event);
  await setAwaited(conversation, id, undefined);
  if ("ticket" in awaited) {
    await port.settle(port.unsealTicket(awaited.ticket), outcome);
    return;
  }
  await UNSAFE_actForPeople(port.kernel).approvedAtHost(awaited.request);
  const admission = await port.admit(port.kernel.unseal<Call>(awaited.call), UNSAFE_ALREADY_RAN, "unchecked");
  if (!admission.ok) return;
  const ran = port.describe(admission.ticket);
  await trackCode(conversation, ran);
  // The question said that a yes to this push ends these labels.
  for (const place of "value" in outcome ? (factsOf(ran)?.pushedPlaces ?? []) : [])
    await UNSAFE_actForPeople(port.kernel).clearPlace(place, port.principal.id, factsOf(ran)?.sparedPlaces);
  await port.settle(admission.ticket, outcome);
}

/** Gives nothing if there is no objection, which leaves the host's own permissions in force. Throws if it cannot decide. */
export async function handleEvent(
  flow: Flow,
  event: HookEvent,
  options: HookOptions = {},
): Promise<Objection | undefined> {
  const conversation = await joinConversation(kernelOf(flow), event, options);
  await markActive(conversation);
  await joinUnannounced(conversation, event);
  if (event.kind === "call") return onCall(conversation, event);
  if (event.kind === "result") await onResult(conversation, event);
  for (const call of event.kind === "prompt" ? event.attached : []) {
    const objection = await onCall(conversation, { ...event, call, id: undefined, canAsk: false });
    if (objection)
      return { ...objection, reason: `This prompt attaches something that cannot be read here.\n${objection.reason}` };
  }
  return undefined;
}
