/** Says a host's call in the policy's words, and keeps track of code that no person has agreed to run. */

import { atLeast, type Label } from "../../core/label.ts";
import type { Fault } from "../../core/question.ts";
import { type Args, type Call, FROM_CONTEXT, type Kernel, type TicketFacts } from "../../kernel/port.ts";
import type { CodingEnv, CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { own } from "../../policy/evaluate.ts";
import { branchesOf, hidesParts } from "../../policy/rule-shape.ts";
import type { Contract } from "../../policy/types.ts";
import { type Conversation, copiesOfSecrets, rowOf } from "./conversations.ts";
import type { HookEvent, HostCall, Meaning } from "./event.ts";

const unreviewedRow = ({ port, project }: Conversation) => rowOf<boolean>(port.kernel, `unreviewed code in ${project}`);

export const isTrusted = ({ trust }: Label): boolean => atLeast(trust, "verified");

export const isClean = (label: Label): boolean => isTrusted(label) && label.restrictions.length === 0;

export const packOf = ({ rules }: Kernel) => rules.policy.servers.find(({ pack }) => pack === "coding");

/** A call of the coding pack. Without that pack it has no contract. */
export async function packCall(
  conversation: Conversation,
  tool: CodingEnv["tool"],
  args: Args,
  more: Partial<CodingEnv> = {},
): Promise<Call> {
  const { port, project } = conversation;
  const server = packOf(port.kernel)?.name ?? "coding";
  const env: CodingEnv = {
    tool,
    cwd: project,
    project,
    conversation: port.conversation,
    offline: false,
    untrusted: !isTrusted((await port.turn()).label),
    unreviewed: tool === "shell" && (await unreviewedRow(conversation).get()) === true,
    secretFiles: (await copiesOfSecrets(conversation).get()) ?? [],
    ...more,
  };
  return { server, tool, args, env };
}

/** Keeps the names of a conversation's sub-agents. A clean conversation may tell any other what it likes. */
async function withAgents({ port }: Conversation, meaning: Meaning) {
  if (meaning === "inward" || !("startsAgent" in meaning || "toAgent" in meaning)) return meaning;
  const agentRow = (name: string) => rowOf<true>(port.kernel, `agent ${name} of ${port.context}`);
  const { label } = await port.turn();
  if ("startsAgent" in meaning) {
    // A stranger could choose another conversation's name, for a sub-agent that then fails to start.
    if (meaning.startsAgent && isTrusted(label)) await agentRow(meaning.startsAgent).set(true);
    return "inward";
  }
  const isOwn = /^(main|a([\w-]+-)?[0-9a-f]{16})$/.test(meaning.toAgent) || (await agentRow(meaning.toAgent).get());
  return isOwn || isClean(label) ? "inward" : meaning.otherwise;
}

/** Code that is written now may hold a stranger's orders, or data that the project's code is not to have. */
async function isUnclean({ port }: Conversation): Promise<boolean> {
  const { label } = await port.turn();
  return !isTrusted(label) || label.restrictions.some(({ readers }) => !readers.includes("group:familiar-places"));
}

/**
 * A contract under the host's own name for a tool comes first, then the coding pack's. Nothing comes back for a tool
 * that moves no data.
 */
export async function translate(
  conversation: Conversation,
  { server, tool, args, builtin }: HostCall,
  { cwd, sandbox, isConfinable }: Pick<Extract<HookEvent, { kind: "call" }>, "cwd" | "sandbox" | "isConfinable">,
): Promise<Call | undefined> {
  const { port, project } = conversation;
  const { rules } = port.kernel;
  const asIs = { server, tool, args, env: { cwd, project } };
  if (!builtin || rules.contracts.has(tool)) return asIs;
  const call = await withAgents(conversation, builtin());
  if (call === "inward") return undefined;
  if ("channel" in call) return call;
  // Under no server, a name would be taken for any server's tool of that name.
  if (!packOf(port.kernel)) return { ...asIs, server: "coding" };
  const hosts = sandbox?.(project);
  const confined = conversation.isConfined === true && isConfinable === true;
  const sandboxed = { confined, offline: hosts !== undefined, hosts: hosts ?? [] };
  return packCall(conversation, call.tool, call.args, { cwd, ...sandboxed });
}

/** What a contract may ask that a hook cannot do: it can neither change a call's arguments nor hold back its result. */
export function beyondHooks({ port }: Conversation, call: Call): Fault[] | undefined {
  const { rules } = port.kernel;
  const contract = "tool" in call && rules.contractFor(call.server, call.tool);
  if (!contract) return undefined;
  const hides = ({ returns }: Contract) =>
    returns.hide || returns.cases?.some(({ rule }) => rule.hide) || hidesParts(returns);
  const needs = port.rule.pins
    .filter(({ key, argument }) => key === contract.key && own(call.args, argument) === undefined)
    .map(({ argument }) => `"${argument}" is given: the task pins it, and a hook cannot fill it in`);
  if (branchesOf(contract).some(hides)) {
    needs.push("it goes through mayflow's gateway: its result must stay hidden, and a hook cannot hide it");
  }
  return needs.length > 0 ? needs.map((rule) => ({ check: "conditions", code: "when", rule })) : undefined;
}

/** What is known of a call, whether it was admitted or only rehearsed. */
export type Described = Pick<TicketFacts, "scope" | "contract">;

/** The coding pack's facts about an admitted call, if it was one of that pack's. */
export const factsOf = ({ scope }: Described): CodingFacts | undefined =>
  own(scope.env, "tool") === undefined ? undefined : (own(scope.lookup, "call") as CodingFacts | undefined);

/** The same, for a call that has not been admitted. Nothing is recorded. */
export const factsAbout = async ({ port }: Conversation, call: Call): Promise<CodingFacts | undefined> =>
  call.env?.tool === undefined ? undefined : factsOf(await port.rehearse(call, FROM_CONTEXT));

/** An admitted run of unreviewed code had a person's agreement, which later conversations need not ask for again. */
export async function trackCode(conversation: Conversation, pending: Described, isAgreed: boolean): Promise<void> {
  const facts = factsOf(pending);
  const writes = facts?.writesCode ?? pending.contract.keeps.some(({ kind }) => kind === "file");
  const unreviewed =
    isAgreed && facts?.runsUnreviewed ? false : writes && (await isUnclean(conversation)) ? true : undefined;
  if (unreviewed === undefined || unreviewed === (await unreviewedRow(conversation).get())) return;
  await unreviewedRow(conversation).set(unreviewed, { durable: true });
}
