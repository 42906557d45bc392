/** What `init` asks. An option answers its question; with `--yes`, each of the others gets its safe answer. */
import { spawnSync } from "node:child_process";
import { userInfo } from "node:os";
import * as prompts from "@clack/prompts";
import { MayflowError } from "../core/errors.ts";
import { visibleLine } from "../evidence/visible.ts";
import { realPath } from "../packs/paths.ts";
import { LOCAL_PACKS } from "./choose-pack.ts";
import { type Answers, claimsToRead, draftable } from "./draft.ts";
import type { Candidate } from "./try-servers.ts";

export class Questions {
  readonly #interactive: boolean;

  constructor(interactive: boolean) {
    this.#interactive = interactive;
  }

  async #ask<T>(fallback: T, prompt: () => Promise<NoInfer<T> | symbol>): Promise<T> {
    const answer = this.#interactive ? await prompt() : fallback;
    if (typeof answer === "symbol") throw new MayflowError("cancelled", "Cancelled. Nothing was changed.");
    return answer;
  }

  confirm(message: string, initialValue: boolean, fallback = initialValue): Promise<boolean> {
    return this.#ask(fallback, () => prompts.confirm({ message, initialValue }));
  }

  async text(message: string, initialValue = "", validate?: prompts.TextOptions["validate"]): Promise<string> {
    return ((await this.#ask(initialValue, () => prompts.text({ message, initialValue, validate }))) ?? "").trim();
  }

  async list(message: string): Promise<string[]> {
    return (await this.text(`${message} (commas between; empty for none)`)).split(/\s*,\s*/).filter(Boolean);
  }

  async choose<T>(
    message: string,
    items: readonly T[],
    label: (item: T) => string,
    all: boolean,
    isLikely = (_: T) => all,
  ): Promise<T[]> {
    const options = items.map((item, value) => ({ value, label: visibleLine(label(item)) }));
    // What is only likely is ticked for a person to confirm, and never chosen without them.
    const initialValues = items.flatMap((item, i) => (isLikely(item) ? [i] : []));
    if (items.length === 0) return [];
    const chosen = await this.#ask(all ? initialValues : [], () =>
      prompts.multiselect({ message, options, initialValues, required: false }),
    );
    return items.filter((_, i) => chosen.includes(i));
  }
}

function ownName(): string {
  const address = spawnSync("git", ["config", "--global", "user.email"], { encoding: "utf8" }).stdout?.trim();
  return address?.includes("@") ? address : `user:${userInfo().username}`;
}

const notAName = (text = ""): string | undefined =>
  /^(\S+@\S+|[a-z]+:\S+)$/.test(text.trim()) ? undefined : "Write an address, or user:LOGIN.";

export const askPrincipal = (ask: Questions): Promise<string> =>
  ask.text("Your address. You will be the one who approves.", ownName(), notAName);

/** `servers` are those that the policy does not have yet. */
export async function askAbout(servers: readonly Candidate[], given: Partial<Answers>, ask: Questions) {
  const uses = (pack: string) => servers.some((server) => server.pack === pack);
  const principal = given.principal ?? (await askPrincipal(ask));
  const githubLogin = given.githubLogin ?? (uses("github") ? await ask.text("Your GitHub login") : undefined);
  const mailAddress =
    given.mailAddress ?? (uses("gmail") ? await ask.text("Your Gmail address", principal, notAName) : undefined);

  const names = async (message: string, among: readonly Candidate[], label = ({ name }: Candidate) => name) =>
    (await ask.choose(message, among, label, false)).map(({ name }) => name);
  const outside = servers.filter(({ pack = "" }) => !LOCAL_PACKS.includes(pack));
  const mayHold = "Which servers may hold your private data? Any other asks each time, once some has been read.";
  const cleared = given.cleared ?? (await names(mayHold, outside));
  const readers = (server: Candidate) => draftable(server).flatMap((tool) => (claimsToRead(tool) ? tool.name : []));
  const hinting = servers.filter((server) => readers(server).length > 0);
  const whose = "These tools say that they only read, and send nothing to outsiders. Whose word do you take?";
  const trustHints =
    given.trustHints ?? (await names(whose, hinting, (server) => `${server.name}: ${readers(server).join(", ")}`));

  const [slack, github] = [uses("slack"), uses("github")];
  const team = slack || github || uses("gmail");
  const folders =
    given.sharedFolders ?? (team && uses("filesystem") ? await ask.list("Folders that your colleagues may read") : []);
  return {
    principal,
    githubLogin,
    mailAddress,
    cleared,
    trustHints,
    sharedFolders: folders.map((folder) => realPath(folder, process.cwd())),
    colleagues:
      given.colleagues ?? (uses("gmail") ? await ask.list("Your colleagues' addresses, such as *@corp.example") : []),
    sharedOrgs:
      given.sharedOrgs ??
      (github ? await ask.list("GitHub organisations whose private repositories are for colleagues") : []),
    sharedWorkspace:
      given.sharedWorkspace ??
      (slack && (await ask.confirm("Is everybody in the Slack workspace a colleague?", false))),
  } satisfies Answers;
}
