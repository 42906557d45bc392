/** Takes one hook event down the one decision path. It is called by `mayflow hook`, and in process by an adapter. */

import { join } from "node:path";
import { type Flow, kernelOf } from "../../api/flow.ts";
import type { Label } from "../../core/label.ts";
import { type Call, FROM_CONTEXT, type RequestRow, type Ticket } from "../../kernel/port.ts";
import { UNSAFE_ALREADY_RAN, UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import { credentialsUnder } from "../../packs/credentials.ts";
import { texts } from "../../packs/settings.ts";
import { leftAfterPush, newCommitsOf } from "../../packs/shell/pushes.ts";
import { own } from "../../policy/evaluate.ts";
import { afterPages, beforePages, servedPorts } from "../exec/pages.ts";
import { pathOutside } from "../exec/rights.ts";
import { finishAbandoned, joinRunning, leaveEarned, recheckRunning } from "../exec/running.ts";
import {
  beyondHooks,
  type Described,
  factsAbout,
  factsOf,
  isClean,
  isTrusted,
  packCall,
  trackCode,
  translate,
} from "./calls.ts";
import { AWAITED, type Conversation, type HookOptions, joinConversation, keepSecret, rowOf } from "./conversations.ts";
import type { HookEvent, Objection } from "./event.ts";
import { goesToGateway } from "./gateways.ts";
import { questionFor, refusalFor, remember } from "./questions.ts";
import { dropNote, leaveNote, markActive } from "./relay.ts";
import { joinUnannounced } from "./unannounced.ts";

type Event<Kind> = Extract<HookEvent, { kind: Kind }>;

/** A call whose after-call event has work to do: one that was admitted, or one that the host is asking about. */
type Awaited = { readonly at: number } & (
  | { readonly ticket: string | undefined; readonly writes: string | undefined }
  | { readonly request: string; readonly call: string; readonly offersToEndLabels?: boolean | undefined }
);

const awaitedRow = ({ port }: Conversation, id: string) =>
  rowOf<Awaited>(port.kernel, `call ${id} of ${port.context}`, AWAITED);

/** For a call that may now run: notes what it has read, and tells confinement what it may do. */
async function expect(
  conversation: Conversation,
  call: Call,
  pending: Described,
  decision: string,
  before: Label,
  isAgreed: boolean,
): Promise<void> {
  await trackCode(conversation, pending, isAgreed);
  const facts = factsOf(pending);
  if (!facts) return;
  await remember(conversation, decision, facts, before);
  if (call.env?.confined === true) await leaveEarned(conversation, String(call.args?.command), facts);
  if (
    facts.writes.some((path) => /[\\/](\.gitignore|exclude)$/.test(path)) &&
    !isTrusted((await conversation.port.turn()).label)
  )
    await keepSecret(conversation, credentialsUnder(conversation.project) ?? []);
  const content = isAgreed && call.env?.tool === "write" ? own(call.args?.content, "content") : undefined;
  const change = { instructions: facts.chosenInstructions, text: typeof content === "string" ? content : undefined };
  if (facts.writes.length > 0) await recheckRunning(conversation, change);
}

/** Leaves what the call's after-call event will need, if anything. */
async function awaitResult(conversation: Conversation, admitted: Ticket, id: string): Promise<void> {
  const { port } = conversation;
  const pending = port.describe(admitted);
  const facts = factsOf(pending);
  // The pack's labels are all known beforehand, so its results are worth a ticket only if the policy asks more of them.
  const { marks, classify, grounds, page } = pending.contract;
  const needsTicket = !facts || marks.length > 0 || classify || grounds || page;
  const ticket = needsTicket ? await port.sealTicket(admitted) : undefined;
  const labelsFiles = facts && facts.writes.length > 0 && !isClean((await port.turn()).label);
  const writes = labelsFiles ? port.kernel.seal(facts.writes) : undefined;
  if (ticket || writes) await awaitedRow(conversation, id).set({ ticket, writes, at: Date.now() });
}

async function onCall(conversation: Conversation, event: Omit<Event<"call">, "kind">): Promise<Objection | undefined> {
  const { port } = conversation;
  await recheckRunning(conversation);
  const { server, args } = event.call;
  const caller = server ?? event.id ?? "";
  if (server !== undefined) await beforePages(conversation, caller, typeof args.url === "string" ? [args.url] : []);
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
  const mayFetch = call.env?.tool === "shell" && !call.env.confined && servedPorts(conversation).length > 0;
  const given = call.env?.tool === "fetch" ? texts(call.args?.urls) : [];
  const urls = mayFetch ? ((await factsAbout(conversation, call))?.fetches ?? []) : given;
  if (urls.length > 0) await beforePages(conversation, caller, urls);
  // The host shows the model the result, whatever we say afterwards.
  const admission = await port.admit(call, FROM_CONTEXT, "unchecked", beyondHooks(conversation, call));
  if (admission.ok) {
    await expect(conversation, call, port.describe(admission.ticket), admission.ticket.decision, before, true);
    if (event.id !== undefined) await awaitResult(conversation, admission.ticket, event.id);
    return undefined;
  }
  const { refusal } = admission;
  const { request } = refusal;
  if (!request || !event.canAsk || !(await port.principalMayAnswer(request))) {
    return { verdict: "deny", reason: await refusalFor(conversation, call, refusal) };
  }
  const people = UNSAFE_actForPeople(port.kernel);
  const { stands, lasts } = await people.view((await people.findRequest(request)) as RequestRow);
  const pending = await port.rehearse(call, FROM_CONTEXT);
  const facts = factsOf(pending);
  const yesStands = lasts !== "once" || stands.forConversation.length > 0;
  const reason = await questionFor(conversation, call, facts, refusal, yesStands);
  await port.expectResult(call, refusal.decision);
  await expect(conversation, call, pending, refusal.decision, before, false);
  const awaited = { request, call: port.kernel.seal(call), offersToEndLabels: facts?.sharesProject, at: Date.now() };
  if (event.id !== undefined) await awaitedRow(conversation, event.id).set(awaited);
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
  const { port, project } = conversation;
  const { id, outcome } = event;
  await afterPages(conversation, event.call?.server ?? id);
  const awaited = await awaitedRow(conversation, id).get();
  if (!awaited) return onUnannounced(conversation, event);
  await awaitedRow(conversation, id).set(undefined);
  if (!("request" in awaited)) {
    // A person may have ended these files' labels while the call was still to write them.
    const writes = awaited.writes && port.kernel.unseal(awaited.writes);
    if (writes) await port.admit(await packCall(conversation, "files", { writes }), UNSAFE_ALREADY_RAN, "unchecked");
    if (awaited.ticket) await port.settle(port.unsealTicket(awaited.ticket), outcome);
    return;
  }
  const people = UNSAFE_actForPeople(port.kernel);
  await people.approvedAtHost(awaited.request);
  const admission = await port.admit(port.kernel.unseal<Call>(awaited.call), UNSAFE_ALREADY_RAN, "unchecked");
  if (!admission.ok) return;
  const pending = port.describe(admission.ticket);
  await trackCode(conversation, pending, true);
  const left = awaited.offersToEndLabels && "value" in outcome && leftAfterPush(project);
  if (left) {
    const spared = left.map((path) => `file:${path}`);
    await people.clearPlace(`file:${project}`, port.principal.id, spared);
    if (!left.includes(join(project, ".git")))
      await people.clearPlace(`commits:${newCommitsOf(project)}`, port.principal.id);
  }
  await port.settle(admission.ticket, outcome);
}

/** Gives nothing if there is no objection, which leaves the host's own permissions in force. Throws if it cannot decide. */
export async function handleEvent(
  flow: Flow,
  event: HookEvent,
  options: HookOptions = {},
): Promise<Objection | undefined> {
  const conversation = await joinConversation(kernelOf(flow), event, options);
  // A confined command may have left a `git` in a folder of the project that is on the path.
  if (options.isConfined) process.env.PATH = pathOutside(process.env, conversation.project);
  await markActive(conversation);
  await finishAbandoned(conversation);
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
