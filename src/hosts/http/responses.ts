/** Answers, and the status of each error. */
import { MayflowError } from "../../core/errors.ts";

const STATUS: Readonly<Record<string, number>> = {
  bad_cursor: 400,
  bad_request: 400,
  bad_ticket: 400,
  bad_value: 400,
  limit: 400,
  misuse: 400,
  unknown_task: 400,
  unguarded_tool: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_an_approver: 403,
  refused: 403,
  not_found: 404,
  unknown_conversation: 404,
  unknown_decision: 404,
  unknown_request: 404,
  too_large: 413,
  not_json: 415,
  rate_limited: 429,
  upstream_failed: 502,
  busy: 503,
  issuer_unavailable: 503,
  upstream_timeout: 504,
};

export function respond(body: string, type: string, status = 200, more?: Record<string, string>): Response {
  const headers: Record<string, string> = {
    "content-type": type,
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    ...more,
  };
  if (status === 401) headers["www-authenticate"] = 'Bearer realm="mayflow"';
  if (status === 429 || status === 503) headers["retry-after"] = "1";
  return new Response(body, { status, headers });
}

export const json = (body: object, status?: number): Response =>
  respond(JSON.stringify(body), "application/json", status);

let logged = 0;

/** At most a line a second, so that an outage does not fill the disk. */
function log(text: string): void {
  if (Date.now() - logged < 1000) return;
  logged = Date.now();
  process.stderr.write(`${new Date().toISOString()} ${text}\n`);
}

/** What a caller may be told of an error. The rest goes to the operator's log. */
export function failureOf(error: unknown): { status: number; code: string; message: string } {
  if (!(error instanceof MayflowError)) {
    // The message of an error that nobody foresaw may quote data. Where it was thrown does not.
    const { name, stack = "", message = "" } = error as Error;
    log(`${name}${stack.slice(stack.indexOf(message) + message.length).replace(/^[^\n]*/, "")}`);
    return { status: 500, code: "internal", message: "The service failed. Do not run the call." };
  }
  const { code, message } = error;
  if (!code.startsWith("store_")) return { status: STATUS[code] ?? 500, code, message };
  // Where the store is, and why it fails, is for the operator.
  log(message);
  return { status: 503, code, message: "The store cannot be used. Do not run the call; try again." };
}

export function failed(cause: unknown): Response {
  const { status, ...error } = failureOf(cause);
  return json({ error }, status);
}
