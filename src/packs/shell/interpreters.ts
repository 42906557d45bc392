/** Shells, interpreters, and the programs that start another. */
import { isInside, smallText } from "../paths.ts";
import { Effects, HIDDEN_ADDRESS, PROSE } from "./effects.ts";
import { isSecretVariable } from "./expand.ts";
import { isIndirect } from "./inline-code.ts";
import { type Invocation, Options, opaque, type Program, type Programs, UNPIPED } from "./invocation.ts";
import { runsProject } from "./packages.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";

const MAX_SCRIPT_BYTES = 50_000;
const NETWORK = /\b(curl|wget|nc|fetch|urllib|requests|socket|https?)\b/;

/** Runs a file. One of the project's is the project's code; any other may do anything. */
export function runsFile(call: Invocation, file: string): undefined {
  const { effects, cwd } = call;
  const path = effects.read(file, cwd);
  // Its text is not there to look at until the call has begun.
  const fresh = path !== undefined && effects.writes.has(path);
  effects.installer ||= fresh && (effects.sends || effects.pages.length > 0);
  const foreign = path === undefined || fresh || PROSE.test(path) || !isInside(path, effects.setting.project);
  if (foreign) opaque(call);
  else runsProject({ ...call, args: call.args.filter((arg) => arg !== "-e"), input: {} });
  // A script that names a secret and has the means to send it is taken to do so.
  const saved = (path && smallText(path, MAX_SCRIPT_BYTES)) ?? "";
  const text = fresh ? `${saved}\n${effects.source}` : saved;
  if (foreign) effects.connect(text);
  const named = new Effects(effects.setting);
  named.mention(text, cwd);
  effects.guard ||= named.guard && effects.opaque;
  if (named.secret && NETWORK.test(text)) effects.secret = effects.sends = true;
}

/** Code that a pipe or a substitution makes, or that runs other code, could connect anywhere without saying so. */
function runsInline(call: Invocation, code: string | undefined): undefined {
  opaque(call);
  const hidden = code === undefined ? call.input !== UNPIPED : code === UNKNOWN || isIndirect(call.name, code);
  // A download is asked about in its own right.
  if (hidden && !call.input.fetched) call.effects.sendTo(HIDDEN_ADDRESS);
}

const shell: Program = (call) => {
  const options = new Options(call.args, "-o -O", true);
  const [first] = options.operands;
  const { text, fetched } = call.input;
  if (options.has("-n --version")) return;
  if (options.has("-O -i --rcfile --init-file")) opaque(call);
  if (first !== undefined && !options.has("-c -s")) return runsFile(call, first);
  const source = options.has("-c") ? first : text;
  if (fetched) opaque(call);
  if (source === undefined || source === UNKNOWN) runsInline(call, source);
  else call.shell(source);
  return;
};

const PYTHON_TOOLS = /^(unittest|venv|build|py_compile|compileall|doctest)$/;

