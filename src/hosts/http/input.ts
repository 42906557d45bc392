/** A request's body or query, checked against its route's schema. No error repeats a value. */
import type { IncomingMessage } from "node:http";
import { MayflowError } from "../../core/errors.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { decode } from "../mcp/clients/decode.ts";
import { readBody } from "../serving/read-body.ts";
import type { Share } from "./capacity.ts";
import type { Route } from "./route.ts";

export const MOST_BYTES = 16 * 2 ** 20;
const MOST_FIELDS = 100;

export async function bodyOf(route: Route, incoming: IncomingMessage, share: Share): Promise<unknown> {
  // No form can send this type, and another site's script must first ask, which is never granted.
  if (!/^application\/json\s*(;|$)/i.test(incoming.headers["content-type"] ?? ""))
    throw new MayflowError("not_json", 'Send the body with "Content-Type: application/json".');
  const bytes = await readBody(incoming, route.mostBytes ?? MOST_BYTES, share.grow);
  const decoded = decode(bytes) ?? { value: {} };
  if ("error" in decoded) throw new MayflowError("bad_request", decoded.error.message);
  return decoded.value;
}

/** Gives the input as it came, not the schema's copy of it, which would drop a key named `__proto__`. */
export function validInput(route: Route, input: unknown): unknown {
  // The schema's message would list them all.
  if (isRecord(input) && Object.keys(input).length > MOST_FIELDS)
    throw new MayflowError("bad_request", "No route takes so many keys. See /openapi.json.");
  const [issue] = route.input.safeParse(input).error?.issues ?? [];
  if (!issue) return input;
  const where = issue.path.length > 0 ? `"${issue.path.join(".")}": ` : "";
  throw new MayflowError("bad_request", `${where}${issue.message.slice(0, 200)}. See /openapi.json.`);
}
