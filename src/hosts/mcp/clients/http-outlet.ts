/** The HTTP response to one request: plain JSON when the answer is all there is, else an event stream. */
import { CODE, LIMITS } from "../protocol.ts";
import { deferred } from "../wait.ts";
import { type Body, bytesOf, type Outlet } from "./encode.ts";

/** A request that is silent for this long gets a comment, so that nothing on the way takes it for dead. */
const KEEP_ALIVE_MS = 15_000;

const MALFORMED: unknown[] = [CODE.parse, CODE.invalidRequest, CODE.headerMismatch, CODE.unsupportedVersion];

function statusFor(code: number | undefined, modern: boolean): number {
  if (MALFORMED.includes(code) || (modern && code === CODE.missingCapability)) return 400;
  return modern && code === CODE.unknownMethod ? 404 : 200;
}

export class HttpOutlet implements Outlet {
  readonly headers: Record<string, string> = { "cache-control": "no-store" };
  readonly #response = deferred<Response>();
  readonly response = this.#response.promise;
  readonly #modern: boolean;
  readonly #timer = setInterval(() => this.keepAlive(), KEEP_ALIVE_MS).unref();
  readonly #onClose: (hungUp: boolean) => void;
  #stream: ReadableStreamDefaultController<Uint8Array> | undefined;
  #closed = false;

  /** `onClose` is called once: when the response is complete, or when the client hangs up before that. */
  constructor(modern: boolean, onClose: (hungUp: boolean) => void) {
    this.#onClose = onClose;
    this.#modern = modern;
  }

  send(message: string): void {
    this.#write([`event: message\ndata: ${message}\n\n`]);
  }

  isBehind(): boolean {
    return LIMITS.unreadBytes - (this.#stream?.desiredSize ?? LIMITS.unreadBytes) > LIMITS.behindBytes;
  }

  keepAlive(): void {
    this.#write([":\n\n"]);
  }

  end(body?: Body, errorCode?: number): void {
    if (this.#closed) return;
    if (this.#stream) {
      if (body) this.#stream.enqueue(bytesOf(["event: message\ndata: ", ...body, "\n\n"]));
      this.#stream.close();
    } else if (body) {
      const headers = { ...this.headers, "content-type": "application/json" };
      this.#response.resolve(new Response(bytesOf(body), { status: statusFor(errorCode, this.#modern), headers }));
    } else this.#response.resolve(new Response(null, { status: 202 }));
    this.#close(false);
  }

  hangUp(): void {
    if (this.#closed) return;
    this.#response.resolve(new Response(null, { status: 499 }));
    this.#close(true);
  }

  #write(body: Body): void {
    if (this.#closed) return;
    if (!this.#stream) {
      const start = (stream: ReadableStreamDefaultController<Uint8Array>) => {
        this.#stream = stream;
      };
      const queue = new ByteLengthQueuingStrategy({ highWaterMark: LIMITS.unreadBytes });
      const events = new ReadableStream({ start, cancel: () => this.hangUp() }, queue);
      const headers = { ...this.headers, "content-type": "text/event-stream", "x-accel-buffering": "no" };
      this.#response.resolve(new Response(events, { headers }));
    }
    if ((this.#stream?.desiredSize ?? 0) > 0) this.#stream?.enqueue(bytesOf(body));
    else {
      this.#stream?.error(new Error("The client stopped reading."));
      this.hangUp();
    }
  }

  #close(hungUp: boolean): void {
    this.#closed = true;
    clearInterval(this.#timer);
    this.#onClose(hungUp);
  }
}
