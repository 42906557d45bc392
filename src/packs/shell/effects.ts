/** Collects what one call of a coding agent would do. These are facts: `packs/coding.yaml` says what follows from them. */

import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, isAbsolute, resolve } from "node:path";
import { configFolder } from "../../data/config-folder.ts";
import { classifyPath, entriesUnder, isInside, realPath } from "../paths.ts";
import { isGuardName, isSecretName } from "../well-known.ts";
import { nameFilter } from "./glob.ts";
import { connects } from "./inline-code.ts";
import { isKnown } from "./unknown.ts";

export interface Setting {
  /** The real path of the folder in which the person started the agent. */
  readonly project: string;
  readonly state?: string | undefined;
  /** The real paths of the policy, the store and mayflow's own code. */
  readonly own: readonly string[];
  /** Patterns for the names of secret files, besides the well-known ones. */
  readonly secrets: readonly string[];
}

const MAX_PATH = 4096;

const NO_FILE = /^\/dev\/(null|zero|stdin|stdout|stderr|tty|u?random|fd\/\d+)$|^-?$/;
const PERSONS_COMMAND =
  /\bmayflow(@[\w.^~-]{0,40})?[\s"',[]+(approvals|reset|init|console|keys|login|(hook|gateway|serve)\b|audit[\s"',]+(prune|tighten|move))/;
/** Whether code or a script runs one of mayflow's commands that are a person's to run. */
export const runsMayflow = (text: string): boolean => text.includes("mayflow") && PERSONS_COMMAND.test(text);
/** Files that no build runs. */
export const PROSE = /\.(md|rst|adoc|png|jpe?g|gif|log)$/i;
export const HIDDEN_ADDRESS = "address:unknown";
const LOOPBACK = new Set(["localhost", "127.0.0.1", "[::1]", "0.0.0.0"]);
export const isLoopback = (host: string): boolean => LOOPBACK.has(host);

/** Whether an address is plainly this machine's. Once the host has ended, no later part can change it, known or not. */
export const isLocal = (url: string): boolean =>
  isLoopback(/^https?:\/\/([\w.]+|\[::1\])(:\d{1,5})?(\/|$)/.exec(url)?.[1] ?? "");

export class Effects {
  readonly setting: Setting;
  readonly #secrets: readonly ((name: string) => boolean)[];
  /** What has been looked up for this one call. */
  readonly #guardedUnder = new Map<string, string[] | undefined>();
  #vital: readonly string[] | undefined;
  #scratch: readonly string[] | undefined;
  /** The whole of a shell command, which holds the text of any script that it both writes and runs. */
  source = "";
  /** Real paths of files and folders. */
  readonly reads = new Set<string>();
  readonly writes = new Set<string>();
  /** Written files that are loaded as instructions, and those outside the project and the temporary folders. */
  readonly instructions = new Set<string>();
  readonly outside = new Set<string>();
  /** Web addresses that are only asked for something, each with its host. */
  readonly pages: { url: string; host: string }[] = [];
  /** Whatever else the call chooses to deal with: an address that is sent a body, a remote, a package. */
  readonly targets = new Set<string>();
  /** The unpushed work of a repository: what the call adds to, and what it pushes. */
  readonly commits = new Set<string>();
  readonly pushes = new Set<string>();
  /** It reads a well-known secret. */
  secret = false;
  /** It changes the guard, reads its store, or runs a command that is a person's to run. */
  guard = false;
  /** Its words, or what it reads, go out other than by asking for one of `pages`. */
  sends = false;
  /** It pushes to, or writes on, the project's own remote. */
  shares = false;
  /** It publishes, or destroys what cannot be had back. */
  irreversible = false;
  /** Its output holds text that a stranger could have written. */
  strangers = false;
  /** It brings in code other than by a write that we see: by a checkout, or in a build tool's arguments. */
  bringsCode = false;
  /** It runs the project's code. */
  runs = false;
  /** It runs code that the same call downloads. */
  installer = false;
  /** Part of it was not understood, so it may do anything. */
  opaque = false;

  constructor(setting: Setting) {
    this.setting = setting;
    this.#secrets = setting.secrets.map(nameFilter);
  }

  /** Whether a word names a file that can be told. One that cannot makes the call opaque. */
  #isFile(path: string, cwd: string): boolean {
    if (path.length > MAX_PATH || NO_FILE.test(path)) {
      this.opaque ||= path.length > MAX_PATH;
      return false;
    }
    if (path.startsWith("/dev/tcp/") || path.startsWith("/dev/udp/")) this.sendTo(`socket:${path}`);
    else if (isKnown(path) && (isKnown(cwd) || isAbsolute(path))) return true;
    this.opaque = true;
    return false;
  }

  isSecret(path: string): boolean {
    return isSecretName(path) || this.#secrets.some((passes) => passes(basename(path)));
  }

  inState(path: string): boolean {
    const { state } = this.setting;
    const closed = state === undefined ? [] : [state, configFolder(state)];
    return /[\\/]\.mayflow(-config)?([\\/]|$)/i.test(path) || closed.some((folder) => isInside(path, folder));
  }

  /** The secrets and the store's files below a real path; nothing if there is too much to look at. */
  guardedUnder(root: string): string[] | undefined {
    if (!this.#guardedUnder.has(root)) {
      const isGuarded = (path: string) => this.isSecret(path) || this.inState(path);
      this.#guardedUnder.set(root, entriesUnder(root, isGuarded));
    }
    return this.#guardedUnder.get(root);
  }

  /** Gives the real path, if it is known. */
  read(path: string, cwd: string): string | undefined {
    if (!this.#isFile(path, cwd)) {
      this.secret ||= this.isSecret(`/${path}`);
      return undefined;
    }
    const real = realPath(path, cwd);
    this.reads.add(real);
    this.secret ||= this.isSecret(real) || (path !== real && this.isSecret(resolve(cwd, path)));
    this.guard ||= this.inState(real);
    return real;
  }

  write(path: string, cwd: string): string | undefined {
    if (!this.#isFile(path, cwd)) {
      this.guard ||= isGuardName(`/${path}`);
      return undefined;
    }
    const facts = classifyPath(path, cwd, this.setting.own);
    this.writes.add(facts.path);
    this.guard ||= facts.guard;
    if (facts.instructions) this.instructions.add(facts.path);
    else if (!isInside(facts.path, this.setting.project) && !this.isScratch(facts.path)) this.outside.add(facts.path);
    return facts.path;
  }

  /** Changes a file without storing data there. */
  alter(path: string, cwd: string): string | undefined {
    const before = this.writes.size;
    const real = this.write(path, cwd);
    if (real !== undefined && this.writes.size > before) this.writes.delete(real);
    return real;
  }

  /** Removing or locking a file takes all below it along. */
  remove(path: string, cwd: string): void {
    const real = this.alter(path, cwd);
    if (real === undefined) return;
    this.#vital ??= [...this.setting.own, this.setting.project, realPath("~", "/")];
    this.guard ||= this.#vital.some((each) => isInside(each, real));
  }

  isScratch(path: string): boolean {
    this.#scratch ??= [tmpdir(), "/tmp", "~/.claude/plans"].map((folder) => realPath(folder, "/"));
    return this.#scratch.some((folder) => isInside(path, folder));
  }

  sendTo(target: string): void {
    this.sends = true;
    this.strangers = true;
    this.targets.add(target);
  }

  /** Asks for a page. An address that two parsers might read differently is not given a host. */
  fetch(url: string): void {
    const parsed = isLocal(url) || (isKnown(url) && !/[\\\s{}]/.test(url)) ? URL.parse(url) : null;
    if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) this.sendTo(url);
    else this.pages.push({ url, host: isLoopback(parsed.hostname) ? "localhost" : parsed.host });
  }

  /** Sends a body. A server on this machine still answers as the project, but may be told to do anything. */
  upload(url: string): void {
    const asked = this.pages.length;
    this.fetch(url);
    if (this.pages[asked]?.host === "localhost") this.targets.add(url);
    else {
      this.pages.length = asked;
      this.sendTo(url);
    }
  }

  /** Code that we cannot follow and that opens a connection reaches the addresses in it, or else one that it hides. */
  connect(code: string): void {
    if (!connects(code)) return;
    const urls = new Set(code.match(/(https?:\/\/|(?<= )(localhost|127\.0\.0\.1):)[^\s'"`)]+/g));
    for (const url of urls) this.fetch(url.startsWith("http") ? url : `http://${url}`);
    if (urls.size === 0) this.sendTo(HIDDEN_ADDRESS);
  }

  /** For code and arguments whose meaning we do not know: a file that they name may be read or written. */
  mention(text: string, cwd: string): void {
    this.guard ||= runsMayflow(text);
    // Unicode's classes take longer to build than most commands take to judge.
    const letters = /[^ -~\s]/.test(text) ? /[\p{L}\p{N}_.~/-]+/gu : /[\w.~/-]+/g;
    for (const word of new Set(text.match(letters))) {
      if (word.length > 1024 || !/[./_]/.test(word) || !/\w/.test(word) || NO_FILE.test(word)) continue;
      const facts = classifyPath(word, isKnown(cwd) ? cwd : this.setting.project, this.setting.own);
      this.guard ||= facts.guard;
      if (facts.instructions) this.instructions.add(facts.path);
      const exists = existsSync(facts.path);
      // `event.key` is no file, though it is named like one.
      if (exists || /^(~|\.?\.?\/|\.env\b|\.(ssh|aws)\b)/.test(word))
        this.secret ||= facts.secret || this.isSecret(facts.path);
      if (exists && !isInside(this.setting.project, facts.path)) this.reads.add(facts.path);
    }
  }
}
