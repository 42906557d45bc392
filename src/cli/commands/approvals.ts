/** `mayflow approvals`: all that waits for a person, which is agents' requests and what servers have changed. */

import { createInterface, type Interface } from "node:readline/promises";
import { Command } from "commander";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { MayflowError } from "../../core/errors.ts";
import { Definitions, type Held } from "../../hosts/mcp/definitions.ts";
import { isRequestId, operator, type People, type Permission, type RequestRow } from "../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import { spoken } from "../../policy/names.ts";
import { changeText } from "../held-changes.ts";
import { misuse, print, printVisible, stateOption, withStore } from "../options.ts";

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
  if (name === undefined) throw misuse("The policy names no principal, so say who you are with --as NAME.");
  return name;
}

/** The terminal vouches only for the system account, so that is the credential: one account is never two people. */
async function answerOne(flow: Flow, options: Options, id: string, approve: boolean): Promise<void> {
  const { always, conversation: forConversation } = options;
  const people = await peopleOf(flow).underPolicy((await peopleOf(flow).findRequest(id))?.policy);
  const by = approverOf(people, options);
  const state = await people.answer(id, { by, approve, always, forConversation, credential: operator() });
  const outcomes: Record<string, string> = {
    approved: "Approved. Tell the agent to try again: that one call can now run.",
    pending: "Recorded. Another person must also agree.",
  };
  print(outcomes[state] ?? "Refused. That call will not run.");
  if (state !== "approved") return;
  if ((await flow.permissions()).some((each) => each.id === id))
    print(`Your approval also covers later calls of this kind. To end that: mayflow approvals revoke ${id}`);
  else if (always || forConversation)
    print("Nothing stands for later calls: a call of this kind needs approval each time.");
}

async function answerChange(flow: Flow, change: Held, approve: boolean): Promise<void> {
  if (approve) await new Definitions(kernelOf(flow)).accept(change, operator());
  print(
    approve
      ? "Accepted. A running gateway picks this up by itself."
      : "Not accepted. The gateway goes on holding this change back.",
  );
}

async function answerAll(flow: Flow, options: Options, ids: readonly string[], approve: boolean): Promise<void> {
  const changes = new Map((await new Definitions(kernelOf(flow)).held()).map((change) => [change.id, change]));
  const unknown = ids.find((id) => !isRequestId(id) && !changes.has(id));
  if (unknown !== undefined) {
    const cure = 'Run "mayflow approvals" for the current ids: one changes if its server changes again.';
    throw new MayflowError("unknown_request", `"${unknown}" is not waiting, so nothing was done. ${cure}`);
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
      const covered = { conversation: stands.forConversation, always: stands.always };
      const terms = (["conversation", "always"] as const).filter((term) => covered[term].length > 0);
      requests.push({ text, terms, answer: (yes, lasts) => answerOne(flow, { ...options, ...lasts }, row.id, yes) });
    } else others++;
  }
  return { requests, others };
}

async function showWaiting(flow: Flow, options: Options): Promise<void> {
  const { requests: waiting, others } = await requestsFor(flow, options);
  for (const change of await new Definitions(kernelOf(flow)).held())
    waiting.push({ text: changeText(change), terms: [], answer: (approve) => answerChange(flow, change, approve) });
  if (waiting.length === 0) print("Nothing waits for you.");
  else if (process.stdin.isTTY && process.stdout.isTTY) await walkThrough(waiting);
  else {
    for (const { text } of waiting) print(text, "");
    print('Answer with "mayflow approvals approve ID" or "mayflow approvals reject ID".');
  }
  if (others > 0)
    print(`${others} more ${others === 1 ? "waits" : "wait"} for other people, who answer with --as NAME.`);
}

function permissionLine(permission: Permission): string {
  const { id, tool, principal, source, recipient, argument, sites, automatic, forConversation, by } = permission;
  let what = argument ? `the approved "${argument}" of ${tool}` : tool;
  if (sites) what = `any page of ${sites.join(" or ")}`;
  if (recipient) what = `data from ${source} to ${spoken(recipient)}`;
  const where = automatic || forConversation ? ", in one conversation" : "";
  const until = new Date(permission.expires).toISOString().slice(0, 10);
  return `${id}  for ${spoken(principal)}: ${what}${where}; by ${by.map(spoken).join(", ")}, until ${until}`;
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
  .description("let a waiting call run once, or accept a change to a server's tools")
  .option("--conversation", "also allow calls like it for the rest of that conversation, as the request describes")
  .option("--always", "also allow that tool's data to go to that recipient, or that value to be used, for thirty days")
  .action(action((flow, options, ids: string[]) => answerAll(flow, options, ids, true)));

command
  .command("reject <id...>")
  .description("refuse a waiting call")
  .action(action((flow, options, ids: string[]) => answerAll(flow, options, ids, false)));

command
  .command("standing")
  .description("list the approvals that also cover later calls")
  .action(
    action(async (flow) => {
      const lines = (await flow.permissions()).map(permissionLine);
      printVisible(...(lines.length > 0 ? lines : ["No approval covers later calls."]));
    }),
  );

command
  .command("revoke <id>")
  .description('end one of the approvals that "standing" lists')
  .action(
    action(async (flow, options, id: string) => {
      if ((await flow.revoke(id, options.as ?? operator())) === 0)
        throw new MayflowError("unknown_request", 'No approval has that id. "mayflow approvals standing" lists them.');
      print("Revoked.");
    }),
  );
