/** Runs a server as a child process with a small environment, and ends it together with everything that it started. */
import { type ChildProcess, spawn as spawnPlainly, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { unavailable } from "../failures.ts";
import { splitLines } from "../lines.ts";
import { type Frame, fieldsOf, isFrame, LIMITS } from "../protocol.ts";
import { expand, type LocalConfig } from "./config.ts";
import { mapValues, passedOn } from "./dialects.ts";
import { idAnsweredBy, isTooLarge, type Link, type LinkEvents, TOO_LONG, withoutByteOrderMark } from "./link.ts";

const WINDOWS = process.platform === "win32";

/** All that a server inherits. The gateway's keys and other servers' tokens are not among them. */
export const INHERITED = new RegExp(
  `^(${[
    "HOME LOGNAME PATH SHELL TERM TMPDIR TEMP TMP USER LANG LANGUAGE LC_[A-Z]+ TZ XDG_[A-Z_]+",
    "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES",
    "SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE WINDIR",
    // The way out of a company's network, and the certificates that it needs.
    "(HTTPS?|ALL|NO)_PROXY NODE_USE_(ENV_PROXY|SYSTEM_CA) NODE_EXTRA_CA_CERTS (NIX_)?SSL_CERT_(FILE|DIR) GIT_SSL_CAINFO",
    "(REQUESTS|CURL|AWS)_CA_BUNDLE (PIP|DENO)_CERT NPM_CONFIG_CAFILE UV_NATIVE_TLS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    // The desktop, for a server that opens a browser.
    "DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS PLAYWRIGHT_BROWSERS_PATH",
    "JAVA_HOME DOTNET_ROOT VIRTUAL_ENV DOCKER_(HOST|CONTEXT)",
  ]
    .join(" ")
    .replaceAll(" ", "|")})$`,
  "i",
);

/** How long a server gets to leave after its input ends, and again after SIGTERM. */
const GRACE_MS = 600;

/** More lines than this in one read are a flood. */
const BURST = 100;

const running = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of running) signalGroup(child, "SIGKILL");
});

/** False once no process of the group is left. */
function signalGroup(child: ChildProcess, signal: NodeJS.Signals | 0): boolean {
  if (child.pid === undefined) return false;
  if (WINDOWS) {
    if (signal !== 0 && child.exitCode === null) spawnSync("taskkill", ["/pid", String(child.pid), "/t", "/f"]);
    return child.exitCode === null;
  }
  try {
    return process.kill(-child.pid, signal);
  } catch {
    return false;
  }
}

async function end(child: ChildProcess): Promise<void> {
  child.stdin?.end();
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    for (let waited = 0; waited < GRACE_MS && signalGroup(child, 0); waited += 10) await sleep(10);
    if (!signalGroup(child, signal)) break;
  }
  running.delete(child);
  child.stdout?.destroy();
}

/** A broken answer fails its request, which would otherwise wait for ever. Other output fails none, whatever its `id`. */
function readLine(line: Buffer, events: LinkEvents): void {
  if (isTooLarge(line, events)) return;
  let value: unknown;
  try {
    value = JSON.parse(line.toString());
  } catch {
    events.garbage(idAnsweredBy(line));
    return;
  }
  // Revision 2025-03-26 has batches.
  for (const each of Array.isArray(value) ? value : [value]) {
    const { id, jsonrpc, method, result, error } = fieldsOf(each);
    if (isFrame(each)) events.frame(each, each === value ? line : undefined);
    else events.garbage(method === undefined && (jsonrpc ?? result ?? error) !== undefined ? id : undefined);
  }
}

export async function launch(config: LocalConfig, events: LinkEvents, showStderr = false): Promise<Link> {
  // Windows starts a batch script such as `npx` only through its shell, whose quoting cross-spawn knows.
  const spawn = WINDOWS ? (await import("cross-spawn")).default : spawnPlainly;
  const cwd = config.cwd && expand(config.cwd);
  const args = (config.args ?? []).map((arg) => expand(arg, "keep"));
  const command = expand(config.command);
  if (command === "") throw unavailable('its "command" is empty');
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  const own = mapValues(config.env, (value, name) => (value === passedOn(name) ? process.env[name] : expand(value)));
  const child = spawn(command, args, {
    cwd,
    env: { ...inherited, ...own },
    // Standard error has no label, and some clients show it to the model.
    stdio: ["pipe", "pipe", showStderr ? "inherit" : "ignore"],
    // A process group of its own, so that a wrapper's children can be ended too.
    detached: !WINDOWS,
    windowsHide: true,
  });
  running.add(child);

  let ending: Promise<void> | undefined;
  const close = () => (ending ??= end(child));
  child.on("error", ({ code }: NodeJS.ErrnoException) => {
    const program = config.command.split(/\s+-|\s+\w+=/)[0];
    const failure = code === "ENOENT" ? "was not found" : `could not be run (${code})`;
    events.closed(cwd && !existsSync(cwd) ? 'its "cwd" does not exist' : `its command "${program}" ${failure}`);
  });
  // A grandchild may hold the pipe open; ending the group lets `close` come, after the last of the output.
  child.on("exit", close);
  // A server that has closed its output can answer nothing more.
  child.stdout?.on("end", close);
  child.on("close", (code, signal) =>
    events.closed(signal ? `it was ended by ${signal}` : `it exited with code ${code}`),
  );
  // A write to a server that has gone fails, and `close` reports why.
  child.stdin?.on("error", () => {});

  let lines = 0;
  const onLine = (line: Buffer) => {
    // A failed parse is slow, and a server that floods us mostly writes lines that cannot be frames.
    if (++lines > BURST && !line.includes('"jsonrpc"')) events.garbage();
    else readLine(withoutByteOrderMark(line), events);
  };
  const feed = splitLines(onLine, () => events.closed(TOO_LONG));
  child.stdout?.on("data", (chunk: Buffer) => {
    const start = performance.now();
    lines = 0;
    feed(chunk);
    if (lines <= BURST) return;
    // The other servers get most of the time, however much this one has to say.
    child.stdout?.pause();
    setTimeout(() => child.stdout?.resume(), 4 * (performance.now() - start));
  });

  function send(frame: Frame): void {
    if ((child.stdin?.writableLength ?? 0) > 2 * LIMITS.frameBytes) events.closed("it stopped reading its input");
    else child.stdin?.write(`${JSON.stringify(frame)}\n`);
  }
  return { send, close };
}
