/**
 * A tool that takes its recipients from some arguments may take more from others, as a mailer does from `bcc`. So such a
 * contract lists the arguments that it accounts for, and a call with any other also goes to the public.
 */
import { isRecipientName, isTextName, isUrlName } from "./argument-names.ts";
import { isRecord } from "./evaluate.ts";
import type { Expressions } from "./expressions.ts";
import { isLookedUp, leavesOf } from "./rule-shape.ts";
import type { Contract, KnownArguments } from "./types.ts";

type Branch = Pick<Contract, "recipients" | "payload" | "steering">;

/** Nothing if no recipient comes from an argument, or if a look-up is shown all the arguments. */
export function knownArguments(
  branches: readonly Branch[],
  lookups: Contract["lookup"],
  expressions: Expressions,
  notRecipients: readonly string[],
): KnownArguments | undefined {
  const computed = branches.flatMap(({ recipients = [] }) =>
    recipients.flatMap((name) => (typeof name === "string" ? [] : [name.value])),
  );
  const keys = computed.some(isLookedUp) ? lookups.map(([, { key }]) => key) : [];
  const read = new Set<string>();
  const maps = new Set<string>();
  for (const leaf of [...computed, ...keys].flatMap(leavesOf)) {
    if (leaf.kind === "path" && leaf.path.join() === "args") return undefined;
    const { args, keys: inside } = expressions.argumentsReadBy(leaf);
    for (const name of [...args, ...inside]) read.add(name);
    if (inside.length > 0) for (const name of args.includes("*") ? inside : args) maps.add(name);
  }
  if (read.size === 0) return undefined;
  const declared = branches.flatMap(({ payload, steering }) => [
    ...(payload === "all" ? [] : payload),
    ...steering.flatMap(({ name, value }) => (value ? [] : [name])),
  ]);
  // A rule for `cc` under "steering" does not make up for leaving it out of "recipients".
  const others = [...declared, ...expressions.inspects].filter((name) => !read.has(name) && !isRecipientName(name));
  return { read: [...read], maps: [...maps], others: [...new Set([...others, ...notRecipients])] };
}

/** A message's text needs no declaring. A map under such a name could be an envelope. */
export const isKnown = ({ read, others }: KnownArguments, name: string, value: unknown): boolean =>
  read.includes(name) || others.includes(name) || (isTextName(name) && typeof value !== "object");

/** Models fill the optional arguments that they do not need with these. */
export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || value === "" || (Array.isArray(value) && value.length === 0);

/** Whether a map that recipients are taken from, or one inside it, has a key that is not accounted for. */
export function hasUnknownKey(known: KnownArguments, value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => hasUnknownKey(known, item));
  if (!isRecord(value)) return false;
  return Object.entries(value).some(([key, item]) => {
    if (known.read.includes(key)) return hasUnknownKey(known, item);
    // An address often comes with the name to show for it.
    return !isKnown(known, key, item) && !/^(display_?)?name$/i.test(key) && !isBlank(item);
  });
}

/** Whether a value holds a key or a text that passes its test, at any depth. */
function holds(value: unknown, isKey: (key: string) => boolean, isText: (text: string) => boolean): boolean {
  if (typeof value === "string") return isText(value);
  if (Array.isArray(value)) return value.some((item) => holds(item, isKey, isText));
  return isRecord(value) && Object.entries(value).some(([key, item]) => isKey(key) || holds(item, isKey, isText));
}

export const holdsUrl = (value: unknown): boolean =>
  holds(value, isUrlName, (text) => /^\s*https?:\/\/\S+\s*$/i.test(text));

export const holdsRecipient = (value: unknown): boolean => holds(value, isRecipientName, () => false);
