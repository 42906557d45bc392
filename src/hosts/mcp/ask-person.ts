/**
 * Puts an approval request before the person at the client, by elicitation. The answer counts because it answers a
 * question that the gateway itself asked: a server's question, however it is worded, is answered to that server.
 */
import type { Flow } from "../../api/flow.ts";
import type { Task } from "../../api/task.ts";
import type { Exchange } from "./clients/exchange.ts";
import { fieldsOf } from "./protocol.ts";
import { supports } from "./questions.ts";

/** A dialog may cut a longer text short, and nobody should agree to what they cannot see. The terminal shows it all. */
const LONGEST_TEXT = 8000;
const METHOD = "elicitation/create";

const yesOrNo = (title: string) => ({ type: "boolean", title, default: false });

/** False leaves the request open, for `mayflow approvals`. */
export async function askPerson(flow: Flow, task: Task, exchange: Exchange, request: string): Promise<boolean> {
  if (!supports(exchange.round.greeting, { method: METHOD })) return false;
  const by = task.principal.id;
  const view = (await flow.requests(by)).find(({ id }) => id === request);
  if (!view || view.approvedBy.includes(by) || view.text.length > LONGEST_TEXT) return false;

  const always = view.mayStand ? { always: yesOrNo("Also allow this same flow from now on") } : {};
  const forConversation =
    view.stands.forConversation.length > 0
      ? { forConversation: yesOrNo("Also allow this for the rest of the conversation") }
      : {};
  const requestedSchema = {
    type: "object",
    properties: { approve: yesOrNo("Approve this call"), ...forConversation, ...always },
    required: ["approve"],
  };
  const params = { message: `mayflow needs your approval.\n\n${view.text}`, requestedSchema };
  const { result } = await exchange.ask("mayflow_approval", { method: METHOD, params });
  if (exchange.over || (result?.action !== "accept" && result?.action !== "decline")) return false;

  const content = fieldsOf(result.action === "accept" ? result.content : undefined);
  const isTicked = (box: string) => content[box] === true;
  const answer = {
    by,
    approve: isTicked("approve"),
    always: isTicked("always"),
    forConversation: isTicked("forConversation"),
  };
  // It may have expired, or been answered elsewhere, while the person thought. Resuming finds that out.
  return (await flow.answer(request, answer).catch(() => undefined)) !== "pending";
}
