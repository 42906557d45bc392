/**
 * Facts about a path: where it really is, and whether it is a well-known secret, a file that agents load as
 * instructions, or part of the guard itself. Names are compared without regard to letter case, since some volumes
 * ignore it. Nothing here decides: a pack reads these facts.
 */
import { readdirSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { MayflowError } from "../core/errors.ts";

export interface PathFacts {
  /** Absolute, with every link followed. */
  readonly path: string;
  /** Holds keys or credentials by convention. */
  readonly secret: boolean;
  /** Loaded or run later without anybody asking: an agent's instructions, a shell's start-up file, a git hook. */
  readonly instructions: boolean;
  /** A mayflow policy or store, or the settings in which a host names its hooks and servers. */
  readonly guard: boolean;
}

export interface PathOptions {
  /** What a relative path starts from. */
  readonly cwd: string;
  /** The policy file and the state folder in use, whatever their names. */
  readonly own?: readonly string[];
}

const MAX_LINKS = 40;
const MAX_ENTRIES = 50_000;

/** Each pattern is tried on the whole path, in lower case and with forward slashes. */
const SECRETS = [
  /(\/|\.)env$|\/\.env[.-][^/]*$|\/\.(envrc|dev\.vars)$/,
  /\.(pem|key|p8|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate|tfstate\.backup)$/,
  /\/id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/,
  /\/\.(ssh|aws|azure|gnupg|kube|password-store|secrets)(\/|$)/,
  /\/\.config\/(gcloud|gh|op|rclone|sops)(\/|$)|\/library\/keychains(\/|$)/,
  /\/[._]netrc$|\/\.(pypirc|pgpass|git-credentials|vault-token|htpasswd|my\.cnf|[a-z]+_history)$/,
  /\/\.?(credentials|secrets?)(\.(json|ya?ml|toml))?$|\/service[-_]?account[^/]*\.json$/,
  /\/\.(docker\/config|codex\/auth|gemini\/oauth_creds|claude)\.json$/,
  /^\/(private\/)?etc\/(g?shadow|ssl\/private(\/.*)?)$|^\/proc\/.*\/environ$|^\/(var\/)?run\/secrets(\/|$)/,
];
const NOT_SECRETS =
  /\.(example|sample|template|dist|defaults|pub)$|\/\.ssh\/known_hosts$|\/usr\/bin\/env$|^\/bin\/env$/;
/** In a project these hold settings; in the home folder they hold the registry's token. */
const HOME_SECRETS = [".npmrc", ".yarnrc.yml"];

const INSTRUCTIONS = [
  /\/(claude|claude\.local|agents|agents\.override|gemini|copilot-instructions)\.md$/,
  /\/\.(cursorrules|windsurfrules|clinerules)(\/|$)/,
  /\/\.(claude|cursor|codex|gemini|agents|windsurf)\/(rules|commands|agents|skills|prompts|hooks|plugins|extensions|output-styles|workflows|memories)(\/|$)/,
  /\/\.claude\/(projects\/[^/]+\/memory|agent-memory[^/]*)(\/|$)|\/\.claude\/scheduled_tasks\.json$/,
  /\/\.github\/(instructions|prompts|workflows)(\/|$)|\/\.gitlab-ci\.yml$|\/\.vscode\/(settings|tasks)\.json$/,
  /\/\.git$|\/\.git\/(.*\/)?(config|config\.worktree|commondir|hooks(\/.*)?)$|\/\.husky(\/|$)|\/\.gitconfig$|\/\.config\/git(\/|$)/,
  /\/\.(bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile|zlogin|envrc|curlrc|wgetrc|npmrc|yarnrc|yarnrc\.yml)$/,
  /\/\.config\/(fish|autostart|systemd|pip)(\/|$)|\/library\/launchagents(\/|$)|\/\.ssh\/(authorized_keys|config|rc)$/,
];

const GUARD = [
  /\/mayflow\.ya?ml$|\/\.mayflow(\/|$)|\/node_modules\/(mayflow(\/|$)|\.bin\/mayflow$)/,
  /\/\.(claude|cursor|codex|gemini)$|\/\.claude\.json$|\/\.mcp\.json$|\/managed-settings\.json$/,
  /\/\.(claude|cursor|codex|gemini)\/(settings(\.local)?\.json|hooks\.json|mcp\.json|config\.toml)$/,
];

/** Folders of other people's code and of history: large, and their keys are test fixtures. */
const UNSEARCHED = new Set([".git", "node_modules", ".venv", "venv", "site-packages", "vendor", "target", ".cache"]);

const folded = (path: string): string => path.replaceAll(sep, "/").toLowerCase();

/** Whether `path` is `folder` or lies below it. Both are real paths. */
export const isInside = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** Not normalised: `link/..` is the parent of the link's target, which only the file system knows. */
function absolute(path: string, cwd: string): string {
  if (path === "~" || path.startsWith("~/")) return homedir() + path.slice(1);
  return isAbsolute(path) ? path : cwd + sep + path;
}

function follow(path: string, links: number): string {
  try {
    return realpathSync.native(path);
  } catch {
    // It does not exist yet, so it will be made in its parent's real place, or where a dangling link points.
  }
  if (dirname(path) === path) return path;
  const parent = follow(dirname(path), links);
  const here = join(parent, basename(path));
  let target: string;
  try {
    target = readlinkSync(here);
  } catch {
    return here;
  }
  if (links === MAX_LINKS) throw new MayflowError("path_unresolved", "A path goes through a loop of links.");
  return follow(isAbsolute(target) ? target : parent + sep + target, links + 1);
}

/** Where a path leads, whether or not the file exists yet. A leading `~` is the home folder. */
export const realPath = (path: string, cwd: string): string => follow(absolute(path, cwd), 0);

/** Judges an absolute path by its name alone. */
export function isSecretName(path: string): boolean {
  const name = folded(path);
  if (NOT_SECRETS.test(name)) return false;
  return (
    SECRETS.some((pattern) => pattern.test(name)) || HOME_SECRETS.some((file) => name === folded(join(homedir(), file)))
  );
}

/** Both the name given and the real one count: `.env` may be a link to a file with an innocent name, or the reverse. */
export function classifyPath(path: string, { cwd, own = [] }: PathOptions): PathFacts {
  const real = realPath(path, cwd);
  const names = [...new Set([real, resolve(absolute(path, cwd))])];
  const matches = (patterns: readonly RegExp[]) =>
    names.some((name) => patterns.some((pattern) => pattern.test(folded(name))));
  return {
    path: real,
    secret: names.some(isSecretName),
    instructions: matches(INSTRUCTIONS),
    guard: matches(GUARD) || own.some((file) => isInside(real.toLowerCase(), realPath(file, cwd).toLowerCase())),
  };
}

/**
 * Every file, link and folder below a folder, for a call that takes it whole; none below a file. Links are not
 * entered, nor are `.git` and folders of dependencies. Past 50,000 entries it gives `undefined`: assume the worst.
 */
export function entriesUnder(folder: string): string[] | undefined {
  const found: string[] = [];
  const pending = [folder];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    for (const entry of list(next)) {
      const path = next.endsWith(sep) ? next + entry.name : next + sep + entry.name;
      if (found.push(path) > MAX_ENTRIES) return undefined;
      if (entry.isDirectory() && !UNSEARCHED.has(entry.name)) pending.push(path);
    }
  }
  return found;
}

/** The entries of a folder; none if it is a file, is missing or is closed to this user, and so to the tool. */
export function list(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
