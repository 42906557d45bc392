/** GitHub's `gh`. Issues, pull requests and their logs are written by strangers, and any other repository may be private. */
import { botCommands } from "../forge-text.ts";
import { isInside, realPath, smallText } from "../paths.ts";
import { isClosedFilter } from "./files.ts";
import { clone, track } from "./git.ts";
import { isOwnRepository, originOf, repositoryName } from "./repository.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";
import { type Given, type Invocation, lookUp, type Rule, type Table, UNPIPED, words } from "./usage.ts";

/** The repositories other than the project's own that a command names, each as `host/owner/name`. */
function othersIn({ cwd, effects }: Invocation, named: readonly string[]): string[] {
  const { project } = effects.workspace;
  if (named.length === 0) return isOwnRepository(cwd, project) ? [] : [`origin of ${cwd}`];
  const names = named.map((name) => repositoryName(/^[\w-]+\/[\w.-]+$/.test(name) ? `github.com/${name}` : name));
  return names.filter((name) => name !== originOf(project));
}

const namedIn = ({ operands, values }: Given): string[] => [
  ...values("-R --repo"),
  ...operands.filter((word) => /:\/\/|\/.*#/.test(word) || !isKnown(word)),
];

function ask({ effects }: Invocation, what: string, others: readonly string[], isPrivate = others.length > 0): void {
  effects.receives.set("stranger", `${what}, written by a stranger`);
  if (isPrivate) effects.receives.set("private", `${others[0] ?? what}, which may be private`);
  if (others.length > 0) effects.places.add("web");
  // The forge keeps its own logs, so only an address on another host is a place that the command chose.
  for (const other of others) if (!/^(github\.com\/|origin of )/.test(other)) effects.sendTo(`https://${other}`);
}

/** The text of a file that gh is given, unless only running the command would tell. */
function textIn({ cwd, effects, input }: Invocation, file: string): string {
  if (file === "-") return input === UNPIPED ? "" : (input.text ?? UNKNOWN);
  const path = isKnown(file + cwd) && !file.startsWith("/dev/") && realPath(file, cwd);
  return !path || [...effects.writes].some((made) => isInside(path, made)) ? UNKNOWN : (smallText(path) ?? "");
}

/** Writing on the project's own issues and pull requests is like pushing a branch. */
function talk(call: Invocation, others: readonly string[], texts: readonly string[]): void {
  const { effects, input } = call;
  effects.places.add("project's remote");
  for (const other of others) effects.sendTo(other.replace(/^github\.com\//, ""));
  for (const command of botCommands(texts.join("\n"))) effects.irreversible.add(command.trim());
  // A confined command's text is judged again when it is sent.
  if (!texts.every(isKnown) && !effects.workspace.confined) effects.irreversible.add("a text that may command a bot");
  // What an unknown program has printed, such as a token, must not ride along in the same command.
  if ((input !== UNPIPED || !texts.every(isKnown)) && effects.unknown.size > 0) effects.places.add("web");
}

const textsIn = (call: Invocation, { values }: Given): string[] => [
  ...values("-b --body -t --title"),
  ...values("-F --body-file").map((file) => textIn(call, file)),
];

/** Merges, releases, gists and settings. */
function act(call: Invocation, others: readonly string[]): void {
  call.effects.places.add(others.length > 0 ? "web" : "project's remote");
  call.effects.irreversible.add(["gh", call.name, ...call.args].join(" "));
}

/** These may lie in another repository, or in an organisation's private project. */
const RELATIVES = /parent|sub_?issues|timeline|events|dependencies|block|project/i;

const read: Rule = (call, given) => {
  const [group = "", action] = call.name.split(" ");
  const [first = ""] = given.operands;
  const named = [...namedIn(given), ...(group === "repo" ? given.operands : [])];
  const what = `${group === "pr" ? "pull request" : group}${/^\d+$/.test(first) ? ` ${first}` : " text"}`;
  const others = group === "search" ? ["github.com/search"] : othersIn(call, named);
  // A release may be a draft, and a list's own search can name another repository.
  const widens =
    group === "release" ||
    /\b(repo|org|user):/i.test(given.values("-S --search").join(" ")) ||
    RELATIVES.test(given.values("--json").join());
  ask(call, what, others, others.length > 0 || widens);
  call.effects.bringsCode ||= action === "checkout";
  if (action === "checkout") track(call);
  return given.values("-q --jq").every(isClosedFilter) && {};
};

/** The parts of a repository that all its readers see, and those to which a comment adds. */
const OPEN_PARTS =
  /^$|^(issues|pulls|commits|compare|contents|readme|branches|tags|labels|git|check-runs|releases\/(latest|tags)|actions\/(runs|jobs|workflows))\b/;
const THREADS = /^(issues|pulls)(\/\d+\/comments(\/\d+\/replies)?|\/comments\/\d+(\/reactions)?|\/\d+\/reactions)?$/;

const api: Rule = (call, { operands: [endpoint = ""], values, has }) => {
  const fields = values("-f -F --field --raw-field");
  const files = values("-F --field").flatMap((field) => /^[^=]*=@(.*)/s.exec(field)?.[1] ?? []);
  for (const file of files) if (file !== "-") call.effects.read(file, call.cwd);
  // JSON can spell a text in many ways.
  const texts = has("--input")
    ? [UNKNOWN]
    : [...fields.map((field) => field.replace("=", "\n")), ...files.map((file) => textIn(call, file))];
  const [path = ""] = endpoint.replace(/^\/|^https:\/\/api\.github\.com\//, "").split("?");
  // A server would decode the path and follow its dots, to anywhere.
  const plainHeaders = values("-H --header").every((header) => /^(accept|x-github-api-version):/i.test(header));
  if (!plainHeaders || !/^[\w{}./:-]+$/.test(path) || /(^|\/)\.\.?(\/|$)|\/\//.test(path)) return false;
  const [, name, part = ""] = /^repos\/([^/]+\/[^/]+)\/?(.*)$/.exec(path) ?? [];
  const others = name
    ? othersIn(call, /^(\{owner\}\/\{repo\}|:owner\/:repo)$/.test(name) ? [] : [name])
    : [`github.com/${path}`];
  const method = values("-X --method").at(-1)?.toUpperCase() ?? (fields.length > 0 || has("--input") ? "POST" : "GET");
  const onlyAsks =
    path === "graphql"
      ? !has("-F --field --input") && fields.every((field) => isKnown(field) && !/mutation/.test(field))
      : method === "GET";
  const isRemark = (field: string) => /^(event=(COMMENT|REQUEST_CHANGES)$|body=|commit_id=|comments\[)/.test(field);
  const reviews = /^pulls\/\d+\/reviews$/.test(part) && !has("--input") && fields.every(isRemark);
  if (!onlyAsks && /^(POST|PATCH)$/.test(method) && (THREADS.test(part) || reviews)) talk(call, others, texts);
  else {
    const isOpen = OPEN_PARTS.test(part) && !(part.startsWith("issues/") && RELATIVES.test(part));
    ask(call, path, others, others.length > 0 || !isOpen);
    if (!onlyAsks) act(call, others);
  }
  return values("-q --jq").every(isClosedFilter) && isKnown(values("-F --field").join()) && {};
};

const OUTPUT = "-R= --repo= --json= -q= --jq= -t= --template=";
const TEXTS = "-b= --body= -F=read --body-file=read --title= -t=";

const SUBCOMMANDS: Table = {
  [`issue view, issue list, issue status, pr view, pr list, pr status, pr diff, pr checks, pr checkout, run view, run list,
    run watch, repo view, release view, release list, workflow list, workflow view, label list, search issues, search prs,
    search code, search repos`]: [
    `${OUTPUT} [c] --comments --name-only --patch --color= --log --log-failed --exit-status --watch --fail-fast --interval= --required --draft
    -L= --limit= -s= --state= --status= -l= --label= -A= --author= -a= --assignee= -B= --base= -H= --head= -b= --branch=
    -S= --search= --workflow= --event= --commit= --attempt= -j= --job= text...`,
    read,
  ],
  "issue create, issue comment, issue edit, pr create, pr comment, pr edit, pr ready": [
    `-R= --repo= ${TEXTS} [df] --draft --fill --edit-last -B= --base= -H= --head= -l= --label= --add-label= --remove-label=
    -a= --assignee= --add-assignee= -r= --reviewer= --add-reviewer= -m= --milestone= text`,
    (call, given) => {
      if (given.has("-f --fill")) call.effects.push(call.cwd);
      talk(call, othersIn(call, namedIn(given)), textsIn(call, given));
    },
  ],
  "pr review": [
    `-R= --repo= ${TEXTS} [acr] --approve --comment --request-changes text`,
    (call, given) =>
      (given.has("-a --approve") ? act : talk)(call, othersIn(call, namedIn(given)), textsIn(call, given)),
  ],
  "pr merge, pr close, pr reopen, issue close, issue reopen, run rerun, run cancel, workflow run": [
    `-R= --repo= ${TEXTS} [dmrs] --squash --merge --rebase --auto --delete-branch --failed -c= --comment= --reason= --ref= -f= text`,
    (call, given) => act(call, othersIn(call, namedIn(given))),
  ],
  "release create, release upload": [
    "-R= --repo= -t= --title= -n= --notes= -F=read --notes-file=read --target= --draft --prerelease --generate-notes text read...",
    (call, { operands }) => !operands.some((word) => /[#*?[]/.test(word)) && act(call, ["the release"]),
  ],
  "gist create": [
    "[p] --public -d= --desc= read...",
    (call, { operands }) => !/[*?[]/.test(operands.join()) && act(call, ["a gist"]),
  ],
  "run download": [
    "-R= --repo= -n= --name= -D=write --dir=write text",
    (call, given) => given.has("-D --dir") && ask(call, "an artifact", othersIn(call, namedIn(given))),
  ],
  "repo clone": ["text text", clone],
  "auth status": "",
  api: [
    "[i] --paginate --slurp --silent -X= --method= -f= -F= --field= --raw-field= --input=read -q= --jq= -t= --template= -H= --header= text",
    api,
  ],
};

export const FORGE_PROGRAMS: Table = {
  "gh --version, gh --help": ["", ({ name, effects }) => void effects.brokered.push(words(name))],
  "gh auth token": ["", ({ effects }) => effects.take("secret", "GitHub's token")],
  gh: [
    "COMMAND",
    (call, { operands: [name = "", ...args] }) => {
      const output = lookUp(SUBCOMMANDS, { ...call, name, args }) ?? false;
      if (output) call.effects.brokered.push(["gh", name, ...args]);
      return output;
    },
  ],
};
