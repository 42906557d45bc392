/** The values that the service's commands take. */
import { InvalidArgumentError, Option } from "commander";

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

export function origin(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new InvalidArgumentError("Expected an address with no path, such as https://mayflow.corp.example.");
}

export const SERVICE_PORT = 7436;

export const portOption = (fallback: number): Option =>
  new Option("--port <number>", "the port; 0 takes a free one").argParser(wholeNumber(0, 65_535)).default(fallback);
