/** Works out what one command sees: it joins the labels of the files that are shown, and hides or replaces the rest. */
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { credentialsUnder, isCredentialFile } from "../../packs/credentials.ts";
import { importedInstructions, namedHooksFolder } from "../../packs/loaded-files.ts";
import { isFolder, isInside, realPath, smallText } from "../../packs/paths.ts";
import { nameFilter } from "../../packs/shell/glob.ts";
import { isTrusted, packOf } from "../hooks/calls.ts";
import { copiesOfSecrets, keepSecret } from "../hooks/conversations.ts";
import type { RunRequest } from "./channel.ts";
import type { Confinement } from "./confinement.ts";
import { alwaysHidden, home, ownFiles, rootsOf, settingOf, toolchains, withoutTokens } from "./rights.ts";
import { type Baseline, type Earned, joinRunning } from "./running.ts";
import type { Rights } from "./sandbox.ts";
import { placeholderFor } from "./secrets.ts";
import { identityOf, type Survey, survey, untilChanged } from "./survey.ts";
import { openCache } from "./temporary.ts";
import { gitFolderOf, isAmong } from "./worktrees.ts";

export type View = Exclude<Awaited<ReturnType<typeof viewFor>>, string>;

/** What the hook understood may reach the files that it names outside the project. Their labels have joined there. */
function outsideRights(earned: Earned | undefined, roots: readonly string[]) {
  const isOutside = (path: string) =>
    !isAmong(path, roots) && !isInside(home(), path) && !/^\/(tmp(\/[^/]+)?$|proc|dev|sys)/.test(path);
  const [reads, writes] = earned?.understood ? [earned.reads, earned.writes] : [[], []];
  return { reads: reads.filter(isOutside).filter(existsSync), writes: writes.filter(isOutside).filter(existsSync) };
}

const CHECKS_OUT = /\bgit\b.* (checkout|switch|merge|rebase|pull|stash|reset|restore|cherry-pick|revert)\b/;

const verdicts = untilChanged<boolean>();

/** `more` are the files and folders that the survey has not entered. */
function secretsIn({ files, suspects }: Survey, more: readonly string[], patterns: readonly string[]): string[] {
  const named = patterns.map(nameFilter);
  const found = more.flatMap((path) => {
    const under = isFolder(path) ? credentialsUnder(path) : [path].filter(isCredentialFile);
    if (under) return under;
    throw new MayflowError("limit", `${path} has too many files to look for secrets in. Name a smaller folder.`);
  });
  return [
    ...found,
    ...suspects.filter((file) => verdicts(file, () => isCredentialFile(file))),
    ...named.flatMap((passes) => files.filter((file) => passes(basename(file)))),
  ];
}

/** Gives the words of a refusal if the policy lets no command read the project. `folder` is the command's own. */
export async function viewFor(
  confinement: Confinement,
  request: RunRequest,
  earned: Earned | undefined,
  folder: string,
  temporary: string,
) {
  const { conversation } = confinement;
  const { kernel } = conversation.port;
  const roots = rootsOf(conversation.project, request);
  const outside = outsideRights(earned, roots);
  await joinRunning(conversation);
  const facts = await confinement.admit("files", { reads: roots, command: request.command }, { cwd: request.cwd });
  if (typeof facts === "string") return facts;

  // Claude Code obeys a new settings file at once, so its folder must be there to be protected.
  for (const root of roots)
    if (basename(root) !== ".git" && request.host) mkdirSync(join(root, ".claude"), { recursive: true });
  const trusted = isTrusted(await confinement.label());
  // A checkout is believed while the conversation is trusted, if nothing else runs with it.
  const isCheckout =
    trusted &&
    earned?.understood === true &&
    earned.hosts.length === 0 &&
    !facts.installs &&
    CHECKS_OUT.test(request.command);
  // What git touches by the way, such as a branch's upstream, has not been judged, so nothing else may run beside it.
  const permitted = (earned?.understood ? earned.instructions : earned?.chosenInstructions) ?? [];
  const history = gitFolderOf(conversation.project) ?? join(conversation.project, ".git");
  const loaded = roots
    .flatMap((root) => [namedHooksFolder(root, history) ?? [], trusted ? [] : importedInstructions(root)])
    .flat();
  const area = { roots, opened: permitted, isCheckout, loaded: loaded.filter((path) => isAmong(path, roots)) };
  const before = survey(area, "before");
  const cache = await openCache(confinement);

  const unentered = [...[...before.guarded.keys()].filter((path) => !path.includes("/.git/")), ...outside.reads];
  const copies = (await copiesOfSecrets(conversation).get()) ?? [];
  const found = [...secretsIn(before, unentered, settingOf(kernel, "secrets")), ...copies];
  const shown = [...roots, ...outside.reads, cache];
  const secrets = [...new Set(found.map((path) => realPath(path, "/")))].filter(
    (path) => existsSync(path) && isAmong(path, shown),
  );
  if (!trusted) await keepSecret(conversation, secrets);
  const hasSeen = await confinement.hasSeenSecrets();
  const needsSecrets = !facts.understood || secrets.some((path) => earned?.writes.includes(path));
  const holds = !hasSeen && trusted && needsSecrets && !facts.installs ? secrets : [];
  confinement.values.learn(secrets, holds.length > 0);
  if (hasSeen) confinement.values.stopMasking();
  const withheld = hasSeen || holds.length > 0 ? [] : secrets;

  const gitConfig = join(history, "config");
  const isTouchedOnly = permitted.includes(gitConfig) && !earned?.chosenInstructions.includes(gitConfig);
  const configs = new Set([gitConfig, ...before.guarded.keys()].filter((path) => /\/\.git\/(.*\/)?config$/.test(path)));
  const texts = [
    ...withheld.map((path) => [path, placeholderFor(path)]),
    ...[...configs].map((path) => [path, withoutTokens(path)]),
  ];
  const standIns = texts.flatMap(([realPath = "", text], i) => {
    if (text === undefined) return [];
    const fakePath = join(folder, `stand-in-${i}`);
    writeFileSync(fakePath, text, { encoding: "latin1", mode: statSync(realPath).mode });
    return { realPath, fakePath };
  });
  const unreplaced = withheld.filter((path) => !standIns.some(({ realPath }) => realPath === path));
  const hidden = [...alwaysHidden(request.options.state), ...unreplaced];
  const readable = [...toolchains(kernel, request), ...outside.reads, folder];
  const readOnly = [...before.guarded.keys(), ...ownFiles(kernel)];
  const hasSockets = packOf(kernel)?.config["unix-sockets"] === true;
  const writable = [...roots, ...outside.writes];
  const mounts = [...readOnly.filter((path) => isAmong(path, writable)), ...standIns.map(({ realPath }) => realPath)];
  return {
    rights: { readable, writable, readOnly, hidden, standIns, hasSockets } satisfies Rights,
    before,
    baseline: {
      ...area,
      at: before.at,
      options: request.options,
      guarded: [...before.guarded],
      secrets: secrets.map((path) => [identityOf(path), path]),
      history,
      oldConfig: isTouchedOnly ? smallText(gitConfig) : undefined,
      isUnderstood: earned?.understood === true,
      temporary,
      cache,
    } satisfies Baseline,
    wasTrusted: trusted,
    installs: facts.installs,
    /** The calls for the broker that its own words show. */
    brokered: facts.brokered,
    /** The secrets that it can read, although the conversation has not seen them. */
    holds,
    /** Each with its identity. A file that is replaced from outside the sandbox loses the mount that covers it. */
    mounts: new Map(mounts.map((path) => [path, identityOf(path)])),
  };
}
