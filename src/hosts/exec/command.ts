/** One command line in its sandbox, from the rights that it starts with to the labels of what it leaves. */
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, type FSWatcher, mkdirSync, openSync, rmSync, watch } from "node:fs";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { foldersAbove, isFolder, unlessRefused } from "../../packs/paths.ts";
import { isGuardName, isInstructionsName, isSecretName } from "../../packs/well-known.ts";
import { trackChanges } from "./changes.ts";
import { type Ending, NOT_RUN, noteOf, type RecheckRequest, type RunRequest, send, sendOutput } from "./channel.ts";
import type { Confinement, Live } from "./confinement.ts";
import { environmentOf, type GitSettings } from "./environment.ts";
import type { Network } from "./network.ts";
import { openOutput } from "./output.ts";
import { programOutside, settingOf } from "./rights.ts";
import { type Baseline, type Earned, finishAbandoned, setRunning, takeEarned } from "./running.ts";
import { confined, endSandbox, infoIn } from "./sandbox.ts";
import { identityOf } from "./survey.ts";
import { carry, namedInTmp } from "./temporary.ts";
import { type View, viewFor } from "./view.ts";
import { isAmong } from "./worktrees.ts";

/**
 * The first process in the sandbox. It reports on descriptor 3, and stays while any other does: when it ends, the
 * system ends them all. A command could forge its reports, so they only decide when its output stops being shown.
 * A sandbox that is killed while it is still being built lives on, so it first waits for our word.
 */
const WRAPPER = `script=$MAYFLOW_SCRIPT shell=$MAYFLOW_SHELL; unset MAYFLOW_SCRIPT MAYFLOW_SHELL
echo ready >&3 && read -r _ <&3 || exit 137
"$shell" -c "$script"; status=$?
exec <&- >&- 2>&-
kill -0 -1 || exit $status
echo "status $status" >&3
while kill -0 -1; do sleep 0.5; done`;

const HINT =
  "This command is confined: it can write only to the project and /tmp, and not to instruction files or git's hooks and settings, unless its own words name the file. Use your tool for editing files.";

export interface Shared {
  readonly confinement: Confinement;
  readonly network: Network;
  /** The conversation's own folder. */
  readonly folder: string;
  readonly git: GitSettings;
}

export class Command implements Live {
  readonly id = randomUUID();
  readonly token = randomUUID();
  readonly request: RunRequest;
  readonly line: string;
  readonly holds: string[] = [];
  readonly agreed: Record<string, string> = {};
  readonly hosts = new Map<string, number>();
  readonly folder: string;
  scope = "";
  isStopped = false;
  isInForeground = true;
  /** What `follow` gave. */
  followed: Promise<void> | undefined;
  view: View | undefined;
  earned: Earned | undefined;
  /** Labels what it has changed so far. */
  account = async (_isRunning: boolean): Promise<void> => {};
  readonly #shared: Shared;
  #temporary = "";
  readonly #client: Socket;
  readonly #output: ReturnType<typeof openOutput>;
  #child: ChildProcess | undefined;
  #closed: Promise<unknown> | undefined;
  #hasBegun = false;

  constructor(shared: Shared, request: RunRequest, client: Socket) {
    this.#shared = shared;
    this.request = request;
    this.line = request.command;
    this.folder = join(shared.folder, "commands", this.id);
    mkdirSync(this.folder, { recursive: true });
    this.#client = client;
    this.#output = openOutput(client, dirname(this.folder), request.oneStream, shared.confinement.values);
  }

