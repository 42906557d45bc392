/** The proxy by itself: for one principal, on loopback, for programs and not for pages. */
import { createServer, type IncomingMessage } from "node:http";
import type { Caller } from "../../conversation/threads/request.ts";
import { MayflowError } from "../../core/errors.ts";
import type { Kernel } from "../../kernel/port.ts";
import { listen } from "../serving/listen.ts";
import { type Admitted, handle } from "./endpoints.ts";
import { headerOf } from "./headers.ts";
import { Upstream } from "./upstream.ts";

export interface ProxyOptions {
  readonly upstream: string;
  /** In seconds. */
  readonly upstreamTimeout: number;
  readonly prompts: Caller["prompts"];
  readonly harmlessOption?: readonly string[];
}

export interface LocalOptions extends ProxyOptions, Pick<Caller, "principal" | "purpose" | "task" | "howToAnswer"> {
  readonly port: number;
}

export type RunningProxy = Awaited<ReturnType<typeof startProxy>>;

/** A browser always names a page's origin or site. By DNS rebinding a page can reach loopback, but under its own name. */
function refusePages({ headers }: IncomingMessage): void {
  const isLoopback = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(headers.host ?? "");
  if (!isLoopback || "origin" in headers || "sec-fetch-site" in headers)
    throw new MayflowError(
      "forbidden",
      "A page in a browser may not use this proxy. Call it from a program, at 127.0.0.1.",
    );
  // To ignore these would put all of a backend's users under one name.
  if ("x-mayflow-principal" in headers || "x-mayflow-tenant" in headers)
    throw new MayflowError("forbidden", 'This proxy has one principal. For a backend with many, use "mayflow serve".');
}

export async function startProxy(kernel: Kernel, options: LocalOptions) {
  const { principal, purpose, task, prompts, howToAnswer, harmlessOption: harmlessOptions = [], port } = options;
  // A fault in these must stop the start, and not each request.
  kernel.rejoin(task, { principal, purpose });
  const upstream = new Upstream(options.upstream, options.upstreamTimeout);
  function identify(request: IncomingMessage): Admitted {
    refusePages(request);
    const conversation = headerOf(request, "x-mayflow-conversation");
    const caller = { principal, purpose, task, conversation, prompts, harmlessOptions, howToAnswer };
    return { caller, headers: request.headers };
  }
  const underWay = new Set<Promise<unknown>>();
  const server = createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
    const work =
      request.url === "/healthz"
        ? kernel.checkStore().then(
            () => response.writeHead(200, { "content-type": "application/json" }).end('{"status":"ok"}'),
            () => response.writeHead(503).end(),
          )
        : handle({ kernel, upstream, identify: () => identify(request) }, request, response);
    underWay.add(work);
    work.then(() => underWay.delete(work));
  });
  return {
    address: await listen(server, port),
    /** Ends the requests that are under way, and leaves the kernel open. */
    async close() {
      server.close();
      server.closeAllConnections();
      upstream.close();
      await Promise.all(underWay);
    },
  };
}
