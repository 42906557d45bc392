/** A `fetch` whose every request, each redirect included, is a call on the `fetch` channel. */

import { isUtf8 } from "node:buffer";
import { resultText } from "../../api/agent-tools.ts";
import { portOf, type Task } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { type Label, label } from "../../core/label.ts";
import { orThrow } from "../../explain/refused.ts";
import { type Delivered, FROM_CONTEXT, fromTurn, handlesIn, rethrown } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { wholeBody } from "./body.ts";

/** The channel's arguments. A default is left out, so that it does not count as steering. */
type Hop = {
  readonly url: string;
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: string | Buffer;
};

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const NO_BODY = [204, 205, 304];

/** Text is text, so that handles and conditions work in it. */
const asData = (bytes: Buffer): string | Buffer => (isUtf8(bytes) ? bytes.toString() : bytes);

function hopOf(url: string, method: string, headers: [string, string][], body: Hop["body"]): Hop {
  if (!/^https?:$/.test(new URL(url).protocol)) throw new MayflowError("misuse", "Only http and https can be fetched.");
  const named = headers.length > 0 ? Object.fromEntries(headers) : undefined;
  return { url, method: method === "GET" ? undefined : method, headers: named, body };
}

/** The next request, by the Fetch standard's rules. Any header may be a credential, so none goes to another origin. */
function redirected({ url, method = "GET", headers = {}, body }: Hop, status: number, location: string): Hop {
  const next = URL.parse(location, url);
  // A server that writes a handle into a redirect would have its value filled in.
  if (!next || handlesIn(next.href).length > 0)
    throw new MayflowError("bad_redirect", "A redirect cannot be followed.");
  const becomesGet = status === 303 ? method !== "HEAD" : status <= 302 && method === "POST";
  const sameOrigin = next.origin === new URL(url).origin;
  const kept = Object.entries(headers).filter(([name]) => (name.startsWith("content-") ? !becomesGet : sameOrigin));
  return hopOf(next.href, becomesGet ? "GET" : method, kept, becomesGet ? undefined : body);
}

/** A redirect stays with the site that was chosen if it changes at most the scheme's default port and `www.`. */
const siteOf = (url: string): string => new URL(url).host.replace(/^www\./, "");

/** Cookies are the one header whose values cannot be joined into one. */
function headersOf({ headers }: Response): Record<string, string | string[]> {
  const cookies = headers.getSetCookie();
  return { ...Object.fromEntries(headers), ...(cookies.length > 0 && { "set-cookie": cookies }) };
}

function responseOf(result: Delivered, url: string, wasRedirected: boolean): Response {
  const [status, statusText, headers, body] = ["status", "statusText", "headers", "body"].map((key) =>
    own(result.value, key),
  );
  if (result.rebuilt) return new Response(resultText(result));
  const pairs = Object.entries(headers as object).flatMap(([name, values]) =>
    [values].flat().map((each) => [name, each]),
  );
  // A server may send a status that no `Response` can be made with.
  const init = { status: Math.min(status as number, 599), headers: pairs };
  const response = new Response(NO_BODY.includes(init.status) ? null : Buffer.from(body as string), init);
  const facts = Object.entries({ status, statusText, url, redirected: wasRedirected });
  return Object.defineProperties(response, Object.fromEntries(facts.map(([key, value]) => [key, { value }])));
}

/**
 * Gives a function like `fetch`, which rejects with a `RefusalError` where a request is refused. Bodies are read whole.
 * Where the response is hidden, its text names the handle.
 */
export function guardFetch(task: Task, send: typeof fetch = fetch): typeof fetch {
  const port = portOf(task);
  return async (input, init) => {
    const request = new Request(input, init);
    const { signal, redirect } = request;
    const body = request.body ? asData(await wholeBody(request)) : undefined;
    let hop = hopOf(request.url, request.method, [...request.headers], body);
    const start = await port.turn();
    let origin = FROM_CONTEXT;
    const labels = new Map<string, Label>();
    for (let count = 0; count <= MAX_REDIRECTS; count++) {
      const admitted = orThrow(await port.admitAsking({ channel: "fetch", args: hop }, origin, "shown"));
      const { control, argumentsLabel } = port.describe(admitted.ticket);
      const { url, ...checked } = admitted.args as Hop;
      let status = 0;
      let location: string | null = null;
      const exchange = async (): Promise<unknown> => {
        const response = await send(url, { ...checked, signal, redirect: redirect === "error" ? "error" : "manual" });
        status = response.status;
        if (redirect === "follow" && REDIRECTS.includes(status)) location = response.headers.get("location");
        return {
          status,
          statusText: response.statusText,
          headers: headersOf(response),
          body: asData(await wholeBody(response)),
        };
      };
      const result = orThrow(rethrown(await port.execute(admitted, exchange)));
      if (location === null) return responseOf(result, url, count > 0);

      hop = redirected({ url, ...checked }, status, location);
      // The next request carries what this one did. If it leaves the site, the server has chosen where it goes.
      labels.set("body", argumentsLabel);
      if (siteOf(hop.url) !== siteOf(url)) labels.set("url", label(port.wholeLabel(admitted.ticket).trust));
      origin = fromTurn(start.with(control as Label), new Map(labels));
    }
    throw new MayflowError("limit", `A request follows at most ${MAX_REDIRECTS} redirects.`);
  };
}
