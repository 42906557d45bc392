/** Writes a first policy, or adds to the one that there is. Nothing that a person has written in it changes. */
import { type Fields, fieldsOf, type Tool } from "../hosts/mcp/protocol.ts";
import { INHERITED } from "../hosts/mcp/servers/local.ts";
import { compilePolicy } from "../policy/compile.ts";
import { packagePath } from "../policy/package.ts";
import type { Rules } from "../policy/rules.ts";
import { soundsLikeRead, type ToolDefinition } from "../policy/tool-definitions.ts";
import { draftContract, type ToolAnswers } from "./draft-contract.ts";
import { same } from "./edit.ts";
import type { Launch } from "./launch.ts";
import { PolicyText } from "./policy-text.ts";
import type { Candidate } from "./try-servers.ts";

export interface Answers {
  readonly principal: string;
  readonly githubLogin?: string;
  readonly mailAddress?: string;
  /** The servers that may hold the principal's private data. */
  readonly cleared: readonly string[];
  /** The servers whose word the person takes on which tools only read. */
  readonly trustHints: readonly string[];
  readonly colleagues: readonly string[];
  readonly sharedFolders: readonly string[];
  readonly sharedOrgs: readonly string[];
  readonly sharedWorkspace: boolean;
}

export const starter = (schema = packagePath("dist/schema.json")): string => `# yaml-language-server: $schema=${schema}
version: 1

# A call that fails a check waits for you: answer in the client, or with \`mayflow approvals\`.
ask: principal

# A tool with no contract is taken to publish its arguments, and to give private text that a stranger wrote.
unlisted: guard
`;

export function hintsOf({ annotations }: Tool): { readOnly?: unknown; openWorld?: unknown } {
  return { readOnly: fieldsOf(annotations).readOnlyHint, openWorld: fieldsOf(annotations).openWorldHint };
}

export const claimsToRead = (tool: Tool): boolean =>
  hintsOf(tool).readOnly === true && hintsOf(tool).openWorld !== true;

/** A name that could be taken for a list or a pattern gets no draft, and so stays unlisted. */
export const isDraftable = ({ name }: ToolDefinition): boolean => /^[\w.-]{1,128}$/.test(name);

export const draftable = ({ tools, pack }: Candidate): Tool[] => (pack ? [] : tools.filter(isDraftable));

/** With no pack to say otherwise, even the names of a server's resources are private, and a stranger's words. */
export const listRestricts = ({ pack, hasResources }: Candidate): boolean => !pack && hasResources === true;

/**
 * Whether a server is yet to get contracts: it is new, or could not be listed last time, as before a login. Where
 * unlisted tools are denied, an entry with none may be meant, and drafts would loosen it.
 */
export function needsDraft(rules: Rules | undefined, name: string): boolean {
  const known = rules?.servers.get(name);
  if (!rules || !known) return true;
  const hasTools = rules.policy.contracts.some(({ server, kind }) => server === name && kind === "tool");
  return !known.pack && !hasTools && rules.policy.unlisted === "guard";
}

/** The settings of a pack that follow from the person's answers. */
function answeredSettings(pack: string | undefined, answers: Answers): Fields {
  if (pack === "filesystem") return { shared: answers.sharedFolders };
  if (pack === "github") return { login: answers.githubLogin, shared: answers.sharedOrgs };
  return pack === "slack" ? { shared: answers.sharedWorkspace } : {};
}

/** The options of a runner, or of the browser, that are known to bring no login or key with them. */
const SIGNED_OUT_OPTION =
  /^(-y|-i|--(yes|rm|isolated|headless|browser|device|viewport-size|caps|no-sandbox|output-dir|timeout-\w+))(=|$)/;

/** Any other option, variable or header may sign the server in, and what it gives is then not public. */
function isSignedOut(launch: Launch): boolean {
  if ("url" in launch) return /^https:\/\/[^/]+\/mcp$/.test(launch.url) && !launch.oauth && same(launch.headers, {});
  const options = (launch.args ?? []).filter((word) => /^-|=/.test(word));
  const variables = Object.keys(launch.env ?? {});
  return options.every((word) => SIGNED_OUT_OPTION.test(word)) && variables.every((name) => INHERITED.test(name));
}

