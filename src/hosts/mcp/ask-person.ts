/**
 * Puts an approval request before the person at the client, by elicitation. The answer counts because it answers a
 * question that the gateway itself asked: a server's question, however it is worded, is answered to that server.
 */
import type { Job } from "./hub.ts";
import { fieldsOf, missingCapability } from "./protocol.ts";

/** A dialog may cut a longer text short, and nobody should agree to what they cannot see. The terminal shows it all. */
const LONGEST_TEXT = 8000;
const METHOD = "elicitation/create";

const yesOrNo = (title: string) => ({ type: "boolean", title, default: false });

/** Whether they have answered. Otherwise the request stays open, for `mayflow approvals`. */
export async function askPerson({ flow, task, exchange, options, isSilent }: Job, request?: string): Promise<boolean> {
  if (!request || isSilent || !options.approveInClient) return false;
  if (missingCapability(exchange.round.greeting, { method: METHOD })) return false;
  const by = task.principal.id;
  const view = (await flow.requests(by)).find(({ id }) => id === request);
  if (!view || view.approvedBy.includes(by) || view.text.length > LONGEST_TEXT) return false;

  const properties = {
    approve: yesOrNo("Approve this call"),
    ...(view.stands.forConversation.length > 0 && {
      forConversation: yesOrNo("Also allow this for the rest of the conversation"),
    }),
    ...(view.mayStand && { always: yesOrNo("Also allow this same flow from now on") }),
  };
  const requestedSchema = { type: "object", properties, required: ["approve"] };
  const params = { message: `mayflow needs your approval.\n\n${view.text}`, requestedSchema };
  const { result } = await exchange.ask("mayflow_approval", { method: METHOD, params });
  if (exchange.over || (result?.action !== "accept" && result?.action !== "decline")) return false;

  const ticks = fieldsOf(result.action === "accept" ? result.content : undefined);
  const isTicked = (box: string) => ticks[box] === true;
  const reach = { always: isTicked("always"), forConversation: isTicked("forConversation") };
  // It may have expired, or been answered elsewhere, while the person thought. Resuming finds that out.
  const state = await flow.answer(request, { by, approve: isTicked("approve"), ...reach }).catch(() => undefined);
  return state !== "pending" && !exchange.over;
}
