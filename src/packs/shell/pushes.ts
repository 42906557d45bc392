/** What a push carries, and what it leaves behind. Labels end only on the first. */
import { dirname, join } from "node:path";
import { entriesUnder, list, realPath, smallText } from "../paths.ts";
import { askGit, gitFiles, historyOf, pathsIn } from "./repository.ts";
import { isKnown } from "./unknown.ts";

/** Every branch, tag, stash and work tree, less what a remote has. */
const UNPUSHED = ["--all", "--not", "--remotes"];

/** No file has this name. It is where a confined command's commits have their label, apart from git's files. */
export const commitsIn = (history: string): string => join(history, "(commits)");

/** Any of git's files may quote a commit. */
export const withCommits = (path: string): string[] => [
  path,
  ...(/^.*?\/\.git(?=\/)/s.exec(path) ?? []).map(commitsIn),
];

/** A name for each span of time between two pushes of a repository, the latest last. A commit's label is kept there. */
function spansOf(folder: string) {
  const history = historyOf(realPath(folder, "/")) ?? join(folder, ".git");
  const logs = entriesUnder(join(history, "logs", "refs", "remotes")) ?? [];
  const pushes = logs.flatMap((log) => smallText(log)?.match(/\d+(?= \S+\tupdate by push$)/gm) ?? []).map(Number);
  return [...new Set([0, ...pushes])]
    .sort((a, b) => a - b)
    .map((from, i, all) => ({
      name: `${encodeURIComponent(dirname(history))} since ${from}`,
      holds: (time: number) => from <= time && time <= (all[i + 1] ?? time),
    }));
}

/** Where the label of a new commit is kept. It changes with each push, so that one commit does not weigh on all later ones. */
export const newCommitsOf = (folder: string): string => (isKnown(folder) && spansOf(folder).at(-1)?.name) || "unknown";

/** Where the labels of all that a push could send are kept. An earlier push may have left out a branch. */
export function unpushedWork(folder: string): string[] {
  const earlier = isKnown(folder) ? spansOf(folder).slice(0, -1) : [];
  const dates = earlier.length > 0 ? askGit(folder, ["log", "--format=%at %ct", ...UNPUSHED]) : "";
  const times = dates?.match(/\d+/g)?.map(Number) ?? [];
  const unsent = earlier.filter(({ holds }) => dates === undefined || times.some(holds));
  return [...unsent.map(({ name }) => name), newCommitsOf(folder)];
}

/**
 * The paths that no push has carried: what git ignores or has been told not to look at, submodules, git's own
 * files, and those of dropped commits. Nothing if there is a change or a commit besides, since that could come to lie in any file.
 */
export function leftAfterPush(root: string): string[] | undefined {
  const status = ["status", "--porcelain", "--untracked-files=normal", "--branch", "--ignore-submodules=all"];
  if (!/^## .*\n$/.test(askGit(root, status, root) ?? "")) return undefined;
  if (askGit(root, ["rev-list", "--count", ...UNPUSHED]) !== "0\n") return undefined;
  const ignored = gitFiles(root, ["--others", "--ignored", "--exclude-standard", "--directory"]);
  const index = askGit(root, ["ls-files", "-z", "-v", "--stage"])?.split("\0");
  const lost = askGit(root, ["fsck", "--unreachable", "--no-reflogs", "--connectivity-only"]);
  const commits = lost?.match(/(?<=commit )[\da-f]+$/gm) ?? [];
  const changed = ["show", "-m", "-z", "--name-only", "--no-renames", "--format=", ...commits];
  const dropped = commits.length > 0 ? pathsIn(askGit(root, changed), root) : [];
  if (!ignored || !index || lost === undefined || !dropped) return undefined;
  const unwatched = index.filter((entry) => entry !== "" && !/^H 1[02]0/.test(entry));
  const history = join(root, ".git");
  // A commit that failed leaves its message behind.
  const message = smallText(join(history, "COMMIT_EDITMSG"))?.replace(/^#.*/gm, "").trim() ?? "";
  const isAllSent = lost === "" && askGit(root, ["log", "-100", "--format=%B", "--remotes"])?.includes(message);
  return [
    ...ignored,
    ...dropped,
    ...unwatched.map((entry) => join(root, entry.slice(entry.indexOf("\t") + 1))),
    ...(isAllSent ? list(history).map(({ name }) => join(history, name)) : [history]),
  ];
}
