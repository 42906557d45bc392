/** A request for approval, as the person who is asked sees it. */
import { isUtf8 } from "node:buffer";
import { atLeast, type Trust } from "../core/label.ts";
import type { Lift } from "../core/question.ts";
import { isPlain } from "../data/data.ts";
import { visibleLine, visibleText } from "../evidence/visible.ts";
import { spoken } from "../policy/names.ts";
import { toolName } from "./wording.ts";

export type RequestState = "pending" | "approved" | "rejected" | "used" | "void";

/** A request as its approver sees it. It holds the data in question, so show it to no model. */
export interface RequestView {
  readonly id: string;
  readonly state: RequestState;
  readonly tool: string;
  readonly principal: { readonly id: string; readonly tenant?: string };
  readonly conversation: string;
  readonly decision: string;
  readonly created: number;
  readonly expires: number;
  /** Exactly what will run, or for a release exactly what will be released. */
  readonly args: Readonly<Record<string, unknown>>;
  readonly recipients: readonly { readonly id: string; readonly members?: readonly string[] }[];
  /** The tools whose private data the call carries. */
  readonly sources: readonly string[];
  readonly trust: Trust;
  readonly reasons: readonly string[];
  readonly needs: readonly { readonly lifts: Lift; readonly by: string; readonly count: number }[];
  readonly approvedBy: readonly string[];
  /** Whether `always` would leave a standing permission. */
  readonly mayStand: boolean;
  /** What `always` would allow for thirty days, and what `forConversation` would allow until it ends, in words. */
  readonly stands: { readonly always: readonly string[]; readonly forConversation: readonly string[] };
  /** How long a plain approval lasts. The policy may let it stand for the conversation. */
  readonly lasts: "once" | "conversation";
  /** All of the above for a terminal, in full, with hidden characters made visible. */
  readonly text: string;
}

/** One source's data to one recipient, or one value of a steering argument. */
export interface Offered {
  readonly source?: string;
  readonly recipient?: string;
  readonly argument?: string;
  /** It covers every page of these sites, not only the values that were shown. */
  readonly sites?: readonly string[];
}

/** JSON would give each byte a line of its own, as a number. */
function withBytesSpelt(value: unknown): unknown {
  if (value instanceof Uint8Array) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
    return isUtf8(bytes)
      ? `‹${bytes.length} bytes› ${bytes}`
      : `‹${bytes.length} bytes in base64› ${bytes.toString("base64")}`;
  }
  if (Array.isArray(value)) return value.map(withBytesSpelt);
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withBytesSpelt(item)]));
}

/** What a yes that is left standing would allow. */
export function offerText({ source, recipient = "", argument, sites }: Offered, tool: string): string {
  if (source) return `data from ${toolName(source)} may go to ${spoken(recipient)}`;
  return sites ? `any page of ${sites.join(" or ")} may be used` : `${toolName(tool)} may use this "${argument}" again`;
}

/** `lowered` is the tool whose result lowered the conversation's trust. */
export function requestText(view: Omit<RequestView, "text">, lowered: string | undefined): string {
  const indented = (text: string): string => visibleText(text).replaceAll("\n", "\n  │ ");
  const recipients = view.recipients.map(
    ({ id, members }) => spoken(id) + (members ? ` (${members.map(spoken).join(", ")})` : ""),
  );
  const needs = view.needs.map(({ by, count }) => (count > 1 ? `${count} of ${spoken(by)}` : spoken(by)));
  const doubt = atLeast(view.trust, "verified") ? "" : ". Untrusted text may have shaped this call";
  const lines = [
    `Request ${view.id}: ${toolName(view.tool)}, for ${spoken(view.principal.id)}`,
    ...view.reasons.map((reason) => `Why:        ${reason}`),
    `Goes to:    ${recipients.join(", ") || "nobody"}`,
    `Data from:  ${view.sources.join(", ") || "no private source"}`,
    `Trust:      ${view.trust}${lowered ? `, after reading ${lowered}` : ""}${doubt}`,
    `Needs:      ${[...new Set(needs)].join(" and ")}${view.approvedBy.length > 0 ? ` (so far: ${view.approvedBy.map(spoken).join(", ")})` : ""}`,
    ...(view.lasts === "conversation"
      ? ["Lasts:      for the rest of the conversation, also for later calls that fail in this way"]
      : []),
    ...(view.stands.forConversation.length > 0
      ? [`Or:         say yes for this whole conversation. Then ${view.stands.forConversation.join("; ")}`]
      : []),
    `Expires:    ${new Date(view.expires).toISOString()}`,
  ].map((line) => line.slice(0, 12) + visibleLine(line.slice(12)));
  const args = Object.entries(withBytesSpelt(view.args) as RequestView["args"]).map(
    ([name, value]) =>
      `${visibleLine(name)}:\n  │ ${indented(typeof value === "string" ? value : JSON.stringify(value, null, 1))}`,
  );
  return [...lines, ...args].join("\n");
}
