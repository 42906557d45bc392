/** The body of a guarded request, or of its response. */
import { MayflowError } from "../../core/errors.ts";
import { readBody } from "../serving/read-body.ts";

export const wholeBody = (message: Request | Response): Promise<Buffer> =>
  readBody(message, Number.POSITIVE_INFINITY, (size) => {
    if (size > 64 * 2 ** 20) throw new MayflowError("limit", "An HTTP body has at most 64 MB.");
  });