/** The settings that follow from what is launched. */
function foundSettings({ pack, launch }: Candidate, all: readonly Candidate[]): Fields {
  const isIsolated = "args" in launch && launch.args?.includes("--isolated");
  if (pack === "playwright") return { anonymous: isIsolated && isSignedOut(launch) };
  if (pack === "context7") return { public: isSignedOut(launch) && !process.env.CONTEXT7_API_KEY };
  return pack === "slack" ? { sites: all.some((each) => each.pack === "github") && ["github.com"] } : {};
}

export function addContracts<T extends ToolDefinition>(
  draft: PolicyText,
  at: readonly string[],
  tools: readonly T[],
  answersFor: (tool: T) => ToolAnswers,
): void {
  for (const tool of new Map(tools.map((each) => [each.name, each])).values()) {
    const answers = answersFor(tool);
    const { contract, advice } = draftContract(tool, answers);
    const mayRead = !answers.reads && contract.recipients === "anyone" && soundsLikeRead(tool);
    const comment = mayRead
      ? 'It seems only to read: if so, and no outsider sees its arguments, keep only "returns" and "recalls".'
      : advice;
    draft.add([...at, tool.name], contract, comment && ` Draft. ${comment}`);
  }
}

function draftContracts(draft: PolicyText, candidate: Candidate, takesHints: boolean): void {
  const at = ["servers", candidate.name];
  const returns = { readers: "principal", trust: "external" };
  if (listRestricts(candidate) && !draft.has([...at, "channels", "resources"])) {
    const advice =
      ' Draft. Most clients list resources at once, so each chat begins restricted. If their names are harmless, write "returns: status".';
    const cases = [{ if: "args.method == 'resources/list'", returns }];
    draft.add([...at, "channels", "resources"], { cases }, advice);
  }
  addContracts(draft, [...at, "tools"], draftable(candidate), (tool) => ({ reads: takesHints && claimsToRead(tool) }));
}

/** `rules` are those of `text`, if there is a policy already. */
export function draftPolicy(
  { file, text = starter(), rules }: { readonly file: string; readonly text?: string; readonly rules?: Rules },
  candidates: readonly Candidate[],
  answers: Answers,
): string {
  const draft = new PolicyText(file, text);
  const { principal, githubLogin, mailAddress, colleagues } = answers;
  const aliases = [githubLogin && `github:${githubLogin}`, mailAddress !== principal && mailAddress].filter(Boolean);
  if (principal !== rules?.policy.principal) draft.answer(["principal"], principal);
  draft.answer(["people", principal], aliases);
  draft.answer(["groups", "colleagues"], colleagues);

  const fresh = candidates.filter(({ name }) => needsDraft(rules, name));
  const addSettings = (name: string, settings: Fields): void => {
    for (const [key, value] of Object.entries(settings)) draft.answer(["servers", name, "with", key], value);
  };
  const addAnswers = (name: string, pack: string | undefined): void => {
    if (answers.cleared.includes(name)) draft.answer(["servers", name, "cleared"], ["principal"]);
    addSettings(name, answeredSettings(pack, answers));
  };
  // Where a pack has a new server, the answers about that pack are for the new one.
  for (const { name, pack } of rules?.policy.servers ?? [])
    addAnswers(name, fresh.some((each) => each.pack === pack) ? undefined : pack);
  for (const candidate of fresh) {
    const { name, pack } = candidate;
    if (!draft.has(["servers", name])) draft.add(["servers", name], {});
    draft.answer(["servers", name, "use"], pack);
    addAnswers(name, pack);
    addSettings(name, foundSettings(candidate, candidates));
    draftContracts(draft, candidate, answers.trustHints.includes(name));
  }
  if (!draft.changed) return text;
  const drafted = draft.toString();
  compilePolicy(file, drafted);
  return drafted;
}
