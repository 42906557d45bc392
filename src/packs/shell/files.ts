/** The programs that read, search, copy and write local files. */
import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, relative } from "node:path";
import { entriesUnder, isFolder, isInside, realPath } from "../paths.ts";
import { isGuardName, isInstructionsName } from "../well-known.ts";
import { nameFilter } from "./glob.ts";
import { readTree } from "./search.ts";
import { isKnown, SOME, UNKNOWN } from "./unknown.ts";
import { follow, type Rule, type Table } from "./usage.ts";

const copy: Rule = ({ name, cwd, effects }, { operands }) => {
  const [sources, target = "."] = [operands.slice(0, -1), operands.at(-1)];
  if (sources.length === 0 || !isKnown(operands.join() + cwd)) return false;
  const into = sources.length > 1 || target.endsWith("/") || isFolder(realPath(target, cwd));
  const { own } = effects.workspace;
  for (const source of sources) {
    const root = realPath(source, cwd);
    // What the same command has written may by then be a link, or hold anything.
    const unseen =
      !existsSync(root) || [...effects.writes].some((made) => isInside(root, made) || isInside(made, root));
    readTree(effects, source, cwd);
    // A link is a second way to write its target.
    if (name !== "cp") effects.remove(source, cwd);
    const copied = effects.write(into ? `${target}/${basename(source)}` : target, cwd);
    const entries = entriesUnder(root);
    if (copied === undefined || !entries) return false;
    // A link's relative target starts from the link's own folder.
    if (name === "ln" && !isAbsolute(source) && dirname(copied) !== realPath(cwd, "/")) return false;
    effects.guard ||= unseen && own.some((file) => isInside(file, copied));
    // The folder stands for what lands in it, but for the files that matter by name.
    for (const path of entries.map((entry) => copied + entry.slice(root.length)))
      if (isGuardName(path) || isInstructionsName(path) || own.includes(path)) effects.write(path, cwd);
  }
  return {};
};

const FIND_TESTS = `-name= -iname= -path= -ipath= -regex= -iregex= -type= -maxdepth= -mindepth= -newer= -size= -perm= -user=
  -atime= -ctime= -mtime= -amin= -cmin= -mmin= -not -a -and -o -or -print -print0 -prune -empty -delete -ls text...`;

