/** `mayflow approvals`: all that waits for a person, which is agents' requests and what servers have changed. */

import { createInterface, type Interface } from "node:readline/promises";
import { Command } from "commander";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { MayflowError } from "../../core/errors.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { Definitions, type Held } from "../../hosts/mcp/definitions.ts";
import { isRequestId, operator, type People, type RequestRow } from "../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import { spoken } from "../../policy/names.ts";
import { changeText } from "../held-changes.ts";
import { print, stateOption, withStore } from "../options.ts";

type Term = "conversation" | "always";

interface Options {
  readonly state?: string;
  readonly as?: string;
  readonly always?: boolean;
  readonly conversation?: boolean;
}

/** One thing that a person can say yes or no to. */
interface Waiting {
  readonly text: string;
  /** The ways in which a yes could last. */
  readonly terms: readonly Term[];
  answer(approve: boolean, lasts: Pick<Options, Term>): Promise<void>;
}

const peopleOf = (flow: Flow): People => UNSAFE_actForPeople(kernelOf(flow));

function approverOf({ rules }: People, { as }: Options): string {
  const name = as ?? rules.policy.principal;
  if (name === undefined) throw new MayflowError("misuse", "Say who you are, with --as NAME.");
  return name;
}

/** The terminal vouches only for the system account, so that is the credential: one account is never two people. */
async function answerOne(flow: Flow, options: Options, id: string, approve: boolean): Promise<void> {
  const { always, conversation: forConversation } = options;
  const people = await peopleOf(flow).underPolicy((await peopleOf(flow).findRequest(id))?.policy);
  const by = approverOf(people, options);
  const state = await people.answer(id, { by, approve, always, forConversation, credential: operator() });
  const outcomes: Record<string, string> = {
    approved: "Approved. The agent can now resume it, once.",
    pending: "Recorded. Another person must also agree.",
  };
  print(outcomes[state] ?? "Refused.");
  if (state !== "approved") return;
  if ((await flow.permissions()).some((each) => each.id === id))
    print(`It also stands for later calls. To end that: mayflow approvals revoke ${id}`);
  else if (always || forConversation)
    print("Nothing stands for later calls: this request can only be approved one at a time.");
}

async function answerChange(flow: Flow, change: Held, approve: boolean): Promise<void> {
  if (approve) await new Definitions(kernelOf(flow)).accept(change, operator());
  print(approve ? "Accepted. A running gateway picks this up by itself." : "It stays held.");
}

async function answerAll(flow: Flow, options: Options, ids: readonly string[], approve: boolean): Promise<void> {
  const changes = new Map((await new Definitions(kernelOf(flow)).held()).map((change) => [change.id, change]));
  if (ids.some((id) => !isRequestId(id) && !changes.has(id))) {
    const cure = 'A server may have changed again: "mayflow approvals" lists what waits.';
    throw new MayflowError(
      "unknown_request",
      `An id names no request and no held change, so nothing was done. ${cure}`,
    );
  }
  for (const id of ids) {
    const change = changes.get(id);
    await (change ? answerChange(flow, change, approve) : answerOne(flow, options, id, approve));
  }
}

/** Asks until the reply is one of those offered. Gives its first letter, `""` to skip, or nothing once input has ended. */
async function choose(terminal: Interface, terms: readonly Term[]): Promise<string | undefined> {
  const offered = ["", "y", "yes", "n", "no", ...terms.flatMap((term) => [term.slice(0, 1), term])];
  const lasting = terms.map((term) => (term === "always" ? "[a]lways, " : "for this [c]onversation, ")).join("");
  for (;;) {
    const typed = await terminal
      .question(`Approve? [y]es, ${lasting}[n]o, or Enter to skip: `)
      .then((line) => line.trim().toLowerCase())
      .catch(() => undefined);
    if (typed === undefined || offered.includes(typed)) return typed?.slice(0, 1);
  }
}

/** One request that has expired, or that needs somebody else, is no reason to leave the rest unseen. */
function excuse(error: unknown): string {
  if (error instanceof MayflowError && ["unknown_request", "not_an_approver"].includes(error.code))
    return error.message;
  throw error;
}

