/** The shapes that routes share. What comes in is strict, so that a typo is an error; what goes out may gain keys. */
import * as z from "zod";
import { TRUSTS } from "../../../core/label.ts";
import { CHECKS } from "../../../core/question.ts";

export const name = z.string().min(1).max(1000);
export const PAGE = 100;
export const paged = z.strictObject({ after: name.optional().describe("The `next` of the page before.") });
export const object = z.looseObject({});
export const time = z.number().describe("Milliseconds since 1970.");
export const verdict = z.enum(["allow", "ask", "deny"]);
export const trust = z.enum(TRUSTS);
export const principal = z.object({ id: z.string(), tenant: z.string().optional() });

export const refusal = z.looseObject({
  verdict: z.enum(["ask", "deny"]),
  code: z.string(),
  message: z.string().describe("The failures and remedies in words. It quotes no data, so a model may see it."),
  checks: z.record(z.enum(CHECKS), z.enum(["pass", "fail", "unknown"])),
  failures: z.array(z.looseObject({ check: z.enum(CHECKS), code: z.string(), text: z.string() })),
  remedies: z.array(z.looseObject({ kind: z.string(), text: z.string() })),
  decision: z.string(),
  request: z.string().optional().describe("For `ask`: what a person approves, and the task then resumes."),
});

export const orRefused = (shape: z.ZodRawShape): z.ZodType =>
  z.union([z.looseObject({ ok: z.literal(true), ...shape }), z.object({ ok: z.literal(false), refusal })]);

export const result = orRefused({
  value: z.unknown().optional(),
  text: z.string().describe("The value as text for a model, with a note of what was withheld or hidden."),
  withheld: z.number(),
  hidden: z.array(z.looseObject({ handle: z.string(), tool: z.string() })),
});

const origin = z.object({ decision: z.string(), tool: z.string(), at: time });

export const status = z.looseObject({
  context: z.string(),
  principal,
  conversation: z.string(),
  trust,
  lowered: origin.optional(),
  restrictions: z.number(),
  restricted: z.array(origin.extend({ owners: z.array(z.string()), sources: z.array(z.string()) })),
  pending: z.array(z.string()),
});
