/** Collects what one call of a coding agent would do. These are facts: `packs/coding.yaml` says what follows from them. */
import { existsSync } from "node:fs";
import { basename, isAbsolute, relative, resolve } from "node:path";
import { isCredentialFile, isKeptOutOfGit } from "../credentials.ts";
import { classifyPath, isFolder, isInside, realPath } from "../paths.ts";
import { isGuardName, isSecretName } from "../well-known.ts";
import { unpushedWork } from "./pushes.ts";
import { isKnown, SOME } from "./unknown.ts";
import type { Workspace } from "./workspace.ts";

/** The labels, by their names in the pack's settings, that a call may bring into the conversation. */
export type Kind = "secret" | "private" | "unsure" | "stranger" | "unvetted";

const MAX_PATH = 4096;
const NO_FILE = /^\/dev\/(null|zero|stdin|stdout|stderr|tty|u?random|fd\/63)$|^$/;
const PERSONS_COMMAND =
  /\bmayflow(@\S{0,40})?[\s"',[]+(approv|reset|init|console|keys|login|hook|exec|gateway|serve|audit)|(uninstall|remove) mayflow\b/;
const LOOPBACK = new Set(["localhost", "127.0.0.1", "[::1]", "0.0.0.0"]);
export const isLoopback = (host: string): boolean => LOOPBACK.has(host);

/** Whether an address is plainly this machine's. Once the host has ended, no later part can change it, known or not. */
const isLocal = (url: string): boolean =>
  isLoopback(/^https?:\/\/([\w.]+|\[::1\])(:\d{1,5})?(\/|$)/.exec(url)?.[1] ?? "");

export class Effects {
  readonly workspace: Workspace;
  /** Real paths of files and folders. */
  readonly reads = new Set<string>();
  readonly writes = new Set<string>();
  readonly removed = new Set<string>();
  /** Temporary files that it reads. They are private, unless an earlier call made them. */
  readonly temporary = new Set<string>();
  /** Written files that are loaded as instructions, and those outside the project and the temporary folders. */
  readonly instructions = new Set<string>();
  readonly outside = new Set<string>();
  /** Instruction files that it changes only in a way that is known to be harmless. */
  readonly touches = new Set<string>();
  /** What it reads on this machine, and what other machines answer, each with the words for a question. */
  readonly takes = new Map<Kind, string>();
  readonly receives = new Map<Kind, string>();
  /** Web addresses that are only asked for something, each with its host. */
  readonly pages: { url: string; host: string }[] = [];
  /** Who else gets its words, or what it reads. */
  readonly places = new Set<"web" | "project's remote" | "package registry">();
  /** What it chooses to deal with: an address that is sent a body, a remote, a package. */
  readonly targets = new Set<string>();
  /** The unpushed work of a repository: what the call adds to, and what it pushes. */
  readonly commits = new Set<string>();
  readonly pushes = new Set<string>();
  /** The commands that publish, or destroy what cannot be had back. */
  readonly irreversible = new Set<string>();
  /** The programs that no table accounts for. Any of them may do anything. */
  readonly unknown = new Set<string>();
  /** The commands that a sandbox hands to mayflow, and the programs among them that then run with no check. */
  readonly brokered: string[][] = [];
  readonly unconfined = new Set<string>();
  /** It changes the guard, reads its store, or runs a command that is a person's to run. */
  guard = false;
  /** It runs the project's code. */
  runs = false;
  installs = false;
  downloads = false;
  /** It brings in code other than by a write that we see, as a checkout does. */
  bringsCode = false;

  constructor(workspace: Workspace) {
    this.workspace = workspace;
  }

  /** For a part of the shell's own language that the walk cannot follow. */
  cannotFollow(): void {
    this.unknown.add("shell code");
  }

  take(kind: Kind, path: string): void {
    const { project } = this.workspace;
    if (!this.takes.has(kind)) this.takes.set(kind, isInside(path, project) ? relative(project, path) || "." : path);
  }

  /** A sandbox has no secrets in its environment. */
  readEnvironment(): void {
    if (!this.workspace.confined) this.take("secret", "the environment");
  }

  /** Whether a word names a file that can be told. One that cannot makes the call unknown. */
  #isFile(path: string, cwd: string): boolean {
    if (NO_FILE.test(path) || path === SOME) return false;
    if (/^\/dev\/(tcp|udp)\//.test(path)) this.sendTo(`socket:${path}`);
    else if (path.length <= MAX_PATH && isKnown(path) && (isKnown(cwd) || isAbsolute(path))) return true;
    this.cannotFollow();
    return false;
  }

  isSecret(path: string): boolean {
    return this.workspace.isListedSecret(path) || isCredentialFile(path);
  }

  /** Notes whose a real path is, by where it lies. */
  locate(path: string): void {
    const { workspace } = this;
    if (workspace.isDependency(path) || workspace.isLog(path)) this.take("unvetted", path);
    if (workspace.isDependency(path) || workspace.holds(path) || workspace.isConversations(path)) return;
    if (!workspace.isTemporary(path)) this.take("private", path);
    else if (![...this.writes].some((made) => isInside(path, made))) this.temporary.add(path);
  }

  /** Gives the real path, if it is known. `shows` says whether any of one of the project's files would be printed. */
  read(path: string, cwd: string, shows: (file: string) => boolean = () => true): string | undefined {
    if (!this.#isFile(path, cwd)) {
      if (isSecretName(`/${path}`)) this.take("secret", basename(path));
      return undefined;
    }
    const real = realPath(path, cwd);
    this.reads.add(real);
    this.guard ||= this.workspace.inState(real);
    if (this.workspace.holds(real) && !shows(real)) return real;
    this.locate(real);
    if (this.isSecret(real) || isSecretName(resolve(cwd, path))) this.take("secret", real);
    else if (!this.takes.has("unsure") && !this.workspace.isDependency(real) && isKeptOutOfGit(real))
      this.take("unsure", real);
    return real;
  }

  /** Changes a file without storing data there. */
  alter(path: string, cwd: string): string | undefined {
    const { workspace } = this;
    // The first opens again what the command was given to read. A later pattern would give the second as an option.
    if (path === "/dev/stdin" || /(^|\/)-[^/]+$/.test(path)) this.cannotFollow();
    if (!this.#isFile(path, cwd)) {
      this.guard ||= isGuardName(`/${path}`);
      return undefined;
    }
    const { path: real, guard, instructions } = classifyPath(path, cwd, workspace.own);
    this.guard ||= guard && !workspace.isSpare(real);
    const hooks = workspace.hooksFolder();
    const isLoaded = workspace.imported().includes(real) || (hooks !== undefined && isInside(real, hooks));
    if (guard || instructions || isLoaded) this.instructions.add(real);
    else if (!workspace.holds(real) && !workspace.isTemporary(real)) this.outside.add(real);
    return real;
  }

  write(path: string, cwd: string): string | undefined {
    const real = this.alter(path, cwd);
    if (real === undefined) return undefined;
    // A write must not make somebody's own temporary file pass for the agent's.
    if (this.workspace.isTemporary(real) && existsSync(real)) this.locate(real);
    this.writes.add(real);
    return real;
  }

  /** Removing or locking a file takes all below it along. */
  remove(path: string, cwd: string): void {
    const real = this.alter(path, cwd);
    if (real === undefined) return;
    this.removed.add(real);
    const { own, project, home } = this.workspace;
    this.guard ||= [...own, project, home].some((each) => isInside(each, real));
  }

  push(cwd: string): void {
    for (const name of unpushedWork(cwd)) this.pushes.add(name);
  }

  sendTo(target: string): void {
    this.places.add("web");
    this.targets.add(target);
    this.receives.set("stranger", `the answer of ${URL.parse(target)?.host || target}`);
  }

  /** Asks for a page, or sends it a body. An address that two parsers might read differently is not given a host. */
  fetch(url: string, uploads = false): void {
    const parsed = isLocal(url) || (isKnown(url) && !/[\\\s{}]/.test(url)) ? URL.parse(url) : null;
    const plain = parsed && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password;
    const host = plain && (isLoopback(parsed.hostname) ? "localhost" : parsed.host);
    // A server on this machine still answers as the project, but may be told to do anything.
    if (!host || (uploads && host !== "localhost")) this.sendTo(url);
    else this.pages.push({ url, host });
    if (uploads) this.targets.add(url);
  }

  /** For words whose meaning we do not know: a file that they name may be read or written, and an address fetched. */
  mention(text: string, cwd: string): void {
    const { workspace } = this;
    this.guard ||= PERSONS_COMMAND.test(text);
    for (const url of new Set(text.match(/https?:\/\/[^\s'"`)]+/g))) this.fetch(url);
    // Unicode's classes take longer to build than most commands take to judge.
    const letters = /[^ -~\s]/.test(text) ? /[\p{L}\p{N}_.~/-]+/gu : /[\w.~/-]+/g;
    for (const word of new Set(text.match(letters))) {
      if (word.length > 1024 || !/[./_]/.test(word) || !/\w/.test(word) || NO_FILE.test(word)) continue;
      const { path, guard, instructions } = classifyPath(word, isKnown(cwd) ? cwd : workspace.project, workspace.own);
      this.guard ||= guard;
      if (instructions) this.instructions.add(path);
      // `event.key` is no file, though it is named like one, and `/api/users` is none either.
      const isFile = existsSync(path) ? !isFolder(path) : word.startsWith(".env") || this.writes.has(path);
      const atHome = isInside(path, workspace.home) && !workspace.holds(path);
      const isNamed = isFile || atHome || (isSecretName(path) && existsSync(path));
      if (isNamed && !isInside(workspace.project, path) && !/^\/usr\/s?bin\//.test(path)) this.read(path, "/");
    }
  }
}
