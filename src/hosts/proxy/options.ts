/** The options that `mayflow proxy` and `mayflow serve` share. */
import { InvalidArgumentError, Option } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { wholeNumber } from "../http/options.ts";
import type { ServedOptions } from "./served.ts";
import type { ProxyOptions } from "./server.ts";

/** A little less than the providers' SDKs wait, so that the client hears why. */
const TIMEOUT = 540;

function upstream(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname)
    throw new InvalidArgumentError("Expected an address such as https://api.openai.com.");
  // A client's base URL ends in /v1, and people copy that.
  return url.href.replace(/(\/v1)?\/?$/, "");
}

export const proxyOptions = (isRequired: boolean): Option[] => [
  new Option("--upstream <origin>", "the model's API, such as https://api.openai.com")
    .argParser(upstream)
    .makeOptionMandatory(isRequired),
  new Option(
    "--prompts <typed|mixed>",
    "typed: people write all user and system text; mixed: the app pastes other text in",
  )
    .choices(["typed", "mixed"])
    .makeOptionMandatory(isRequired),
  new Option("--upstream-timeout <seconds>", "give up a provider that is silent for this long")
    .argParser(wholeNumber(1, 86_400))
    .default(TIMEOUT),
  new Option("--harmless-option <name...>", "more options of a request that only tune the model"),
];

/** Nothing if the service is to have no proxy. */
export function servedOptionsOf(
  options: Partial<ProxyOptions>,
  upstreamKey: string | undefined,
): ServedOptions | undefined {
  const { upstream, prompts, upstreamTimeout = TIMEOUT } = options;
  if (upstream && prompts) return { ...options, upstream, prompts, upstreamTimeout, upstreamKey: upstreamKey?.trim() };
  if (!upstream && !prompts) return undefined;
  throw new MayflowError("misuse", "To guard a model's API, give both --upstream and --prompts.");
}
