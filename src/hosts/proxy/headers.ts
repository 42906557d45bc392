/** mayflow's own headers. None of them goes on to the provider. */
import type { IncomingMessage } from "node:http";
import { MayflowError } from "../../core/errors.ts";

/** A value may be percent-encoded, since a header holds only ASCII. */
export function headerOf(request: IncomingMessage, name: `x-mayflow-${string}`): string | undefined {
  if (request.headers[name] === undefined) return undefined;
  const [value = "", second] = request.headersDistinct[name] ?? [];
  try {
    if (second === undefined && /^[ -~]{1,600}$/.test(value)) return decodeURIComponent(value);
  } catch {
    // reported below
  }
  throw new MayflowError(
    "bad_request",
    `Give the header ${name} once, as 1 to 600 characters of percent-encoded ASCII.`,
  );
}
