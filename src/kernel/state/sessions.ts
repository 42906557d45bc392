/** Starts a task: finds or makes its context, and takes in its messages. */

import { dirname } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { atLeast, label } from "../../core/label.ts";
import { giveWay } from "../../data/give-way.ts";
import { PRINCIPAL } from "../../policy/names.ts";
import { hint } from "../../policy/spelling.ts";
import type { TaskRule } from "../../policy/types.ts";
import { NO_TENANT } from "../../store/journal.ts";
import type { Transaction } from "../../store/transaction.ts";
import { admitAsking, execute } from "../execute.ts";
import { addPrompt } from "../grants/prompt.ts";
import { FROM_CONTEXT } from "../modes.ts";
import type { Principal, TaskOptions } from "../types.ts";
import {
  type Attempt,
  attemptOf,
  type Context,
  contextId,
  createContext,
  findContext,
  findContextId,
  idOfScope,
  loadContext,
  raise,
} from "./contexts.ts";
import { type Engine, inOrder, type Session } from "./engine.ts";
import { joinFormerContexts } from "./former-contexts.ts";
import { labelPrompt } from "./prompt-label.ts";

const MAX_FORK_DEPTH = 32;

/** With no conversation named, there is one for each client and project. */
export const defaultConversation = (client: string, project: string | undefined): string =>
  project ? `${client}:${project}` : client;

/** The library's project is where its policy lies. By the working folder, a restart from elsewhere would start clean. */
export const libraryConversation = ({ files }: Engine): string =>
  defaultConversation("library", files.policy && dirname(files.policy));

/** The principal as the policy names them, with only the tenant that the host states. */
export function statedPrincipal(
  { rules }: Engine,
  given: string | Principal | undefined = rules.policy.principal,
): Principal {
  const { id: name, tenant } = typeof given === "string" ? { id: given, tenant: undefined } : (given ?? {});
  if (typeof name !== "string" || name === "") {
    throw new MayflowError("misuse", 'Nobody is named as the principal. Pass one, or set "principal" in the policy.');
  }
  const id = name === rules.policy.principal ? rules.name(name) : rules.identity(name);
  if (id.includes("*") || tenant?.includes("*") || tenant === "" || tenant === NO_TENANT) {
    throw new MayflowError("misuse", "A principal and its tenant must each be one name, not a pattern.");
  }
  return { id, tenant };
}

export function principalOf(engine: Engine, given?: string | Principal): Principal {
  const { id, tenant = engine.rules.tenantOf(id) } = statedPrincipal(engine, given);
  return tenant === undefined ? { id } : { id, tenant };
}

function ruleFor({ rules }: Engine, name = rules.policy.task): TaskRule {
  const rule = name === undefined ? undefined : rules.tasks.get(name);
  if (rule) return rule;
  const names = [...rules.tasks.keys()];
  const problem =
    name === undefined
      ? 'The policy has several tasks: name one, or set "task".'
      : `The policy has no task "${name}".${hint(name, names)}`;
  throw new MayflowError("unknown_task", `${problem} Its tasks are: ${names.join(", ")}.`);
}

/** A session that has not touched the store, and so takes its conversation for a new one. */
export function sessionFor(engine: Engine, name: string | undefined, options: TaskOptions): Session {
  const rule = ruleFor(engine, name);
  const principal = principalOf(engine, options.principal);
  const { conversation = libraryConversation(engine), audience = [] } = options;
  if (typeof conversation !== "string" || conversation === "")
    throw new MayflowError("misuse", "A conversation is named by text that is not empty.");
  if (rule.purpose && options.purpose && options.purpose !== rule.purpose) {
    throw new MayflowError("misuse", `The policy fixes the purpose of the task "${rule.name}" as "${rule.purpose}".`);
  }
  return {
    engine,
    principal,
    tenant: principal.tenant ?? NO_TENANT,
    conversation,
    context: contextId(engine, principal, conversation),
    task: rule.name,
    purpose: rule.purpose ?? options.purpose ?? engine.rules.policy.purpose,
    audience: audience.map((each) => (each === PRINCIPAL ? principal.id : engine.rules.name(each))),
  };
}

