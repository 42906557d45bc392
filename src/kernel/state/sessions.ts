/** Starts a task: finds or makes its context, and takes in its messages. */

import { dirname } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { label } from "../../core/label.ts";
import { giveWay } from "../../data/give-way.ts";
import { PRINCIPAL } from "../../policy/names.ts";
import { hint } from "../../policy/spelling.ts";
import type { TaskRule } from "../../policy/types.ts";
import { admitAsking, execute } from "../execute.ts";
import { addPrompt } from "../grants/prompt.ts";
import { FROM_CONTEXT } from "../modes.ts";
import type { Principal, TaskOptions } from "../types.ts";
import { contextId, createContext, findContext, findContextId, loadContext, raise } from "./contexts.ts";
import { type Engine, inOrder, type Session } from "./engine.ts";
import { joinFormerContexts } from "./former-contexts.ts";
import { NO_TENANT } from "./journal.ts";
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

/** `forkOf` is the id of the context that it begins from, where the caller holds that. */
export async function startSession(
  engine: Engine,
  name: string | undefined,
  options: TaskOptions,
  forkOf?: string,
): Promise<Session> {
  const named = sessionFor(engine, name, options);
  const { principal } = named;
  const stated = statedPrincipal(engine, options.principal);
  const session = { ...named, context: await findContextId(engine, stated, named.conversation) };
  const from = options.from === undefined ? forkOf : await findContextId(engine, stated, options.from);
  const { trust } = ruleFor(engine, session.task);
  const messages = [
    ...(options.prompt ? [{ author: PRINCIPAL, text: options.prompt }] : []),
    ...(options.messages ?? []),
  ];
  const isOwn = (author: string): boolean => author === PRINCIPAL || engine.rules.name(author) === principal.id;
  const own = messages.filter(({ author }) => isOwn(author));
  const believed = trust === "untrusted" || trust === "external" ? [] : own;
  const trusted = [...messages.filter(({ author }) => author === "operator"), ...believed];
  const hasWords = own.length + trusted.length > 0 || options.prompt !== undefined || options.system !== undefined;

  await inOrder(session, () =>
    engine.journal.transact(session.tenant, async (tx) => {
      let context = await findContext(engine, tx, session.context);
      if (!context && options.resume)
        throw new MayflowError(
          "unknown_conversation",
          "There is no such conversation to resume, so its label is unknown.",
        );
      // Ignoring `from` would hand its history to a context that lacks its label.
      if (context && from && !context.scopes.some((scope) => scope.startsWith(`${from}.`)))
        throw new MayflowError("misuse", 'This conversation has begun without "from". Name a new conversation.');
      const isNew = !context;
      if (!context) {
        const parent = from === undefined ? undefined : await loadContext({ engine, context: from }, tx);
        if (parent && parent.scopes.length > MAX_FORK_DEPTH)
          throw new MayflowError("limit", `Forks nest at most ${MAX_FORK_DEPTH} deep.`);
        context = createContext(session, tx, parent);
      }
      if (forkOf === undefined) context = await joinFormerContexts({ session, tx, context }, options.principal, isNew);
      if (hasWords) context = await labelPrompt({ session, tx, context }, options.system);
      if (trusted.length > 0) await addPrompt(engine, tx, context, trusted.map(({ text }) => text).join("\n\n"));
      if (own.length > 0 && trust !== "task" && context.stored.label.trust !== trust) {
        const decision = tx.event(context.id, "message", principal.id, { trust });
        raise(engine, tx, context, label(trust), { decision, tool: "#message", at: Date.now() });
      }
    }),
  );
  for (const author of new Set(
    messages.map((each) => each.author).filter((each) => each !== "operator" && !isOwn(each)),
  )) {
    await giveWay();
    const admission = await admitAsking(session, { channel: "message", args: { author } }, FROM_CONTEXT, "unchecked");
    const result = admission.ok ? await execute(session, admission, () => "") : admission;
    if (!result.ok) throw new MayflowError("refused", result.refusal.message);
  }
  return session;
}