  tell(note: string): boolean {
    const mask = this.#shared.confinement.values.masker();
    const isHeard = this.#client.writable;
    if (isHeard) sendOutput(this.#client, 2, Buffer.concat([mask(noteOf(note)), mask()]));
    return isHeard;
  }

  get isInstalling(): boolean {
    return this.isInForeground && this.view?.installs === true;
  }

  get baseline(): Baseline {
    return (this.view as View).baseline;
  }

  get input(): NodeJS.WritableStream | undefined {
    return this.#child?.stdin ?? undefined;
  }

  stop(): void {
    this.isStopped = true;
    if (this.#hasBegun) this.#child?.kill("SIGKILL");
  }

  /** The files in the real `/tmp` that its words name. Only a host's other tools need them carried. */
  #named(): string[] {
    return this.request.host ? namedInTmp(this.line) : [];
  }

  #environment(view: View): NodeJS.ProcessEnv {
    const { confinement, network, git } = this.#shared;
    const { env, host, command } = this.request;
    const own = { folder: this.folder, token: this.token, ports: network.ports, git };
    const inside = environmentOf(env, confinement.conversation, view, own);
    const shims = 'export PATH="$MAYFLOW_SHIMS:$PATH"; unset MAYFLOW_SHIMS';
    const script = host
      ? `${host.before}; ${shims}; ${host.script} && echo "cwd $(pwd -P)" >&3`
      : `${shims}; ${command}`;
    return { ...inside, MAYFLOW_SCRIPT: script, MAYFLOW_SHELL: host?.shell ?? "bash" };
  }