/** The context of a conversation, which is made if it is new. `from` is the id of the one that it begins from. */
async function findOrCreate(
  session: Session,
  tx: Transaction,
  from: string | undefined,
  mustExist: boolean,
): Promise<[context: Context, isNew: boolean]> {
  const { engine } = session;
  const found = await findContext(engine, tx, session.context);
  // Ignoring `from` would hand its history to a context that lacks its label.
  if (found && from && !found.scopes.some((scope) => idOfScope(scope) === from))
    throw new MayflowError("misuse", 'This conversation has begun without "from". Name a new conversation.');
  if (found) return [found, false];
  if (mustExist)
    throw new MayflowError("unknown_conversation", "There is no such conversation to resume, so its label is unknown.");
  const parent = from === undefined ? undefined : await loadContext({ engine, context: from }, tx);
  if (parent && parent.scopes.length > MAX_FORK_DEPTH)
    throw new MayflowError("limit", `Forks nest at most ${MAX_FORK_DEPTH} deep.`);
  return [createContext(session, tx, parent), true];
}

const isBy = ({ engine, principal }: Session, author: string): boolean =>
  author === PRINCIPAL || engine.rules.name(author) === principal.id;

/** Labels what the principal and the operator wrote, and keeps what of it may vouch. */
async function takeInOwnWords(attempt: Attempt, { prompt, messages = [], system }: TaskOptions): Promise<void> {
  const { session, engine, principal, tx } = attempt;
  const { trust } = ruleFor(engine, session.task);
  const own = [...(prompt ? [{ text: prompt }] : []), ...messages.filter(({ author }) => isBy(session, author))];
  const trusted = [
    ...messages.filter(({ author }) => author === "operator"),
    ...(atLeast(trust, "verified") ? own : []),
  ];
  if (own.length + trusted.length === 0 && prompt === undefined && system === undefined) return;
  const context = await labelPrompt(attempt, system);
  if (trusted.length > 0) await addPrompt(attempt, trusted.map(({ text }) => text).join("\n\n"));
  if (own.length > 0 && trust !== "task" && context.stored.label.trust !== trust) {
    const decision = tx.event(context.id, "message", principal.id, { trust });
    raise(engine, tx, context, label(trust), { decision, tool: "#message", at: Date.now() });
  }
}

/** What anybody else wrote comes in as the result of a call, which the policy labels and may refuse. */
async function takeInOthersWords(session: Session, { messages = [] }: TaskOptions): Promise<void> {
  for (const author of new Set(messages.map((each) => each.author))) {
    if (author === "operator" || isBy(session, author)) continue;
    await giveWay();
    const admission = await admitAsking(session, { channel: "message", args: { author } }, FROM_CONTEXT, "unchecked");
    const result = admission.ok ? await execute(session, admission, () => "") : admission;
    if (!result.ok) throw new MayflowError("refused", result.refusal.message);
  }
}

/** `forkOf` is the id of the context that it begins from, where the caller holds that. */
export async function startSession(
  engine: Engine,
  name: string | undefined,
  options: TaskOptions,
  forkOf?: string,
): Promise<Session> {
  const named = sessionFor(engine, name, options);
  const stated = statedPrincipal(engine, options.principal);
  const session = { ...named, context: await findContextId(engine, stated, named.conversation) };
  const from = options.from === undefined ? forkOf : await findContextId(engine, stated, options.from);
  await inOrder(session, () =>
    engine.journal.transact(session.tenant, async (tx) => {
      let [context, isNew] = await findOrCreate(session, tx, from, options.resume === true);
      if (!forkOf) context = await joinFormerContexts(attemptOf(session, tx, context), options.principal, isNew);
      await takeInOwnWords(attemptOf(session, tx, context), options);
    }),
  );
  await takeInOthersWords(session, options);
  return session;
}