async function walkThrough(waiting: readonly Waiting[]): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  try {
    for (const { text, terms, answer } of waiting) {
      print(text);
      const choice = await choose(terminal, terms);
      if (choice === undefined) return;
      const lasts = { always: choice === "a", conversation: choice === "c" };
      if (choice) await answer(choice !== "n", lasts).catch((error) => print(excuse(error)));
      print("");
    }
  } finally {
    terminal.close();
  }
}

/** The requests that this person may answer, and how many others there are. */
async function requestsFor(flow: Flow, options: Options): Promise<{ requests: Waiting[]; others: number }> {
  const tests = new Map<string | undefined, (row: RequestRow) => Promise<boolean>>();
  const requests: Waiting[] = [];
  let others = 0;
  for await (const row of peopleOf(flow).pending()) {
    let mayAnswer = tests.get(row.policy);
    if (!mayAnswer) {
      const people = await peopleOf(flow).underPolicy(row.policy);
      mayAnswer = people.approverTest(approverOf(people, options));
      tests.set(row.policy, mayAnswer);
    }
    if (await mayAnswer(row).catch((error) => print(`${row.id}: ${excuse(error)}`))) {
      const { text, stands } = await peopleOf(flow).view(row);
      const terms = (["conversation", "always"] as const).filter(
        (term) => stands[term === "always" ? term : "forConversation"].length > 0,
      );
      requests.push({
        text,
        terms,
        answer: (approve, lasts) => answerOne(flow, { ...options, ...lasts }, row.id, approve),
      });
    } else others++;
  }
  return { requests, others };
}

async function showWaiting(flow: Flow, options: Options): Promise<void> {
  const kernel = kernelOf(flow);
  const { requests, others } = await requestsFor(flow, options);
  const waiting: Waiting[] = [
    ...requests,
    ...(await new Definitions(kernel).held()).map((change): Waiting => {
      return { text: changeText(change), terms: [], answer: (approve) => answerChange(flow, change, approve) };
    }),
  ];
  if (waiting.length === 0) print("Nothing waits for you.");
  else if (process.stdin.isTTY && process.stdout.isTTY) await walkThrough(waiting);
  else {
    for (const { text } of waiting) print(text, "");
    print('Answer with "mayflow approvals approve ID" or "mayflow approvals reject ID".');
  }
  if (others > 0) print(`${others} more ${others === 1 ? "waits" : "wait"} for other people.`);
}

const action = <A extends unknown[]>(work: (flow: Flow, options: Options, ...args: A) => Promise<void>) =>
  function (this: Command): Promise<void> {
    const options = this.optsWithGlobals<Options>();
    return withStore(options, (_, flow) => work(flow, options, ...(this.processedArgs as A)));
  };

export const command: Command = new Command("approvals")
  .addOption(stateOption())
  .option("--as <name>", "who you are (default: the policy's principal)")
  .action(action(showWaiting));

command
  .command("approve <id...>")
  .description("let that one call run, once; or accept that change")
  .option("--conversation", "also let it stand for the rest of that conversation, as the request says")
  .option("--always", "also let that source go to that recipient, or that value steer, for thirty days")
  .action(action((flow, options, ids: string[]) => answerAll(flow, options, ids, true)));

command
  .command("reject <id...>")
  .description("refuse that call")
  .action(action((flow, options, ids: string[]) => answerAll(flow, options, ids, false)));

command
  .command("standing")
  .description("list the standing permissions")
  .action(
    action(async (flow) => {
      const lines = (await flow.permissions()).map(
        ({ id, tool, principal, source, recipient, argument, sites, automatic, forConversation, by, expires }) => {
          const what = recipient
            ? `data from ${source} to ${spoken(recipient)}`
            : sites
              ? `any page of ${sites.join(" or ")}`
              : argument
                ? `the approved "${argument}" of ${tool}`
                : tool;
          return visibleLine(
            `${id}  for ${spoken(principal)}: ${what}${automatic || forConversation ? ", in one conversation" : ""}; by ${by.map(spoken).join(", ")}, until ${new Date(expires).toISOString().slice(0, 10)}`,
          );
        },
      );
      print(...(lines.length > 0 ? lines : ["There is no standing permission."]));
    }),
  );

command
  .command("revoke <id>")
  .description("end a standing permission")
  .action(
    action(async (flow, options, id: string) => {
      if ((await flow.revoke(id, options.as ?? operator())) === 0)
        throw new MayflowError("unknown_request", "There is no standing permission with that id.");
      print("Revoked.");
    }),
  );
