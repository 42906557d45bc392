/** What a context's label is, and which reads made it so. It names tools and owners, never data. */
import type { Cause, Trust } from "../core/label.ts";
import { spoken } from "../policy/names.ts";
import { toolName } from "./wording.ts";

interface Restricting extends Cause {
  /** Owners may be data, so only those that the policy declares. */
  readonly owners: readonly string[];
  /** The tools that first gave the data. A handle, a fork or a file may have brought it here. */
  readonly sources: readonly string[];
}

export interface Status {
  readonly context: string;
  readonly principal: { readonly id: string; readonly tenant?: string };
  readonly conversation: string;
  readonly trust: Trust;
  /** The read that last lowered its trust. */
  readonly lowered?: Cause;
  /** How many distinct restrictions it holds. */
  readonly restrictions: number;
  /** The latest reads that added one, the latest first. */
  readonly restricted: readonly Restricting[];
  /** The ids of its requests that wait for a person. */
  readonly pending: readonly string[];
}

export function statusLines({ trust, lowered, restrictions, restricted, pending }: Status): string[] {
  const read = ({ tool, at, decision }: Cause): string =>
    `${toolName(tool)} at ${new Date(at).toISOString().slice(0, 19)}Z (decision ${decision})`;
  const whose = (owners: readonly string[]): string => owners.map((owner) => `${spoken(owner)}'s `).join("and ");
  const from = ({ tool, sources }: Restricting): string =>
    sources.includes(tool) ? "" : `${sources.map(toolName).join(" and ")}, by way of `;
  return [
    `Trust: ${trust}${lowered ? `, since ${read(lowered)}` : ""}`,
    restrictions === 0
      ? "Readers: anyone"
      : `Readers: limited by ${restrictions} restriction${restrictions === 1 ? "" : "s"}, because it has read`,
    ...restricted.map((origin) => `  ${whose(origin.owners)}data from ${from(origin)}${read(origin)}`),
    ...(pending.length > 0 ? [`Waiting for approval: ${pending.join(", ")}`] : []),
  ];
}