/** One substitution with nothing that Perl would evaluate: no `e` flag, no code block, and no variable but `$1`. */
const PLAIN_PERL = /^s\/(?:(?:[^/\\$@{]|\\[^c]|\$\d(?![\d[{-])|\$(?=\/))*\/){2}[gimsx]*;?$/;

/** `perl -pi -e s/a/b/ FILE`, which edits as sed does. Perl runs a file's name that ends in `|`, so names must be plain. */
function isPerlEdit({ name, args }: Invocation): boolean {
  const at = args.findIndex((arg) => !arg.startsWith("-"));
  const [script = "", ...files] = args.slice(at);
  const flags = args.slice(0, at).join(" ");
  return (
    name === "perl" &&
    /^(-0?pi -e|-p -i -e|-i -pe|-i -p -e)$/.test(flags) &&
    script.length <= MAX_SCRIPT_BYTES / 10 &&
    isKnown(script) &&
    PLAIN_PERL.test(script) &&
    files.every((file) => /^[\w./][\w./-]*$/.test(file))
  );
}

const interpreter: Program = (call) => {
  if (isPerlEdit(call)) return call.exec(["sed", "-i", "p", ...call.args.filter((arg) => arg[0] !== "-").slice(1)]);
  const python = call.name.startsWith("python");
  const options = new Options(call.args, python ? "-c -m -W -X" : "-r --require --import --loader --env-file", true);
  if (options.operands.length === 0 && options.given.length === 1 && options.has("-v -V --version")) return;
  const at = python ? call.args.indexOf("-m") : -1;
  if (at !== -1 && call.args.slice(0, at).every((arg) => /^-[uBI]$/.test(arg))) {
    const [module = "", ...args] = call.args.slice(at + 1);
    if (module === "json.tool") return call.exec(["uniq", ...args]);
    if (module === "http.server") return opaque(call);
    return PYTHON_TOOLS.test(module) ? runsProject(call) : call.exec([`./.venv/bin/${module}`, ...args]);
  }
  const [file] = options.operands;
  if (options.has("-c -e -E -p -m -M --eval --print") || (call.name === "php" && options.has("-r"))) {
    const code = python
      ? options.values("-c")
      : [...options.given.flatMap(([, value]) => value ?? []), ...options.operands];
    return runsInline(call, code.join("\n") || (call.input.text ?? ""));
  }
  if (options.has("--test")) return runsProject(call);
  return file === undefined || file === "-" ? runsInline(call, call.input.text) : runsFile(call, file);
};

/** Starts the command that follows its own options and `skip` operands. */
const wrapper =
  (valued: string, skip = 0): Program =>
  (call) => {
    const options = new Options(call.args, valued, true);
    if (call.name === "command" && options.has("-v -V")) return;
    if (call.name === "sudo" || call.name === "doas" || options.has("-o --output")) opaque(call);
    const command = options.operands.slice(skip);
    return command.length > 0 ? call.exec(command) : undefined;
  };

/** Variables through which a well-known program can be made to run other code, or to talk to another host. */
const STEERING_VARIABLE =
  /^(PATH|CDPATH|IFS|HOME|PWD|ENV|SHELL|SHELLOPTS|GLOBIGNORE|PS4|PROMPT_COMMAND|TMPDIR|NODE_OPTIONS|NODE_PATH|PYTHON(STARTUP|HOME)|GO(PROXY|FLAGS)|RUBYOPT|PERL5\w+|\w*(PAGER|EDITOR|ASKPASS|BROWSER)|VISUAL|WGETRC|TAR_OPTIONS)$|^(LD|DYLD|BASH|GIT|GH|GLAB|SSH|SSL|CURL|XDG|PIP|UV|YARN|CARGO|RIPGREP|MAYFLOW|CLAUDE)_|^npm_config_|^NPM_CONFIG_|_(proxy|PROXY)$/;

/** Whether setting a variable leaves the meaning of later commands as we know it. */
export const assignable = (name: string, value: string): boolean =>
  /^\w+$/.test(name) &&
  (!STEERING_VARIABLE.test(name) || /^(cat|true|false|never|always|0|1|--max-old-space-size=\d+)$/.test(value));

const env: Program = (call) => {
  const options = new Options(call.args, "-u --unset", true);
  const start = options.operands.findIndex((word) => !word.includes("="));
  const settings = start === -1 ? options.operands : options.operands.slice(0, start);
  const plain = settings.every((each) =>
    assignable(each.slice(0, each.indexOf("=")), each.slice(each.indexOf("=") + 1)),
  );
  if (!plain || options.given.some(([name]) => !/^(-u|-i|--unset)$/.test(name))) opaque(call);
  if (start !== -1) return call.exec(options.operands.slice(start));
  call.effects.secret = true;
  return;
};

const xargs: Program = (call) => {
  const options = new Options(call.args, "-I -n -P -L -d -s -a -E", true);
  const [mark] = options.values("-I");
  const { files, text } = call.input;
  if (options.has("-a -i --arg-file --replace")) opaque(call);
  const items = files ?? (text !== undefined && /^[\w\s./-]*$/.test(text) ? text.trim().split(/\s+/) : [UNKNOWN]);
  const command = options.operands.length > 0 ? options.operands : ["echo"];
  if (mark === undefined) call.exec([...command, ...items]);
  else call.exec(command.flatMap((word) => (word === mark ? items : [word.replaceAll(mark, UNKNOWN)])));
};

/** With no name to set or show, these print the whole environment. */
const environment: Program = (call) => {
  const options = new Options(call.args);
  const { operands } = options;
  if (call.name === "set") call.effects.secret ||= call.args.length === 0;
  else if (operands.length === 0) call.effects.secret = true;
  else if (call.name === "printenv" || options.has("-p")) {
    call.effects.secret ||= operands.some((name) => !isKnown(name) || isSecretVariable(name));
  } else if (options.has("-n -i -f") || !operands.every((name) => /^\w+$/.test(name))) opaque(call);
};

export const INTERPRETERS: Programs = {
  "sh bash zsh dash ksh": shell,
  "python python3 node tsx ts-node ruby perl php": interpreter,
  "command exec nohup time nice stdbuf": wrapper("-n -a -f"),
  "sudo doas": wrapper("-u -g"),
  "set export declare typeset local readonly printenv": environment,
  "source .": (call) => {
    const [file = ""] = call.args;
    // Entering a virtual environment only puts the project's tools on the path.
    if (/(^|\/)\.?v?env\/bin\/activate$/.test(file)) return runsProject({ ...call, args: [] });
    return runsFile(call, file);
  },
  eval: (call) => {
    opaque(call);
    call.shell(call.args.join(" "));
  },
  timeout: wrapper("-s -k --signal --kill-after", 1),
  env,
  xargs,
};
