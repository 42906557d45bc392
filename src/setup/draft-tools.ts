/** `mayflow draft` for a host's own tools: the few questions that only a person can answer, and the policy that follows. */
import { readRuns } from "../audit/traces.ts";
import { MayflowError } from "../core/errors.ts";
import { matches } from "../core/party.ts";
import { compilePolicy } from "../policy/compile.ts";
import { isRecord, itemsOf } from "../policy/evaluate.ts";
import { bareAddress } from "../policy/names.ts";
import { hint } from "../policy/spelling.ts";
import { soundsLikeRead, soundsPublic, type ToolDefinition } from "../policy/tool-definitions.ts";
import { addContracts, isDraftable, starter } from "./draft.ts";
import type { ToolAnswers } from "./draft-contract.ts";
import { PolicyText } from "./policy-text.ts";
import { askPrincipal, type Questions } from "./questions.ts";

const QUESTIONS = {
  reads: "Which tools only read, and change nothing?",
  public: "Which of those ask an outside service for what anyone may see?",
  shared: "Which give what your colleagues may see too?",
  trusted: "Which give only records, into which no outsider can get a word?",
  own: "Which of the others change only your own things, which nobody else sees?",
  harmless: "Which of those could do no harm, even if a stranger chose the arguments?",
};
type ToolQuestion = keyof typeof QUESTIONS;

/** A list names tools, by name or by a pattern such as `get_*`. `likely` stands for those that the question ticks. */
export interface DraftAnswers extends Partial<Record<ToolQuestion, readonly string[]>> {
  readonly principal?: string;
  readonly colleagues?: readonly string[];
  readonly ownersWord?: boolean;
}

/** The tools that recorded runs called. An argument's format is that of any value seen in it, and no value is kept. */
export async function toolsInTraffic(file: string): Promise<ToolDefinition[]> {
  const seen = new Map<string, { calls: number; formats: Map<string, [calls: number, format?: string]> }>();
  for await (const { run } of readRuns(file)) {
    for (const { tool, args } of run.steps) {
      const { calls, formats } = seen.get(tool) ?? { calls: 0, formats: new Map() };
      seen.set(tool, { calls: calls + 1, formats });
      for (const [name, value] of isRecord(args) ? Object.entries(args) : []) {
        const texts = itemsOf(value).filter((each) => typeof each === "string");
        const isUri = texts.some((text) => /^https?:\/\/\S+$/.test(text));
        const format = isUri ? "uri" : texts.some(bareAddress) ? "email" : undefined;
        const [count = 0, known] = formats.get(name) ?? [];
        formats.set(name, [count + 1, known ?? format]);
      }
    }
  }
  return [...seen].map(([name, { calls, formats }]) => ({
    name,
    inputSchema: {
      properties: Object.fromEntries([...formats].map(([argument, [, format]]) => [argument, { format }])),
      required: [...formats].flatMap(([argument, [count]]) => (count === calls ? [argument] : [])),
    },
  }));
}

export async function draftForTools(all: readonly ToolDefinition[], given: DraftAnswers, ask: Questions) {
  const tools = all.filter(isDraftable);
  const said = new Map<ToolDefinition, ToolAnswers>();
  async function which(key: ToolQuestion, among: ToolDefinition[], isLikely = (_: ToolDefinition) => false) {
    const patterns = given[key];
    const fits = (pattern: string) => (tool: ToolDefinition) =>
      pattern === "likely" ? isLikely(tool) : matches(pattern, tool.name);
    const idle = patterns?.find((pattern) => pattern !== "likely" && !among.some(fits(pattern)));
    const names = among.map(({ name }) => name);
    if (idle !== undefined)
      throw new MayflowError("misuse", `--${key}: "${idle}" is no tool that this can be said of.${hint(idle, names)}`);
    const chosen = patterns
      ? among.filter((tool) => patterns.some((pattern) => fits(pattern)(tool)))
      : await ask.choose(QUESTIONS[key], among, ({ name }) => name, false, isLikely);
    for (const tool of chosen) said.set(tool, { ...said.get(tool), [key]: true });
    return { chosen, others: among.filter((tool) => !said.get(tool)?.[key]) };
  }
  const principal = given.principal ?? (await askPrincipal(ask));
  const colleagues = given.colleagues ?? (await ask.list("Your colleagues' addresses, such as *@corp.example"));
  const { chosen: reads, others: effects } = await which("reads", tools, soundsLikeRead);
  const { others: inside } = await which("public", reads, soundsPublic);
  await which("shared", colleagues.length > 0 ? inside : []);
  await which("trusted", inside);
  await which("harmless", (await which("own", effects)).chosen);
  const ownersWord =
    given.ownersWord ?? (await ask.confirm("May your data go to someone whom your prompt names?", false));

  const draft = new PolicyText("the draft", starter("node_modules/mayflow/dist/schema.json"));
  draft.answer(["principal"], principal);
  draft.answer(["groups", "colleagues"], colleagues);
  addContracts(draft, ["tools"], tools, (tool) => ({ ...said.get(tool), ownersWord }));
  compilePolicy("the draft", draft.toString());
  return draft.toString();
}
