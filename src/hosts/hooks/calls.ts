/** Says a host's call in the policy's words, and keeps track of code that no person has agreed to run. */

import { atLeast } from "../../core/label.ts";
import type { Fault } from "../../core/question.ts";
import type { Call, TicketFacts } from "../../kernel/port.ts";
import type { CodingEnv, CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { own } from "../../policy/evaluate.ts";
import { hidesParts } from "../../policy/rule-shape.ts";
import type { Contract } from "../../policy/types.ts";
import { type Conversation, readRow, writeRow } from "./conversations.ts";
import type { HostCall } from "./event.ts";

const unreviewedRow = ({ project }: Conversation): string => `unreviewed code in ${project}`;

async function isUntrusted({ port }: Conversation): Promise<boolean> {
  return !atLeast((await port.turn()).label.trust, "verified");
}

/** Code that is written now may hold a stranger's orders, or data that the project's code is not to have. */
async function isUnclean({ port }: Conversation): Promise<boolean> {
  const { trust, restrictions } = (await port.turn()).label;
  return !atLeast(trust, "verified") || restrictions.some(({ readers }) => !readers.includes("group:familiar-places"));
}

/**
 * A contract under the host's own name for a tool comes first, then the coding pack's. Nothing comes back for a tool
 * that moves no data.
 */
export async function translate(
  conversation: Conversation,
  { server, tool, args, builtin }: HostCall,
  cwd: string,
  offline?: (project: string) => boolean,
): Promise<Call | undefined> {
  const { port, project } = conversation;
  const { rules } = port.kernel;
  const asIs = { server, tool, args, env: { cwd, project } };
  if (!builtin || rules.contracts.has(tool)) return asIs;
  const call = builtin();
  if (call === "inward") return undefined;
  if ("channel" in call) return { ...call, args };
  const pack = rules.policy.servers.find((each) => each.pack === "coding");
  // Under no server, a name would be taken for any server's tool of that name.
  if (!pack) return { ...asIs, server: "coding" };
  const runs = call.tool === "shell";
  const env: CodingEnv = {
    tool: call.tool,
    cwd,
    project,
    offline: offline?.(project) ?? false,
    untrusted: runs && (await isUntrusted(conversation)),
    unreviewed: runs && (await readRow(port, unreviewedRow(conversation))) === true,
  };
  return { server: pack.name, ...call, env };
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
  if ([contract, ...contract.cases.map((each) => each.contract)].some(hides)) {
    needs.push("it goes through mayflow's gateway: its result must stay hidden, and a hook cannot hide it");
  }
  return needs.length > 0 ? needs.map((rule) => ({ check: "conditions", code: "when", rule })) : undefined;
}

/** The coding pack's facts about an admitted call, if it was one of that pack's. */
export const factsOf = ({ scope }: TicketFacts): CodingFacts | undefined =>
  own(scope.env, "tool") === undefined ? undefined : (own(scope.lookup, "call") as CodingFacts | undefined);

/** An admitted run of unreviewed code had a person's agreement, which later conversations need not ask for again. */
export async function trackCode(conversation: Conversation, pending: TicketFacts): Promise<void> {
  const facts = factsOf(pending);
  const writes = facts?.writesCode ?? pending.contract.keeps.some(({ kind }) => kind === "file");
  const unreviewed = facts?.runsUnreviewed ? false : writes && (await isUnclean(conversation)) ? true : undefined;
  const { port } = conversation;
  if (unreviewed === undefined || unreviewed === (await readRow(port, unreviewedRow(conversation)))) return;
  await writeRow(port, unreviewedRow(conversation), unreviewed, { durable: true });
}
