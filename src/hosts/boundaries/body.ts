/** Reads an HTTP body whole, since it is checked or labelled whole. */
import { MayflowError } from "../../core/errors.ts";

const MAX_BODY = 64 * 1024 * 1024;

export async function readBody({ body }: Request | Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MAX_BODY) throw new MayflowError("limit", "An HTTP body has at most 64 MB.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
