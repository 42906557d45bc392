/** Serves one client on a pair of streams, one message a line. */
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { splitLines } from "../lines.ts";
import { CODE, LIMITS, type RpcFailure } from "../protocol.ts";
import { Client, fail, type Service } from "./client.ts";
import { decode, TOO_LARGE } from "./decode.ts";
import { bytesOf, type Outlet } from "./encode.ts";

/** How long requests that are still running may take once the input has ended. */
const DRAIN_MS = 3000;
const CUT_SHORT: RpcFailure = {
  code: CODE.internal,
  message: "mayflow: the input ended, so this request was cancelled. It may or may not have taken effect.",
};

function outletTo(output: Writable): Outlet {
  const isBehind = () => output.writableLength > LIMITS.behindBytes;
  /** What was sent while the client was behind, and is still waiting. The same notice twice would tell it no more. */
  const unread = new Set<string>();
  function send(message: string): void {
    if (output.writableLength > LIMITS.unreadBytes) output.emit("error", new Error("The client stopped reading."));
    else if (!isBehind()) output.write(`${message}\n`);
    else if (!unread.has(message)) {
      unread.add(message);
      output.write(`${message}\n`, () => unread.delete(message));
    }
  }
  return { send, isBehind, end: (body) => void (body && output.write(bytesOf([...body, "\n"]))) };
}

/** Resolves when the client has gone. */
export async function serveStreams(service: Service, input: Readable, output: Writable): Promise<void> {
  const outlet = outletTo(output);
  const client = new Client(service);
  client.push = outlet;
  const onLine = (line: Buffer) => {
    // Answers cannot be dropped, so a client that leaves them unread is given no more of them for now.
    if (output.writableLength > LIMITS.unreadBytes) input.pause();
    const decoded = decode(line);
    if (decoded && "error" in decoded) fail(outlet, decoded.id, decoded.error);
    else if (decoded) client.receive(decoded.value, outlet);
  };
  const feed = splitLines(onLine, () => fail(outlet, null, TOO_LARGE));
  await new Promise((gone) => {
    input.on("data", feed).on("end", gone).on("error", gone);
    output.on("drain", () => input.resume()).on("error", gone);
  });
  feed(Buffer.from("\n"));
  const running = () => [...client.open.values()].filter(({ round }) => round.method !== "subscriptions/listen");
  for (const deadline = performance.now() + DRAIN_MS; running().length > 0 && performance.now() < deadline; )
    await sleep(10);
  for (const exchange of running()) exchange.cancel(CUT_SHORT);
  client.close();
}
