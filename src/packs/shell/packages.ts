/** Package managers, build tools and test runners: the programs that run the project's code. */
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { isInside, realPath, smallText } from "../paths.ts";
import { PROSE, runsMayflow } from "./effects.ts";
import { type Invocation, Options, opaque, type Program, type Programs, words } from "./invocation.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";

const PUBLISHES =
  /^(hex\.)?(publish|unpublish|deprecate|dist-tag|owner|access|token|login|adduser|yank|upload|push|deploy|release)(:|$)/;
/** These take any number of tasks, with names such as `:app:publishToCentral` and `deploy-site`. */
const TASK_RUNNERS = /^(make|just|task|gradlew?|mvnw?|sbt|rake|turbo|ninja|zig)$/;
const PUBLISHING_TASK = /(^|:)(publish|deploy|upload|push)([A-Z:_-]|$)|(^|:)release(:|$)/;
/** These publish with no word that says so, unless they are given a local job. */
const PUBLISHERS = /^(vercel|vc|surge|gh-pages|semantic-release|release-it|np)$/;
const INSTALLS = /^((\w+\.)?install|i|in|add|get|require|create-project|update|up|upgrade|download)$/;
/** The words after one of these name tests, targets or files, whatever they mean elsewhere. */
const LOCAL_JOB = /^(test|t|nextest|bench|build|check|start|generate|g|new|pkg|ef)$/;
const INFORMS = /^(ls|list|outdated|why|explain|freeze|show|version|help|tree|root|env)$/;
const ELSEWHERE = "--registry --index-url --extra-index-url --index --find-links --git --source --userconfig";

/** These only test, check or compile, so an operand such as `login` or `release` is a name. */
const LOCAL_TOOLS = `ctest pytest mypy pyright ruff black isort flake8 pylint coverage jest vitest mocha ava
  playwright cypress tsc eslint prettier biome oxlint stylelint rspec rubocop phpunit rustc rustfmt gofmt golangci-lint gcc
  g++ cc clang javac shellcheck pre-commit`;
const RUNNERS = `make just task bazel gradle gradlew mvn mvnw sbt rake swift zig tox nox alembic uvicorn flask django-admin
  vite next nuxt astro webpack rollup esbuild turbo nx prisma rails twine ninja cmake`;

