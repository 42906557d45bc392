/** One request to the OpenAI-compatible endpoint that the policy names under `extraction`. */
import { MayflowError } from "../core/errors.ts";
import { own } from "../policy/evaluate.ts";
import type { Extraction } from "../policy/types.ts";

export interface ChatMessage {
  readonly role: string;
  readonly content?: string | null;
  readonly tool_calls?: readonly {
    readonly id: string;
    readonly function: { readonly name: string; readonly arguments: string };
  }[];
  readonly tool_call_id?: string;
}

const TIMEOUT = 120_000;

/** Its errors quote nothing of the request or the reply. */
export async function chat(
  { url = "", model, keyFrom }: Extraction,
  request: { readonly messages: readonly ChatMessage[] } & Record<string, unknown>,
): Promise<ChatMessage> {
  const key = keyFrom && process.env[keyFrom];
  if (keyFrom && !key)
    throw new MayflowError("extraction_failed", `Set ${keyFrom} to the key of the extraction endpoint.`);
  const response = await fetch(`${url.replace(/\/$/, "")}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ model, ...request }),
    // The policy cleared this endpoint, not wherever it may point.
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT),
  }).catch(() => undefined);
  if (!response?.ok) {
    throw new MayflowError(
      "extraction_failed",
      `The extraction endpoint ${response ? `answered ${response.status}` : "could not be reached"}.`,
    );
  }
  const choices = own(await response.json().catch(() => undefined), "choices");
  const message = Array.isArray(choices) ? own(choices[0], "message") : undefined;
  if (!message)
    throw new MayflowError("extraction_failed", "The extraction endpoint's reply is not a chat completion.");
  return message as ChatMessage;
}