const find: Rule = (call) => {
  const { args, cwd, effects, exec } = call;
  const start = args.findIndex((arg) => /^[-(!]/.test(arg)) >>> 0;
  const action = args.indexOf("-exec") >>> 0;
  const [roots, tests, command] = [args.slice(0, start), args.slice(start, action), args.slice(action + 1)];
  const accounted = follow({ ...call, args: tests }, FIND_TESTS);
  const end = command.findIndex((word) => word === ";" || word === "+");
  if (!accounted || end !== command.length - 1 || !isKnown(args.join() + cwd)) return false;
  // Only a first test of names is sure to narrow the search, and only if every alternative is one.
  const alternatives = tests
    .join("\0")
    .replace(/^-type\0\w\0/, "")
    .split(/\0-or?\0/);
  const filters = alternatives.map((each) => nameFilter(/^-i?name\0([^\0]*)/.exec(each)?.[1] ?? "*"));
  const isFound = (path: string) => filters.some((passes) => passes(basename(path)));
  const files = () =>
    (roots.length > 0 ? roots : ["."]).flatMap((root) => {
      const real = realPath(root, cwd);
      const below = entriesUnder(real, isFound)?.map((path) => `${root}/${relative(real, path)}`);
      return [...[root].filter(isFound), ...(below ?? [UNKNOWN])];
    });
  if (tests.includes("-delete")) for (const file of files()) effects.remove(file, cwd);
  if (end > 0)
    exec(
      command
        .slice(0, end)
        .flatMap((word) => (word === "{}" ? [SOME, ...files(), SOME] : word.replaceAll("{}", UNKNOWN))),
    );
  if (end > 0 || tests.includes("-ls")) return {};
  // The folder is walked only if a later command uses the names.
  return { files };
};

const grep: Rule = ({ name, cwd, effects }, { operands, values, has }) => {
  const ripgrep = name === "rg";
  if (has("--files")) return;
  const given = values("-e --regexp");
  const paths = operands.slice(given.length > 0 ? 0 : 1);
  const searchesHere = (paths[0] ?? SOME) === SOME && (ripgrep || has("-r --recursive"));
  const folders = [...values("--exclude-dir"), ...(ripgrep && !has("-u --hidden") ? [".git"] : [])];
  for (const path of searchesHere ? [".", ...paths] : paths) {
    readTree(effects, path, cwd, {
      patterns: has("-v --invert-match") ? undefined : given.length > 0 ? given : operands.slice(0, 1),
      names: values("--include -g --glob"),
      // Which of `--include` and `--exclude` wins depends on their order.
      except: [...(has("--include") ? [] : values("--exclude")), ...folders.map((folder) => `${folder}/`)],
      skipsIgnored: ripgrep && !has("-u --no-ignore"),
    });
  }
};

const SEARCH = `[cFHhilnoPqsvwx] -e= -m= -A= -B= -C= --regexp= --max-count= --context= --color? --count --ignore-case
  --line-number --invert-match --only-matching --fixed-strings --files-with-matches --line-buffered --null text...`;

const MAX_SCRIPT = 10_000;
/** The two uses of sed that a table can account for: to print or drop some lines, and to replace plain text. */
const SED =
  /^(?:\s*(?:(?:\d+|\$|\/(?:[^/\\\n[]|\\.)*\/)(?:,\+?(?:\d+|\$|\/(?:[^/\\\n[]|\\.)*\/))?)?(?:[pdq]|s([/|#,@])(?:(?:(?!\1)[^\\\n[]|\\.|\[(?:(?!\1)[^\]\\\n[])+\])*\1){2}[gIi\dp]*)(?:;|$))+$/;

const sed: Rule = ({ args, cwd, effects }, { operands, values, has }) => {
  // BSD's `-i ''` takes a word that GNU's does not.
  const rest = operands.slice(args[args.indexOf("-i") + 1] === "" ? 1 : 0);
  const scripts = has("-e") ? values("-e") : rest.slice(0, 1);
  if (process.platform === "darwin" && args.includes("-i") && rest.length === operands.length) return false;
  if (!scripts.every((script) => script.length <= MAX_SCRIPT && isKnown(script) && SED.test(script))) return false;
  for (const path of rest.slice(has("-e") ? 0 : 1).filter((each) => each !== SOME)) {
    effects.read(path, cwd);
    // What follows `-i` ends the name of a copy.
    for (const suffix of values("-i")) for (const file of [path, path + suffix]) effects.write(file, cwd);
  }
  return values("-i").every((suffix) => /^[\w.~]*$/.test(suffix)) && {};
};

/** A filter of jq cannot compute a name, so these words are its only ways past its input. */
export const isClosedFilter = (filter: string): boolean =>
  isKnown(filter) && !/(?<![.\w])(env|ENV|import|include|modulemeta)\b/.test(filter);

/** Some of the lines are no worse than all of them, but part of a line is another word. */
const passesNames: Rule = ({ input }, { operands, has }) =>
  operands.length === 0 && !has("-c") && input.text === undefined ? input : {};

const pack: Rule = ({ cwd, effects }, { values, has }) => {
  for (const archive of values("-f")) if (archive !== "-") effects[has("-c") ? "write" : "read"](archive, cwd);
  // A name with a colon is on another machine.
  return has("-c -t") && !values("-f").some((archive) => archive.includes(":")) && {};
};

export const FILE_PROGRAMS: Table = {
  cat: ["[AbEensTtv] read...", ({ args, input }) => (args.length === 0 ? input : {})],
  "head, tail": ["[fFqv] -NUMBER -n= -c= --lines= read...", passesNames],
  "nl, tac, rev, comm, strings, md5sum, sha1sum, sha256sum, sha512sum, cksum": "[123] -ba read...",
  "md5, shasum": "[q] -a= read...",
  "od, hexdump, cmp": "[bcCsx] read...",
  "cut, paste, column, fold": "[st] -d= -f= -c= -w= read...",
  sort: "[bfhnrRuVz] -k= -t= -o=write read...",
  "uniq, xxd": "[cdipru] -l= -s= read write",
  base64: "[dD] -w= --decode read",
  diff: "[bBiNqruwy] -U= --brief --color? tree...",
  wc: "[clLmw] text...",
  du: "[achkmsx] -d= --max-depth= text...",
  file: "[bi] --mime-type text...",
  tree: "[adfh] -L= -I= -P= --dirsfirst text...",
  "grep, egrep, fgrep": [`[aEILrz] --recursive --include= --exclude= --exclude-dir= ${SEARCH}`, grep],
  rg: [`[NSUu] -g= -t= -T= --glob= --type= --hidden --no-ignore --no-heading --files ${SEARCH}`, grep],
  sed: ["[nEr] -e= -i? text...", sed],
  jq: [
    "[CcejMnRrSs] --raw-output --slurp text read...",
    (_, { operands: [filter = ""] }) => isClosedFilter(filter) && {},
  ],
  find: ["ANY", find],
  cp: ["[afnpRrv] text...", copy],
  "mv, ln": ["[fnsv] text...", copy],
  "rm, rmdir, unlink": "[fRrv] remove...",
  touch: "write...",
  tee: ["[a] write...", ({ input }) => input],
  // More rights for the owner neither lock a file nor open it to others.
  "chmod +x, chmod u+x, chmod u+w": [
    "text...",
    ({ cwd, effects }, { operands }) => operands.every((path) => effects.alter(path, cwd)) && {},
  ],
  chmod: "[R] text remove...",
  // An empty folder holds no data, but a new temporary one is the agent's own from then on.
  mkdir: [
    "[pv] text...",
    ({ cwd, effects }, { operands }) => {
      for (const path of operands.filter((each) => isKnown(each + cwd)).map((each) => realPath(each, cwd)))
        if (effects.workspace.isTemporary(path) && !existsSync(path)) effects.writes.add(path);
    },
  ],
  tar: ["[cjJtvz] -f= --exclude= tree...", pack],
  "tar cf, tar czf": ["ANY", ({ args, exec }) => exec(["tar", "-cf", ...args])],
  zip: "[9qr] write tree...",
};
