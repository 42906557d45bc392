/** Reads an HTTP body whole, since it is checked or labelled whole. */
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { MayflowError } from "../../core/errors.ts";

/**
 * Throws `too_large` past `most` bytes. `makeRoom` is told the size as it grows, and may throw too. The rest of a
 * client's request is then read and dropped, so that the client gets its answer.
 */
export async function readBody(
  message: IncomingMessage | Request | Response,
  most: number,
  makeRoom?: (size: number) => void,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  function checkSize(bytes: number): void {
    if (bytes > most) throw new MayflowError("too_large", `This body has at most ${most / 2 ** 20} MB.`);
    makeRoom?.(bytes);
  }
  function take(chunk: Uint8Array): void {
    size += chunk.length;
    checkSize(size);
    chunks.push(chunk);
  }
  if (!(message instanceof Readable)) {
    if (message.body) checkSize(Number(message.headers.get("content-length")) || 0);
    for await (const chunk of message.body ?? []) take(chunk);
    return Buffer.concat(chunks);
  }
  checkSize(Number(message.headers["content-length"] ?? 0));
  return new Promise((resolve, reject) => {
    const cutShort = (): void => reject(new MayflowError("bad_request", "The body was cut short."));
    if (message.destroyed) return cutShort();
    message.on("data", function onData(chunk: Buffer) {
      try {
        take(chunk);
      } catch (error) {
        message.off("data", onData);
        chunks.length = 0;
        reject(error);
      }
    });
    message.on("end", () => resolve(Buffer.concat(chunks.splice(0)))).on("error", cutShort);
  });
}
