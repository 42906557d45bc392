/** Failures on their way to a client, in the form that its SDK expects. */
import type { Wire } from "../../conversation/threads/entry.ts";
import { MayflowError } from "../../core/errors.ts";

export { ProviderError } from "../../conversation/threads/remarks.ts";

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
