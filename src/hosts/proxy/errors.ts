/** Failures on their way to a client, in the form that its SDK expects. */
import type { IncomingHttpHeaders } from "node:http";
import type { Wire } from "../../conversation/threads/entry.ts";
import { FailedReply } from "../../conversation/threads/remarks.ts";
import { MayflowError } from "../../core/errors.ts";

/** The provider's own error. It goes on as it came, but for links that could carry data out. */
export class ProviderError extends FailedReply {
  readonly code = "upstream_failed";
  readonly status: number;
  readonly headers: IncomingHttpHeaders;

  constructor(body: Wire, status = 502, headers: IncomingHttpHeaders = {}) {
    super(`The provider answered ${status}.`);
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

export const upstreamFailed = (what: string): MayflowError =>
  new MayflowError("upstream_failed", `The provider ${what}. No call of this reply was delivered: try again.`);

export function errorType(status: number): string {
  if (status === 401) return "authentication_error";
  if (status === 403) return "permission_error";
  if (status === 404) return "not_found_error";
  if (status === 413) return "request_too_large";
  if (status === 429) return "rate_limit_error";
  if (status === 504) return "timeout_error";
  return status < 500 ? "invalid_request_error" : "api_error";
}

export const openAiError = (status: number, code: string, message: string): Wire => ({
  error: { message, type: errorType(status), param: null, code },
});
