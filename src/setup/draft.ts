/** Writes a first policy, or adds to the one that there is. Nothing that a person has written in it changes. */
import { isMap, parseDocument, type Scalar, visit, type YAMLMap } from "yaml";
import { fieldsOf, type Tool } from "../mcp/protocol.ts";
import { compilePolicy } from "../policy/compile.ts";
import { packagePath } from "../policy/package.ts";
import type { Rules } from "../policy/rules.ts";
import type { Launch } from "./launch.ts";

export interface Candidate {
  /** Its name in the policy. */
  readonly name: string;
  readonly launch: Launch;
  readonly pack?: string;
  readonly tools: readonly Tool[];
  readonly hasResources?: boolean;
  readonly problem?: string;
}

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

const STARTER = `# yaml-language-server: $schema=${packagePath("dist/schema.json")}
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
export const draftable = ({ tools, pack }: Candidate): Tool[] =>
  pack ? [] : tools.filter(({ name }) => /^[\w.-]{1,128}$/.test(name));

/** With no pack to say otherwise, even the names of a server's resources are private, and a stranger's words. */
export const listRestricts = ({ pack, hasResources }: Candidate): boolean => !pack && hasResources === true;

function settingsOf({ pack, launch }: Candidate, answers: Answers, all: readonly Candidate[]): Record<string, unknown> {
  const args = "args" in launch ? (launch.args ?? []) : [];
  const signedIn = /^--(storage-state|user-data-dir|extension|cdp-endpoint|config|secrets)/;
  const settings: Record<string, Record<string, unknown>> = {
    filesystem: { shared: answers.sharedFolders },
    github: { login: answers.githubLogin, shared: answers.sharedOrgs },
    slack: { shared: answers.sharedWorkspace, sites: all.some((each) => each.pack === "github") && ["github.com"] },
    playwright: { anonymous: args.includes("--isolated") && !args.some((arg) => signedIn.test(arg)) },
  };
  const isSet = (value: unknown) => (Array.isArray(value) ? value.length > 0 : Boolean(value));
  return Object.fromEntries(Object.entries(settings[pack ?? ""] ?? {}).filter(([, value]) => isSet(value)));
}

/** `rules` are those of `text`, if there is a policy already. */
export function draftPolicy(
  { file, text = STARTER, rules }: { readonly file: string; readonly text?: string; readonly rules?: Rules },
  candidates: readonly Candidate[],
  answers: Answers,
): string {
  const document = parseDocument(text, { merge: true });
  let changed = !rules;
  const add = (path: string[], value: unknown, comment?: string): void => {
    if (document.hasIn(path)) return;
    const node = document.createNode(value);
    visit(node, { Seq: (_, list) => void Object.assign(list, { flow: true }) });
    if (isMap(node) && ["tools", "channels"].includes(path.at(-2) as string)) node.flow = true;
    const key = Object.assign(document.createNode(path.at(-1)) as Scalar, {
      commentBefore: comment,
      spaceBefore: path.length === 1,
    });
    if (path.length > 1 && !document.hasIn(path.slice(0, -1))) add(path.slice(0, -1), {});
    (document.getIn(path.slice(0, -1)) as YAMLMap).set(key, node);
    changed = true;
  };

  const { principal, githubLogin, mailAddress, colleagues } = answers;
  const aliases = [githubLogin && `github:${githubLogin}`, mailAddress !== principal && mailAddress].filter(Boolean);
  add(["principal"], principal);
  if (aliases.length > 0) add(["people", principal], aliases);
  if (colleagues.length > 0) add(["groups", "colleagues"], colleagues);

  for (const candidate of candidates.filter(({ name }) => !rules?.servers.has(name))) {
    const { name, pack } = candidate;
    const settings = settingsOf(candidate, answers, candidates);
    add(["servers", name], pack ? { use: pack } : {});
    if (answers.cleared.includes(name)) add(["servers", name, "cleared"], ["principal"]);
    if (Object.keys(settings).length > 0) add(["servers", name, "with"], settings);
    const returns = { readers: "principal", trust: "external" };
    if (listRestricts(candidate)) {
      const advice =
        ' Draft. Most clients list resources at once, so each chat begins restricted. If their names are harmless, write "returns: status".';
      const cases = [{ if: "args.method == 'resources/list'", returns }];
      add(["servers", name, "channels", "resources"], { cases }, advice);
    }
    for (const tool of draftable(candidate)) {
      const reads = claimsToRead(tool) && answers.trustHints.includes(name);
      const advice = claimsToRead(tool)
        ? ' Draft. The server says that it only reads: if so, delete "effect" and "recipients".'
        : ' Draft. Say who really receives it, and list under "payload" the arguments that do not steer.';
      const contract = reads ? { returns } : { effect: "irreversible", recipients: "anyone", returns };
      add(["servers", name, "tools", tool.name], contract, reads ? undefined : advice);
    }
  }
  const drafted = changed ? document.toString({ lineWidth: 0, flowCollectionPadding: false }) : text;
  compilePolicy(file, drafted);
  return drafted;
}
