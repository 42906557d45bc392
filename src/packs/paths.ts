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

/**
 * Each rule is text to look for in the path, in lower case and with a slash added at its end. So `/name/` is a file or
 * a folder with all below it, and `.ext/` an ending. A rule that ends in `$` must end the path.
 */
function rules(list: string): (path: string) => boolean {
  const all = list.replaceAll("\n", " ").split(" ").filter(Boolean);
  const anywhere = all.filter((rule) => !rule.endsWith("$"));
  const endings = all.filter((rule) => rule.endsWith("$")).map((rule) => `${rule.slice(0, -1)}/`);
  return (path) => {
    const text = `${path.replaceAll(sep, "/").toLowerCase()}/`;
    return endings.some((rule) => text.endsWith(rule)) || anywhere.some((rule) => text.includes(rule));
  };
}

const isSecret = rules(`
  .env$ /.env. /.env- /.envrc$ /.dev.vars$
  .pem$ .key$ .p8$ .p12$ .pfx$ .jks$ .keystore$ .kdbx$ .ppk$ .tfvars$ .tfstate$ .tfstate.backup$
  /id_rsa$ /id_dsa$ /id_ecdsa$ /id_ed25519$ /id_ecdsa_sk$ /id_ed25519_sk$
  /.ssh/ /.aws/ /.azure/ /.gnupg/ /.kube/ /.password-store/ /.secrets/ /.gmail-mcp/ /library/keychains/
  /.config/gcloud/ /.config/gh/ /.config/op/ /.config/rclone/ /.config/sops/
  /.netrc$ /_netrc$ /.pypirc$ /.pgpass$ /.git-credentials$ /.vault-token$ /.htpasswd$ /.my.cnf$
  /.bash_history$ /.zsh_history$ /.python_history$ /.psql_history$ /.mysql_history$
  /credentials$ credentials.json$ /credentials.toml$ /credentials.yml$ /credentials.yaml$
  /secrets.json$ /secrets.toml$ /secrets.yml$ /secrets.yaml$ /secret.json$ /secret.yml$ /secret.yaml$
  service-account.json$ service_account.json$ serviceaccount.json$ serviceaccountkey.json$
  /.docker/config.json$ /.codex/auth.json$ /.codex/sessions/ /agent-transcripts/ /.gemini/oauth_creds.json$ /.claude.json$
  /etc/shadow$ /etc/gshadow$ /etc/ssl/private/ /run/secrets/ /environ$`);
const isHarmless = rules(".example$ .sample$ .template$ .dist$ .defaults$ .pub$ /.ssh/known_hosts$");
/** In a project these hold settings; in the home folder they hold the registry's token. */
const holdsToken = rules("/.npmrc$ /.yarnrc.yml$");

/** A transcript holds all that its conversation read. */
const isClaudeLog = rules("/.claude/");

const HOST_FOLDERS = [".claude", ".cursor", ".codex", ".gemini", ".agents", ".windsurf"];
const inEachHost = (names: string): string =>
  HOST_FOLDERS.flatMap((host) => names.split(" ").map((name) => `/${host}${name}`)).join(" ");

export const isInstructionsName = rules(`
  /claude.md$ /claude.local.md$ /agents.md$ /agents.override.md$ /gemini.md$ /copilot-instructions.md$
  /.cursorrules/ /.windsurfrules/ /.clinerules/ /.claude/projects/ /.claude/agent-memory /.claude/scheduled_tasks.json$
  ${inEachHost("/rules/ /commands/ /agents/ /skills/ /prompts/ /hooks/ /plugins/ /extensions/ /output-styles/ /workflows/ /memories/")}
  /.github/instructions/ /.github/prompts/ /.github/workflows/ /.gitlab-ci.yml$ /.vscode/settings.json$ /.vscode/tasks.json$
  /.git$ /.git/config /.git/hooks/ /.git/modules/ /.git/worktrees/ /.git/commondir$ /.husky/ /.gitconfig$ /.config/git/
  /.bashrc$ /.bash_profile$ /.bash_login$ /.profile$ /.zshrc$ /.zshenv$ /.zprofile$ /.zlogin$ /.envrc$ /.config/fish/
  /.curlrc$ /.wgetrc$ /.npmrc$ /.yarnrc$ /.yarnrc.yml$ /.config/pip/ /.config/autostart/ /.config/systemd/
  /library/launchagents/ /.ssh/authorized_keys$ /.ssh/config$ /.ssh/rc$`);

export const isGuardName = rules(`
  /mayflow.yaml$ /mayflow.yml$ /.mayflow/ /node_modules/mayflow/ /node_modules/.bin/mayflow$
  /.claude.json$ /.mcp.json$ /managed-settings.json$ /claude_desktop_config.json$ /.vscode/mcp.json$ /user/mcp.json$
  ${inEachHost("$ /settings.json$ /settings.local.json$ /hooks.json$ /mcp.json$ /config.toml$")}`);

/** Folders of other people's code and of history: large, and their keys are test fixtures. */
const UNSEARCHED = new Set([".git", "node_modules", ".venv", "venv", "site-packages", "vendor", "target", ".cache"]);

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
export const isSecretName = (path: string): boolean =>
  isSecret(path)
    ? !isHarmless(path)
    : (holdsToken(path) && dirname(path) === homedir()) || (path.endsWith(".jsonl") && isClaudeLog(path));

/** Both the name given and the real one count: `.env` may be a link to a file with an innocent name, or the reverse. */
export function classifyPath(path: string, { cwd, own = [] }: PathOptions): PathFacts {
  const real = realPath(path, cwd);
  const names = [...new Set([real, resolve(absolute(path, cwd))])];
  return {
    path: real,
    secret: names.some(isSecretName),
    instructions: names.some(isInstructionsName),
    guard:
      names.some(isGuardName) || own.some((file) => isInside(real.toLowerCase(), realPath(file, cwd).toLowerCase())),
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