/** Words by which a build tool is told to run something other than the project's files. */
const RUNS_WORDS =
  /^(-{0,2}(eval|exec|toolexec|wrapper|script-shell|node-options)\b|-e$|(explore|runner|shell|node|dlx)$|data:)|\$\(|`/;
const FORMATTERS = /prettier|biome|markdownlint/;

/** Runs the project's code, which may open whatever its arguments name. */
export function runsProject(call: Invocation): undefined {
  const { name, args, cwd, effects, input } = call;
  effects.runs = true;
  effects.installer ||= input.fetched === true;
  effects.mention(args.join(" "), cwd);
  // Code from anywhere else is not the project's, and code in an argument is not a file at all.
  const isForeign = (path: string) => !isKnown(path + cwd) || !isInside(realPath(path, cwd), effects.setting.project);
  const paths = [
    ".",
    ...args.map((arg) => arg.replace(/^-(\w(?=[/~.])|[\w-]+=)/, "")).filter((arg) => /^[/~]|\.\.(\/|$)/.test(arg)),
  ];
  const inline = args.some((arg) => RUNS_WORDS.test(arg) && !(arg === "-e" && /^(pip|uv|tox)/.test(name)));
  if (inline || paths.some(isForeign) || input.text !== undefined || args.includes("-") || !args.every(isKnown))
    opaque(call);
  // Tools have too many ways to take a command, as in `make CC=...`, so whatever is more than a name counts as code.
  // To dotnet, `-c` only picks a configuration.
  const given = name === "dotnet" ? args.filter((arg) => arg !== "-c") : args;
  effects.bringsCode ||= given.some(
    (arg) => /[^\w@./:=,+-]|^\w+=|^-[cE]$/.test(arg) || (PROSE.test(arg) && !FORMATTERS.test(name)),
  );
  for (const arg of args) if (arg.includes("://")) effects.fetch(arg.replace(/^[\w-]+=/, ""));
  effects.installer ||= name === "deno" && args.some((arg) => /^(https?|npm|jsr):/.test(arg));
}

function publishes({ effects }: Invocation): void {
  effects.sends = true;
  effects.irreversible = true;
  effects.reads.add(effects.setting.project);
}

const isCommand = (word: string): boolean => word === "run" || INSTALLS.test(word);

/**
 * The operands that may say what a tool is to do. That need not be the first: `cargo +nightly install` and
 * `yarn workspace web add` put a choice before it, and an option that we do not know leaves its value there.
 * So they end at a word that cannot be such a value, or at one that `ends` picks.
 */
function verbsIn({ name, args }: Invocation, operands: readonly string[], ends?: typeof isCommand): readonly string[] {
  const local = words(LOCAL_TOOLS);
  const mayBeValue = (word: string) => /^(-[\w-]+|workspace)$/.test(args[args.indexOf(word) - 1] ?? "");
  const isVerb = (word: string) => isCommand(word) || LOCAL_JOB.test(word) || local.includes(word);
  const at = operands.findIndex((word) => ends?.(word) || (isVerb(word) && !mayBeValue(word)));
  // A script's name says what it does. What follows a compiler's `run` is for the program.
  const namesScript = operands[at] === "run" && !/^(cargo|go|dotnet|swift|zig)$/.test(name);
  return at === -1 ? operands : operands.slice(0, at + (namesScript ? 2 : 1));
}

const isPublisher = ([name = "", next = ""]: readonly string[]): boolean =>
  PUBLISHERS.test(basename(name)) && !/^(dev|build|--version|--help)$/.test(next);

/** These two fill a local folder, unless MSBuild is given a profile, a registry, a target or a file of options. */
const onlyBuilds = ([name, verb, ...rest]: readonly string[]): boolean =>
  /^(dotnet publish|mix release)$/.test(`${name} ${verb}`) &&
  !rest.some((word) => /profile|container|deploy|^(--?|\/)t(arget)?([:=]|$)|^@/i.test(word));

/** Runs one of the project's tools, which may be told to publish. */
export function runner(call: Invocation): undefined {
  runsProject(call);
  const { operands } = new Options(call.args, call.name === "cmake" ? "-B --build --config --preset" : "");
  // Maven fetches and runs the plugin or artifact that its arguments name.
  if (/^mvnw?$/.test(basename(call.name))) {
    const named = call.args.filter((word) => /^-Dartifact(Id)?=|^[\w-]+(\.[\w-]+)+:[\w.-]+:/.test(word));
    for (const word of named) call.effects.targets.add(word.replace(/^-D\w+=/, ""));
  }
  const byTask = TASK_RUNNERS.test(call.name) && operands.some((word) => PUBLISHING_TASK.test(word));
  const byVerb = verbsIn(call, operands).some((word) => PUBLISHES.test(word)) && !onlyBuilds([call.name, ...call.args]);
  if (byTask || byVerb || isPublisher([call.name, ...call.args])) publishes(call);
}

function installs(call: Invocation, options: Options, packages: readonly string[]): void {
  const { effects } = call;
  // To any other manager, `--config` is an option of the tool that it runs.
  const more = /^(pip3?|uv)$/.test(call.name) ? "-i -f" : /^(cargo|bun)$/.test(call.name) ? "--config" : "";
  for (const place of options.values(`${ELSEWHERE} ${more}`)) effects.sendTo(place);
  // npm and pnpm take any setting as an option, as in `--config.registry` and `--@scope:registry`.
  for (const [option, place = UNKNOWN] of options.given) if (/[.:]registry$|proxy$/.test(option)) effects.sendTo(place);
  for (const name of packages) {
    if (/^\.(\/\.\.\.|\[.*)?$/.test(name)) continue;
    // An address, or a Go module, is fetched from a host of the command's choosing.
    if (/:\/\/|^git[@+]|^[\w-]+(\.[\w-]+)+\//.test(name)) {
      effects.sends = true;
    }
    effects.targets.add(name.replace(/(?<=[^@:]{2})(@|[=<>~]=?)[\w.^~*]+$/, ""));
  }
}

/** The scripts of the nearest `package.json`. */
function scriptsOf(cwd: string): Record<string, unknown> | undefined {
  if (!isKnown(cwd)) return undefined;
  const file = join(cwd, "package.json");
  if (!existsSync(file)) return dirname(cwd) === cwd ? undefined : scriptsOf(dirname(cwd));
  const text = smallText(file);
  if (text === undefined) throw new MayflowError("limit", "The package.json is not a plain file of at most 4 MB.");
  try {
    return JSON.parse(text.trimStart()).scripts;
  } catch {
    // The package manager cannot read it either, and will run nothing.
    return undefined;
  }
}

/** The text of a script, of those that run before and after it, and of all that they run in turn. */
function scriptText(name: string, cwd: string): string {
  const scripts = scriptsOf(cwd);
  const names = new Set([name]);
  const texts: string[] = [];
  for (const each of names) {
    for (const text of [scripts?.[`pre${each}`], scripts?.[each], scripts?.[`post${each}`]]) {
      if (typeof text !== "string") continue;
      texts.push(text);
      for (const [, next = ""] of text.matchAll(/\b(?:npm|pnpm|yarn|bun) (?:run |-s )*([\w:.-]+)/g)) names.add(next);
    }
  }
  return texts.join("\n");
}

/** `npx` and its like: an installed or well-known tool is the project's, and any other is fetched first. */
const launcher: Program = (call) => {
  const options = new Options(call.args, "-p -c --package --call --from --with --registry", true);
  const [tool = "", ...args] = options.operands;
  const name = tool.replace(/(?<=.)@[\w.^~]+$/, "");
  if (options.has("-c --call")) opaque(call);
  const { project } = call.effects.setting;
  const installed =
    isKnown(call.cwd + name) && [call.cwd, project].some((at) => existsSync(join(at, "node_modules/.bin", name)));
  const fetched = installed || words(`${LOCAL_TOOLS} ${RUNNERS} deno tsx ts-node`).includes(name) ? [] : [tool];
  installs(call, options, [...fetched, ...options.values("-p --package --from --with")]);
  call.effects.runs = true;
  return call.exec([`./node_modules/.bin/${name}`, ...args]);
};

/** Options that take a value only here. To npm an unknown option is a flag, and the next word a package. */
const OWN_VALUES: Readonly<Record<string, string>> = {
  npm: "--only",
  pip: "-i -f --group",
  pip3: "-i -f --group",
  pipenv: "-i -f",
  uv: "--group --extra",
  poetry: "--group --extras --only --without",
  pdm: "--group --without --config",
  bundle: "--group --without",
  cargo: "--features --config",
  bun: "--config",
  deno: "--config",
};

const manager: Program = (call) => {
  const { name, effects, cwd } = call;
  const valued = `${ELSEWHERE} -r -c -e -w -C -F --requirement --prefix --cwd --dir --filter --workspace --loglevel`;
  const options = new Options(call.args, `${valued} ${OWN_VALUES[name] ?? ""}`);
  const [action = "", ...rest] = options.operands;
  const after = call.args.slice(call.args.indexOf(action) + 1);
  // A runtime's own options load code, whatever it is then asked.
  if (/^(bun|deno|mix)$/.test(name) && call.args.length > 1 && call.args[0] !== action) runsProject(call);
  if (action === "" && options.has("-v -V --version --help")) return;
  // To yarn and mix, such a word may name one of the project's scripts or tasks.
  const informs = INFORMS.test(action) && !/^(yarn|mix)$/.test(name);
  if (informs && (rest.length === 0 || name !== "npm") && !options.has("-w")) return;
  if (name === "uv" && (action === "pip" || action === "tool")) return manager({ ...call, args: after });
  // Deno runs an address as it does a file.
  if (name === "deno" && action === "x") runsProject(call);
  if (/^(exec|dlx|x)$/.test(action) && name !== "bundle") return launcher({ ...call, args: after });
  if (/^(uv|poetry|pipenv|pdm|hatch|bundle) (run|exec)$/.test(`${name} ${action}`)) {
    const run = new Options(after, "--with --python --extra --group --env-file", true);
    installs(call, run, run.values("--with"));
    runsProject({ ...call, args: after.slice(0, after.length - run.operands.length) });
    return call.exec(run.operands[0]?.endsWith(".py") ? ["python", ...run.operands] : run.operands);
  }
  if (/^(view|info|search)$/.test(action)) {
    // A package's description is its author's, but asking the registry for one runs nothing.
    effects.strangers ||=
      rest.length < 2 || !rest.slice(1).every((field) => /^(versions?|dist-tags|\w*[dD]ependencies)$/.test(field));
    return installs(
      call,
      options,
      rest.filter((word) => word.includes(":")),
    );
  }
  if (/^(config|set)$/.test(action) || (name === "bun" && options.has("-p --print"))) return opaque(call);
  if (/^(uninstall|remove|rm|un)$/.test(action)) effects.guard ||= rest.includes("mayflow");
  const creates = /^(create|init)$/.test(action) && /^(npm|pnpm|yarn|bun)$/.test(name);
  const verbs = verbsIn(call, options.operands, isCommand);
  const adds = INSTALLS.test(verbs.at(-1) ?? "") && !verbs.includes("run");
  const wanted = options.operands.slice(verbs.length).filter((word) => name !== "dotnet" || word !== "package");
  const named = adds ? [...wanted, ...options.values("-e")] : creates ? rest.slice(0, 1) : [];
  const remote = [...rest, ...options.values("-r")].filter(
    (word) => word.includes("://") || (name === "go" && word.includes("@")),
  );
  installs(call, options, [...named, ...(adds || name === "go" ? remote : [])]);
  const folder = options.values("-C --prefix --cwd --dir")[0];
  runner({ ...call, cwd: folder === undefined || !isKnown(folder + cwd) ? cwd : realPath(folder, cwd) });

  // A script may be a publish, or a person's command, under another name.
  if (!/^(npm|pnpm|yarn|bun)$/.test(name)) return;
  const script = scriptText(/^run/.test(action) ? (rest[0] ?? "") : action, cwd);
  const spoken = script.split(/\s+/);
  if (spoken.some((word, i) => PUBLISHES.test(word) || isPublisher(spoken.slice(i, i + 2)))) publishes(call);
  effects.guard ||= runsMayflow(script);
  return;
};

export const PACKAGE_PROGRAMS: Programs = {
  [LOCAL_TOOLS]: runsProject,
  [RUNNERS]: runner,
  "npm pnpm yarn bun pip pip3 uv poetry pipenv pdm hatch cargo go gem bundle composer deno dotnet mix": manager,
  "npx bunx pnpx uvx": launcher,
};
