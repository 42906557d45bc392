/** A request's body or query, checked against its route's schema. No error repeats a value. */
import type { IncomingMessage } from "node:http";
import { MayflowError } from "../core/errors.ts";
import { decode } from "../mcp/clients/decode.ts";
import type { Route } from "./route.ts";

export const MOST_BYTES = 16 * 2 ** 20;

const tooLarge = (): MayflowError => new MayflowError("too_large", `A body has at most ${MOST_BYTES / 2 ** 20} MB.`);

function bytesOf(incoming: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > MOST_BYTES) return reject(tooLarge());
    const cutShort = (): void => reject(new MayflowError("bad_request", "The body was cut short."));
    if (incoming.destroyed) return cutShort();
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MOST_BYTES) chunks.push(chunk);
      else if (chunks.splice(0).length > 0) reject(tooLarge());
    });
    incoming.on("end", () => resolve(Buffer.concat(chunks)));
    incoming.on("error", cutShort);
  });
}

async function bodyOf(incoming: IncomingMessage): Promise<unknown> {
  // No form can send this type, and another site's script must first ask, which is never granted.
  if (!/^application\/json\s*(;|$)/i.test(incoming.headers["content-type"] ?? ""))
    throw new MayflowError("not_json", 'Send the body with "Content-Type: application/json".');
  const decoded = decode(await bytesOf(incoming)) ?? { value: {} };
  if ("error" in decoded) throw new MayflowError("bad_request", decoded.error.message);
  return decoded.value;
}

/** Gives the input as it came, not the schema's copy of it, which would drop a key named `__proto__`. */
export async function inputOf(route: Route, incoming: IncomingMessage, query: () => object): Promise<unknown> {
  const input = route.method === "GET" ? query() : await bodyOf(incoming);
  const [issue] = route.input.safeParse(input).error?.issues ?? [];
  if (!issue) return input;
  const where = issue.path.length > 0 ? `"${issue.path.join(".")}": ` : "";
  throw new MayflowError("bad_request", `${where}${issue.message.slice(0, 200)}. See /openapi.json.`);
}
