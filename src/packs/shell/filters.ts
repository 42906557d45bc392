/** The programs that take a pattern or a small program of their own, and apply it to files. */
import { Options, opaque, type Program, type Programs } from "./invocation.ts";
import { readTree } from "./search.ts";
import { isKnown } from "./unknown.ts";

const MAX_PROGRAM = 10_000;
/** In a program of awk or jq. */
export const READS_ENVIRONMENT = /\bENVIRON\b|\$ENV\b|(?<![.\w"])env\b/;

const GREP_VALUES = `-e -f -m -A -B -C -d --regexp --file --max-count --include --exclude --exclude-dir --context
  --after-context --before-context`;
const RG_VALUES = `${GREP_VALUES} -g -t -T -r -j -M -E --glob --iglob --type --type-not --replace --max-depth --pre --sort`;

const grep: Program = (call) => {
  const { name, args, cwd, effects } = call;
  const ripgrep = name === "rg";
  const options = new Options(args, ripgrep ? RG_VALUES : GREP_VALUES);
  if (ripgrep && (options.unsure || options.has("--pre --hostname-bin"))) opaque(call);
  if (ripgrep && options.given.some(([option]) => option === "--files")) return;
  const files = options.values("-f --file");
  const given = options.values("-e --regexp");
  const paths = options.operands.slice(given.length + files.length > 0 ? 0 : 1);
  const showsAll = files.length > 0 || options.unsure || options.has("-v --invert-match --passthru --passthrough");
  const patterns = showsAll ? undefined : given.length > 0 ? given : options.operands.slice(0, 1);
  const recursive = ripgrep || options.has("-r -R -d --recursive --dereference-recursive --directories");
  // After a long option that we do not know, as in `--label --exclude=.env`, it may be only that option's value.
  const mayTakeNext = ([option = "", value]: readonly (string | undefined)[] = []) =>
    option.startsWith("--") && value === undefined;
  const excluded = options.given.flatMap(
    ([option, value], i) => (option === "--exclude" && !mayTakeNext(options.given[i - 1]) && value) || [],
  );
  for (const file of files) effects.read(file, cwd);
  for (const path of paths.length === 0 && recursive ? ["."] : paths) {
    readTree(effects, path, cwd, {
      patterns,
      names: options.values("--include -g --glob --iglob"),
      // Which of `--include` and `--exclude` wins depends on their order.
      except: options.has("--include") ? [] : excluded,
      follows: options.has(ripgrep ? "-L --follow" : "-R --dereference-recursive"),
      skipsHidden: ripgrep && !options.has("-u -. -t --hidden --unrestricted --type"),
      skipsIgnored: ripgrep && !options.has("-u --unrestricted --no-ignore --no-ignore-vcs"),
    });
  }
};

/** Addresses with `p`, `d`, `q` or a substitution: what is left of sed without the commands that open files or run code. */
function isPlainSed(script: string): boolean {
  const address = String.raw`(?:\d+|\$|/(?:[^/\\\n]|\\.)*/)`;
  const piece = String.raw`(?:(?!\1)[^\\\n]|\\.)*`;
  const command = new RegExp(
    String.raw`[\s;{}]*(?:${address}(?:,\+?${address})?)?\s*!?(?:[pdq={]|[aic][^\n]*$|s([/|#,@:])${piece}\1${piece}\1[gIi\dp]*(?=[\s;}]|$))[\s;}]*`,
    "y",
  );
  if (script.length > MAX_PROGRAM || !isKnown(script)) return false;
  while (command.lastIndex < script.length) if (!command.test(script)) return false;
  return true;
}

const sed: Program = (call) => {
  // BSD's `-i ''` takes a word that GNU's does not.
  const args = call.args.filter((arg) => arg !== "").map((arg) => (/^-i\./.test(arg) ? "-i" : arg));
  const options = new Options(args, "-e -f --expression --file");
  const given = options.values("-e --expression");
  const scripts = given.length > 0 ? given : options.operands.slice(0, 1);
  if (options.unsure || options.has("-f --file") || !scripts.every(isPlainSed)) opaque(call);
  for (const path of options.operands.slice(given.length > 0 ? 0 : 1)) {
    call.effects.read(path, call.cwd);
    if (options.has("-i -I --in-place")) call.effects.write(path, call.cwd);
  }
};

/** awk and jq take a program first. It is understood as long as it has no way to reach beyond its input. */
const filter =
  (valued: string, reaches: RegExp): Program =>
  (call) => {
    const options = new Options(call.args, valued);
    const [program = "", ...paths] = options.operands;
    const loads = options.has("-f -i -E -l --file --from-file --include --inplace --load --source --exec");
    if (options.unsure || loads || !isKnown(program) || program.length > MAX_PROGRAM || reaches.test(program))
      opaque(call);
    call.effects.secret ||= READS_ENVIRONMENT.test(program);
    for (const path of paths) call.effects.read(path, call.cwd);
  };

export const FILTERS: Programs = {
  "grep egrep fgrep rg": grep,
  "awk gawk": filter("-F -v -f", /system|getline|ARGV|@|\|(?!\|)(?<!\|\|)|print[^;}]*>/),
  jq: filter("-f --indent", /\b(import|include)\b/),
  sed,
};
