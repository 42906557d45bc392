/** The provider. Only its one address is ever contacted: a redirect is neither followed nor passed on to the client. */
import { Agent, type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import { Agent as SecureAgent } from "node:https";
import { text as joined } from "node:stream/consumers";
import { urlToHttpOptions } from "node:url";
import type { Wire } from "../../conversation/threads/entry.ts";
import { MayflowError } from "../../core/errors.ts";
import { excessInResult } from "../../data/json-size.ts";
import { ProviderError, upstreamFailed } from "./errors.ts";
import { parseObject } from "./wire.ts";

export interface Sent {
  readonly method: string;
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly body?: Buffer | string;
  /** Takes the function that gives the request up. It throws if nobody waits for the reply any more. */
  readonly onCancel: (cancel: () => void) => void;
}

const MOST_REPLY_BYTES = 128 * 2 ** 20;

/** Those of one connection (RFC 9110, 7.6.1), of a body that may be rewritten, and mayflow's own. */
const NOT_PASSED =
  /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host|content-(length|encoding)|accept-encoding|(set-)?cookie|alt-svc|location|access-control-.*|x-mayflow-.*)$/;

export const passedOn = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_PASSED.test(name)));

const asFailure = (error: unknown, what: string): unknown =>
  error instanceof MayflowError
    ? error
    : upstreamFailed(`${what} (${(error as NodeJS.ErrnoException).code ?? "no code"})`);

async function* textIn(reply: IncomingMessage): AsyncGenerator<string> {
  let size = 0;
  try {
    for await (const text of reply.setEncoding("utf8")) {
      size += text.length;
      if (size > MOST_REPLY_BYTES) throw upstreamFailed(`sent more than ${MOST_REPLY_BYTES / 2 ** 20} MB`);
      yield text;
    }
  } catch (error) {
    throw asFailure(error, "broke off");
  }
}

export const wholeText = (reply: IncomingMessage): Promise<string> => joined(textIn(reply));

const objectIn = (text: string): Wire | undefined => (excessInResult(text) ? undefined : parseObject(text));

export function readObject(text: string): Wire {
  const value = objectIn(text);
  if (!value) throw upstreamFailed("sent something other than a JSON object");
  return value;
}

/** The data of each server-sent event. An event that the stream's end cuts off is dropped, as the standard says. */
export async function* eventsIn(reply: IncomingMessage): AsyncGenerator<Wire> {
  let [line, data, afterReturn] = ["", "", false];
  for await (const text of textIn(reply)) {
    const pieces = (afterReturn && text.startsWith("\n") ? text.slice(1) : text).split(/\r\n|\r|\n/);
    afterReturn = text.endsWith("\r");
    const rest = pieces.pop();
    for (const piece of pieces) {
      line += piece;
      if (/^\uFEFF?data:/.test(line)) data += `${line.slice(line.indexOf(":") + 1)}\n`;
      else if (line === "") {
        if (!["", "[DONE]"].includes(data.trim())) yield readObject(data);
        data = "";
      }
      line = "";
    }
    line += rest;
  }
}

export class Upstream {
  readonly #url: URL;
  readonly #agent: Agent;
  readonly #patience: number;

  /** `patience` is for how many seconds the provider may be silent. */
  constructor(address: string, patience: number) {
    this.#url = new URL(address);
    // Shorter than servers keep an idle connection, so that none is written to while it is being closed.
    this.#agent = new (this.#url.protocol === "https:" ? SecureAgent : Agent)({ keepAlive: true, timeout: 4000 });
    this.#patience = patience;
  }

  /** Gives a reply of success, and throws for any other. Nothing is tried twice: that is the client's to decide. */
  async send({ method, path, headers, body, onCancel }: Sent): Promise<IncomingMessage> {
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      let answer: IncomingMessage | undefined;
      onCancel(() => sending.destroy());
      const sending = request({
        ...urlToHttpOptions(this.#url),
        agent: this.#agent,
        method,
        path: this.#url.pathname.replace(/\/$/, "") + path,
        headers: { ...passedOn(headers), "accept-encoding": "identity" },
        timeout: this.#patience * 1000,
      });
      sending.on("timeout", () => {
        const cure = "Try again, or allow it longer with --upstream-timeout.";
        const silent = `The provider was silent for ${this.#patience} seconds. ${cure}`;
        (answer ?? sending).destroy(new MayflowError("upstream_timeout", silent));
      });
      sending.on("error", (error) => reject(asFailure(error, "could not be reached")));
      sending.on("response", (response) => {
        answer = response;
        resolve(response);
      });
      sending.end(body);
    });
    const status = reply.statusCode as number;
    if (status >= 200 && status < 300) return reply;
    const text = await wholeText(reply);
    if (status < 400) throw upstreamFailed(`answered ${status}, and mayflow follows no redirect`);
    throw new ProviderError(objectIn(text) ?? {}, status, passedOn(reply.headers));
  }

  close(): void {
    this.#agent.destroy();
  }
}
