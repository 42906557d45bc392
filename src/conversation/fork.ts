/**
 * A fork that a model starts: the same model and tools, in a child context, shown the parent's messages and a goal. The
 * parent gets a handle and nothing else. So nothing here throws, streams, traces or remembers history for the child.
 */
import { agentTools, resultText } from "../api/agent-tools.ts";
import { Task } from "../api/task.ts";
import { MayflowError } from "../core/errors.ts";
import { asText } from "../data/data.ts";
import { RefusalError } from "../explain/refused.ts";
import type { Port, TurnToken } from "../kernel/port.ts";
import { misfitText } from "./arguments.ts";
import { beginTurn } from "./begin-turn.ts";
import type { ToolCall } from "./parts.ts";
import type { Turn, TurnKeeper } from "./turn.ts";
import { admitOfTurn, type HostTool, requestOf, resumeRequest, runAsText } from "./waiting.ts";

export type Answered = ToolCall & { readonly text: string };

/**
 * Adds a user's text, or the results of the last calls, to the child's own copy of the messages, and calls the model.
 * The reply passes through `turn` as the parent's would, so that what the provider looked up is labelled the same.
 */
export type ForkStep = (input: string | readonly Answered[], turn: Turn) => Promise<unknown>;

export interface ForkSource {
  /** The name that the policy's `models` knows it by. */
  readonly model: string;
  readonly step: ForkStep;
  readonly tools: readonly HostTool[];
}

/** What a child needs to go on later. It is stored sealed, under the handle that its parent got. */
interface Progress {
  readonly conversation: string;
  readonly goal: string;
  /** Its calls and their results, as text. */
  readonly done: string[];
  waiting: string[];
}

const MOST_TURNS = 25;

const briefing = ({ goal, done }: Progress): string =>
  [
    "You are now a fork of this conversation: what you read here will not restrict it. Do only the job below, with " +
      "your tools. Then reply with its outcome, in words that are fit to show the user. Say so if a call was refused " +
      "or waits for a person.",
    `The job: ${goal}`,
    ...(done.length > 0 ? [`You began it earlier. Your calls so far, and their results:\n${done.join("\n")}`] : []),
  ].join("\n\n");

async function answer(child: Port, turn: TurnToken, call: ToolCall, tools: readonly HostTool[], progress: Progress) {
  const task = new Task(child);
  const ours = agentTools(task, { fork: true }).find(({ name }) => name === call.tool);
  if (ours) {
    const result = await ours.run(task, Object(call.args));
    if (!result.ok) progress.waiting.push(result.refusal.request ?? "");
    return resultText(result);
  }
  const tool = tools.find(({ name }) => name === call.tool);
  if (!tool) return "A fork cannot call this tool. Do the job without it, or say that it is needed.";
  const misfit = misfitText(child, call, () => tool.inputSchema ?? {});
  if (misfit) return misfit;
  const admission = await admitOfTurn(child, call, turn);
  progress.waiting.push(requestOf(admission) ?? "");
  return runAsText(child, admission, tool);
}

async function work(child: Port, { model, step, tools }: ForkSource, progress: Progress): Promise<string> {
  let input: string | Answered[] = briefing(progress);
  for (let turns = 0; turns < MOST_TURNS; turns++) {
    const [calls, texts]: [ToolCall[], string[]] = [[], []];
    const keeper: TurnKeeper = { wrote: (call, _, runsHere) => runsHere && calls.push(call) };
    const turn = await beginTurn(child, { model, unstoppable: [], rendered: false, keeper });
    // Its words are no answer yet: the report is checked when the parent shows it.
    const hold = async (text = "") => {
      texts.push(text);
      return text;
    };
    turn.text = () => ({ push: hold, end: hold });
    await step(input, turn);
    if (calls.length === 0) return texts.join("");
    input = [];
    for (const call of calls) {
      // The next call is judged by the turn's label, so whether it is made must not hang on this one's result.
      const text = await answer(child, turn.token, call, tools, progress).catch(failureIn(progress));
      input.push({ ...call, text });
      progress.done.push(`${call.tool}(${asText(call.args)}): ${text}`);
    }
  }
  return `The fork did not finish in ${MOST_TURNS} turns.`;
}

/** Runs the calls that waited. If any has been answered, the model goes on from there. */
async function goOn(child: Port, source: ForkSource, progress: Progress): Promise<string> {
  const requests = progress.waiting.splice(0);
  if (requests.length === 0) return "Nothing in this fork waits for a person.";
  for (const request of requests) {
    const text = await resumeRequest(child, request, source.tools, progress.waiting).catch(failureIn(progress));
    progress.done.push(`The call that waited as ${request}: ${text}`);
  }
  const isUnanswered = requests.every((request) => progress.waiting.includes(request));
  if (!isUnanswered) return work(child, source, progress);
  progress.done.splice(-requests.length);
  return `This still waits for a person's answer to ${requests.join(", ")}.`;
}

const failureIn = (progress: Progress) => (error?: Error) => {
  // The fork's own model may need a person's yes.
  if (error instanceof RefusalError) progress.waiting.push(error.refusal.request ?? "");
  // A provider's message may quote its key.
  return `This stopped${error instanceof MayflowError ? `. ${error.message}` : ` on an error (${error?.name}).`}`;
};

/** `mayflow audit prune` and `erase` find the row by its context. */
const rowOf = ({ kernel, context }: Port, handle: unknown): string => `fork/${context}/${kernel.digest(`${handle}`)}`;

/** Without `progress` the fork is new. Otherwise it is the one that gave `handle`. */
async function run(parent: Port, source: ForkSource, goal: string, handle?: string, progress?: Progress) {
  const inChild = (child: Port): Promise<string> => {
    progress ??= { conversation: child.conversation, goal, done: [], waiting: [] };
    // Whether the child fails may hang on a secret, so a failure is one more answer behind the handle.
    return (handle ? goOn : work)(child, source, progress).catch(failureIn(progress));
  };
  const result = await parent.fork(inChild, { hide: true, resume: progress?.conversation });
  if (!result.ok || !progress) return resultText(result);
  // Every fork leaves a row, or resuming would tell the parent whether this one waits.
  const waiting = [...new Set(progress.waiting)].filter(Boolean);
  const kept = { ...progress, waiting, ...(waiting.length === 0 && { goal: "", done: [] }) };
  await parent.table<string>("paused/").change(async (rows) => {
    for (const each of [result.value, handle].filter(Boolean))
      rows.write(rowOf(parent, each), parent.kernel.seal(kept));
  });
  return (
    `The fork has ended, and ${result.value} is its report. Write that handle in your answer to show the report to ` +
    "the user, or in a tool's arguments. The report's restrictions bind this conversation once you show or open it."
  );
}

export const startFork = (parent: Port, source: ForkSource, goal: string): Promise<string> => run(parent, source, goal);

/** Goes on with the fork that gave this handle. */
export async function resumeFork(parent: Port, source: ForkSource, handle: string): Promise<string> {
  const sealed = await parent.table<string>("paused/").get(rowOf(parent, handle));
  if (sealed === undefined) return "No fork of this conversation gave that handle.";
  return run(parent, source, "", handle, parent.kernel.unseal<Progress>(sealed));
}
