/** Which decisions a query asks for. */
import { MayflowError } from "../core/errors.ts";
import type { Verdict } from "../core/question.ts";
import type { Engine } from "../kernel/state/engine.ts";
import type { DecisionRecord } from "../kernel/state/records.ts";
import type { Logged } from "./log.ts";
import { sees, shownTo, type Viewer } from "./viewer.ts";

export interface Filter {
  readonly verdict?: Verdict;
  /** Asked about, or denied. */
  readonly refused?: boolean;
  /** A contract's key, or a tool's name on any server. */
  readonly tool?: string;
  readonly principal?: string;
  readonly recipient?: string;
  readonly tenant?: string;
  /** The start of a context's id. */
  readonly context?: string;
  readonly effect?: boolean;
  readonly since?: number;
  readonly until?: number;
  /** The whole text of one argument of a call that sends. */
  readonly message?: string;
}

export const isTool = (key: string, name: string): boolean => key === name || key.endsWith(`/${name}`);

/** Copying a message out of a mail client changes its line ends, and the space around it. */
function spellings(message: string): string[] {
  const unix = message.replaceAll("\r\n", "\n").trim();
  return [message, ...[unix, `${unix}\n`].flatMap((each) => [each, each.replaceAll("\n", "\r\n")])];
}

export function matcher(
  { keys, rules }: Pick<Engine, "keys" | "rules">,
  viewer: Viewer,
  filter: Filter = {},
): (logged: Logged) => logged is Logged<DecisionRecord> {
  const { verdict, tool, tenant, context = "", effect, since = 0, until = Number.POSITIVE_INFINITY, message } = filter;
  // A search that answers yes or no would let an auditor guess a short secret.
  const mayGuess = viewer.kind !== "auditor";
  if (message !== undefined && !mayGuess)
    throw new MayflowError("forbidden", "An auditor cannot search by content. Ask an operator for the decision's id.");
  const digests = message === undefined ? undefined : spellings(message).map((each) => keys.digest(each));
  const principal = filter.principal && rules.name(filter.principal);
  const recipient = filter.recipient && rules.name(filter.recipient);
  const masked = recipient && mayGuess ? `:#${keys.digest(recipient).slice(0, 16)}` : undefined;
  const isRecipient = ({ id }: { id: string }): boolean => id === recipient || (!!masked && id.endsWith(masked));
  return (logged): logged is Logged<DecisionRecord> => {
    const { entry, record } = logged;
    return (
      record.kind === "decision" &&
      sees(viewer, logged) &&
      record.id.startsWith(context) &&
      record.at >= since &&
      record.at < until &&
      (!tenant || entry.tenant === tenant) &&
      (!verdict || record.verdict === verdict) &&
      (!filter.refused || record.verdict !== "allow") &&
      (!tool || isTool(shownTo(viewer, { entry, record }).record.tool, tool)) &&
      (!principal || record.principal === principal) &&
      (effect === undefined || record.effect === effect) &&
      (!recipient || shownTo(viewer, { entry, record }).record.question.recipients.some(isRecipient)) &&
      (!digests || digests.some((digest) => record.texts?.includes(digest)))
    );
  };
}