  /** Starts nothing if the policy refuses it. */
  async start(): Promise<void> {
    const { confinement, network, folder } = this.#shared;
    const { request } = this;
    const { conversation } = confinement;
    await finishAbandoned(conversation);
    this.scope = (await conversation.port.turn()).scope;
    this.#temporary = join(folder, `tmp-${this.scope}`);
    mkdirSync(this.#temporary, { recursive: true });
    const refreshed = network.refresh();
    await confinement.recheck();
    const earned = request.host && (await takeEarned(conversation, this.line));
    this.earned = earned;
    const mayInstall = earned?.places.some((place) => place.startsWith("package registry"));
    const registries = mayInstall ? settingOf(conversation.port.kernel, "registries") : [];
    for (const host of [...(earned?.hosts ?? []), ...registries]) this.hosts.set(host, (earned as Earned).restrictions);
    const brought = this.#named().filter((path) => earned?.reads.includes(path) || !earned?.writes.includes(path));
    await carry("reads", brought, this.#temporary, (reads) => confinement.admit("files", { reads }));
    const view = await viewFor(confinement, request, earned, this.folder, this.#temporary);
    if (typeof view === "string") return void this.tell(view);
    this.view = view;
    this.holds.push(...view.holds);
    this.account = trackChanges(confinement, this, view.before.folders);
    confinement.live.add(this);
    await confinement.recheck();
    confinement.tell();

    const rights = { ...view.rights, writable: [...view.rights.writable, view.baseline.cache] };
    const isShown = isAmong(request.cwd, [...rights.readable, ...rights.writable]);
    if (!isShown) this.tell("The working folder is outside the project, so this command starts in the project's.");
    const words = await confined(WRAPPER, rights, this.#temporary, isShown ? request.cwd : conversation.project);
    // The command's own `PATH` may lead into the project, and these two start outside the sandbox.
    const [nsenter, bwrap] = ["nsenter", "bwrap"].map((name) =>
      programOutside(name, process.env, conversation.project),
    );
    if (!nsenter || !bwrap) throw new MayflowError("not_confined", "The sandbox needs nsenter, from util-linux.");
    await refreshed;
    if (this.isStopped) return;
    const info = openSync(infoIn(this.folder), "w");
    this.#child = spawn(nsenter, [...network.entry, bwrap, "--info-fd", "4", ...words.slice(1)], {
      env: this.#environment(view),
      stdio: ["pipe", ...this.#output.ends, "pipe", info],
    });
    closeSync(info);
    this.#child.stdin?.on("error", () => {});
    this.#closed = once(this.#child, "close").then(() => endSandbox(this.folder));
  }

  #endFor(file: string | undefined, cause: string): void {
    if (!file || this.isStopped || typeof this.#child?.exitCode === "number") return;
    this.stop();
    this.#shared.confinement.tell(
      `${JSON.stringify(file)} ${cause}, so a running command could no longer be kept from it, and was ended. Start it again.`,
    );
  }

  /** Ends it if it has lost a protection. */
  checkMounts(): void {
    this.#endFor([...(this.view?.mounts ?? [])].find(([path, id]) => identityOf(path) !== id)?.[0], "was replaced");
  }

  async loseTrust(): Promise<void> {
    if (this.view?.wasTrusted) this.#endFor(this.earned?.chosenInstructions[0], "was open before a stranger's text");
    if (this.isStopped && this.#hasBegun) await this.#closed;
  }

  /** No mount can be added to it. So it runs on beside a new instruction file only if a change to that would show. */
  checkInstructions({ instructions, text }: RecheckRequest, isTrusted: boolean): void {
    if (!this.view) return;
    const { mounts, baseline } = this.view;
    const isGuarded = (path: string) => isGuardName(path) || isInstructionsName(path) || baseline.loaded.includes(path);
    for (const path of instructions) {
      if (!isAmong(path, baseline.roots) || isAmong(path, [...mounts.keys()])) continue;
      const guarded = [path, ...foldersAbove(path)].findLast(isGuarded);
      if (guarded === path && text !== undefined && !(path in this.agreed)) this.agreed[path] = text;
      else if (guarded || !isTrusted) this.#endFor(path, "is new");
    }
  }

  /** The likeliest places for a guarded or secret file to appear are watched, so that it is dealt with at once. */
  #watch(): FSWatcher[] {
    const { confinement } = this.#shared;
    let isDue = false;
    const noticed = (path: string) => {
      if (isDue || !(isGuardName(path) || isInstructionsName(path) || isSecretName(path))) return;
      isDue = true;
      this.checkMounts();
      void confinement.inOrder(() => {
        isDue = false;
        return this.account(true);
      });
    };
    const folders = this.baseline.roots.flatMap((root) => [root, join(root, ".git")]).filter(isFolder);
    const watcherOf = (folder: string) =>
      watch(folder, (_, name) => noticed(`${folder.endsWith("/.git") ? "/.git" : ""}/${name}`)).on("error", () => {});
    // An editor may have used up the system's watches. The look at the command's end finds the same files.
    return folders.flatMap((folder) => unlessRefused(() => watcherOf(folder)) ?? []);
  }

  /** Call this only when all its changes have their labels. */
  retire(): Promise<void> {
    const { confinement } = this.#shared;
    return confinement.inOrder(async () => {
      confinement.live.delete(this);
      await setRunning(confinement.conversation, this.id);
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  /** Answers the client when the command line ends, and gives once all that it started has. */
  async follow(): Promise<void> {
    const { confinement, network } = this.#shared;
    const child = this.#child;
    this.#output.closeEnds();
    const answer = (status: number, cwd?: string) => {
      if (status !== 0 && this.#output.wasBlocked()) this.tell(HINT);
      this.isInForeground = false;
      // With the client's socket ended, what a process in the background writes is dropped.
      send<Ending>(this.#client, { kind: "exit", status, cwd });
      this.#client.end();
    };
    if (!child) return this.retire().then(() => answer(NOT_RUN));
    const watchers = this.#watch();
    const control = (child.stdio[3] as Socket).on("error", () => {});
    control.once("data", () => {
      this.#hasBegun = true;
      control.end(this.isStopped ? "" : "\n");
    });
    let reports = "";
    const reported = new Promise<void>((resolve) =>
      control.on("data", (chunk) => {
        reports = (reports + chunk).slice(-10_000);
        if (/^status \d+\n/m.test(reports)) resolve();
      }),
    );
    const closed = this.#closed as Promise<unknown>;
    const isRunning = await Promise.race([reported.then(() => true), closed.then(() => false)]);
    this.#output.drain();
    await confinement.inOrder(async () => {
      await this.account(isRunning);
      await carry("writes", this.#named(), this.#temporary, (writes) =>
        confinement.over(this, (writer) => writer.admit("files", { writes })),
      );
    });
    if (isRunning) await network.refresh();
    else await this.retire();
    answer(Number(/^status (\d+)$/m.exec(reports)?.[1] ?? child.exitCode ?? 137), /^cwd (.*)$/m.exec(reports)?.[1]);
    await closed;
    for (const watcher of watchers) watcher.close();
    if (!isRunning) return;
    await confinement.inOrder(() => this.account(false));
    await this.retire();
  }
}
