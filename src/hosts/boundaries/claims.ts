/** What an envelope says. A signature shows who wrote it, and not that it makes sense: a peer may be another program. */

import { type Label, type Loosening, type Restriction, TRUSTS, type Trust } from "../../core/label.ts";
import type { Principal } from "../../kernel/port.ts";
import { isRecord } from "../../policy/evaluate.ts";

export interface Claims {
  readonly iss: string;
  readonly aud: string;
  readonly exp: number;
  /** The decision that let it leave. */
  readonly jti: string;
  /** In a reply, the `jti` of the request. */
  readonly re?: string;
  readonly principal: Principal;
  readonly purpose?: string;
  readonly policy: string;
  /** The sender's context and epoch, so that the receiver keeps one context for it, and a reset carries over. */
  readonly context: string;
  readonly digest: string;
  readonly label: Label;
}

type Test = (value: unknown) => boolean;

const text: Test = (value) => typeof value === "string";
const optional =
  (test: Test): Test =>
  (value) =>
    value === undefined || test(value);
const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);

/** An unknown key may be a rule that this version would fail to keep, so it does not pass. */
function shape<T>(tests: Readonly<Record<keyof T, Test>>): (value: unknown) => value is T {
  return (value): value is T =>
    isRecord(value) &&
    Object.keys(value).every((key) => Object.hasOwn(tests, key)) &&
    Object.entries<Test>(tests).every(([key, test]) => test(value[key]));
}

const loosening = shape<Loosening>({ readers: listOf(text), purpose: text, expires: Number.isFinite, receipt: text });

const restriction = shape<Restriction>({
  owner: text,
  readers: listOf(text),
  purposes: optional(listOf(text)),
  source: text,
  sealed: optional((value) => value === true),
  released: optional(listOf(loosening)),
});

export const isClaims = shape<Claims>({
  iss: text,
  aud: text,
  exp: Number.isFinite,
  jti: text,
  re: optional(text),
  principal: shape<Principal>({ id: text, tenant: optional(text) }),
  purpose: optional(text),
  policy: text,
  context: text,
  digest: text,
  label: shape<Label>({ trust: (value) => TRUSTS.includes(value as Trust), restrictions: listOf(restriction) }),
});
