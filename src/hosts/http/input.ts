/** A request's body or query, checked against its route's schema. No error repeats a value. */
import type { IncomingMessage } from "node:http";
import { MayflowError } from "../../core/errors.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { decode } from "../mcp/clients/decode.ts";
import type { Share } from "./capacity.ts";
import type { Route } from "./route.ts";

export const MOST_BYTES = 16 * 2 ** 20;
const MOST_FIELDS = 100;

export function bytesOf(incoming: IncomingMessage, most: number, share?: Share): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const cutShort = (): void => reject(new MayflowError("bad_request", "The body was cut short."));
    const makeRoom = (size: number): void => {
      if (size > most) throw new MayflowError("too_large", `This body has at most ${most / 2 ** 20} MB.`);
      share?.grow(size);
    };
    makeRoom(Number(incoming.headers["content-length"] ?? 0));
    if (incoming.destroyed) return cutShort();
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", function take(chunk: Buffer) {
      try {
        size += chunk.length;
        makeRoom(size);
        chunks.push(chunk);
      } catch (error) {
        incoming.off("data", take);
        chunks.length = 0;
        reject(error);
      }
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    incoming.on("error", cutShort);
  });
}

export async function bodyOf(route: Route, incoming: IncomingMessage, share: Share): Promise<unknown> {
  // No form can send this type, and another site's script must first ask, which is never granted.
  if (!/^application\/json\s*(;|$)/i.test(incoming.headers["content-type"] ?? ""))
    throw new MayflowError("not_json", 'Send the body with "Content-Type: application/json".');
  const bytes = await bytesOf(incoming, route.mostBytes ?? MOST_BYTES, share);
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
