/**
 * What an envelope says. A signature shows who wrote it, and not that it makes sense: a peer may be another program. An
 * unknown key may be a rule that this version would fail to keep, so it does not pass.
 */
import * as z from "zod";
import { type Label, TRUSTS } from "../../core/label.ts";

const text = z.string();
const names = z.array(text);
const loosening = z.strictObject({ readers: names, purpose: text, expires: z.number(), receipt: text });

const restriction = z.strictObject({
  owner: text,
  readers: names,
  purposes: names.optional(),
  source: text,
  sealed: z.literal(true).optional(),
  released: z.array(loosening).optional(),
});

const label: z.ZodType<Label> = z.strictObject({ trust: z.enum(TRUSTS), restrictions: z.array(restriction) });

const claims = z.strictObject({
  iss: text,
  aud: text,
  exp: z.number(),
  /** The decision that let it leave. */
  jti: text,
  /** In a reply, the `jti` of the request. */
  re: text.optional(),
  principal: z.strictObject({ id: text, tenant: text.optional() }),
  purpose: text.optional(),
  policy: text,
  /** The sender's context and epoch, so that the receiver keeps one context for it, and a reset carries over. */
  context: text,
  digest: text,
  label,
});

export type Claims = z.infer<typeof claims>;

export const isClaims = (value: unknown): value is Claims => claims.safeParse(value).success;
