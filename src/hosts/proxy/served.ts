/** The proxy's routes in `mayflow serve`, where a credential says whose each request is. */
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { MayflowError } from "../../core/errors.ts";
import type { Kernel } from "../../kernel/port.ts";
import type { Share } from "../http/capacity.ts";
import type { Identity } from "../http/identity.ts";
import { type Admitted, handle, PATHS } from "./endpoints.ts";
import { headerOf } from "./headers.ts";
import type { ProxyOptions } from "./server.ts";
import { Upstream } from "./upstream.ts";

export interface ServedOptions extends ProxyOptions {
  /** The provider's key, if the service holds it. */
  readonly upstreamKey?: string;
}

export type ServedProxy = ReturnType<typeof servedProxy>;

/** mayflow's credential never reaches the provider, and the key that the service holds never reaches a client. */
function withProviderKey(
  { headers }: IncomingMessage,
  key: string | undefined,
  isAnthropic: boolean,
): IncomingHttpHeaders {
  const { authorization, "x-api-key": apiKey, ...others } = headers;
  if (key) return { ...others, ...(isAnthropic ? { "x-api-key": key } : { authorization: `Bearer ${key}` }) };
  const own = headers["x-mayflow-key"];
  if (own && !`${authorization} ${apiKey}`.includes(String(own))) return headers;
  const cure = "Send yours as usual, and mayflow's in the header x-mayflow-key.";
  throw new MayflowError("bad_request", `This service holds no key for the provider. ${cure}`);
}

/** `consoleUrl` gives where people answer requests. */
export function servedProxy(kernel: Kernel, options: ServedOptions, consoleUrl: () => string) {
  const { prompts, harmlessOption: harmlessOptions = [], upstreamKey } = options;
  const upstream = new Upstream(options.upstream, options.upstreamTimeout);
  return {
    paths: PATHS,
    /** The caller's credential for mayflow, as an `Authorization` header would give it. */
    credentialOf(headers: IncomingHttpHeaders): string | undefined {
      const key = headers["x-mayflow-key"] ?? headers["x-api-key"];
      return key ? `Bearer ${key}` : headers.authorization;
    },
    handle(request: IncomingMessage, response: ServerResponse, who: Identity, share: Share): Promise<void> {
      const identify = (isAnthropic: boolean): Admitted => ({
        caller: {
          principal: who.stated,
          conversation: headerOf(request, "x-mayflow-conversation"),
          task: headerOf(request, "x-mayflow-task"),
          purpose: headerOf(request, "x-mayflow-purpose"),
          prompts,
          harmlessOptions,
          howToAnswer: `open ${consoleUrl()}`,
        },
        headers: withProviderKey(request, upstreamKey, isAnthropic),
        share,
      });
      return handle({ kernel, upstream, identify }, request, response);
    },
    close: () => upstream.close(),
  };
}
