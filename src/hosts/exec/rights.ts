/** The files that a confined command may read and write. All that is not listed here is hidden from it. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import type { Kernel } from "../../kernel/port.ts";
import { isInside, realPath, smallText } from "../../packs/paths.ts";
import { texts } from "../../packs/settings.ts";
import { packagePath } from "../../policy/package.ts";
import { packOf } from "../hooks/calls.ts";
import type { RunRequest } from "./channel.ts";
import { gitFolderOf, isAmong, worktreesOf } from "./worktrees.ts";

const SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix/store /snap /home/linuxbrew/.linuxbrew".split(
  " ",
);
/** These are closed to most users already, but not to root. */
const SYSTEM_SECRETS = `/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/sudoers
  /etc/sudoers.d /etc/letsencrypt /etc/wireguard /etc/NetworkManager /etc/kubernetes /etc/apt/auth.conf.d`.split(/\s+/);
/** Where version managers keep toolchains, and no credentials. */
const IN_HOME =
  `.nvm .fnm .volta .bun/bin .deno/bin .pyenv .rustup .rbenv .rvm .asdf .sdkman .tool-versions .config/mise/config.toml
  .local/share/mise .local/state/mise .local/share/fnm .local/share/uv/python .local/share/uv/tools .local/share/pipx
  .local/pipx .cache/ms-playwright .cache/node/corepack`.split(/\s+/);
const NAMED_BY =
  "GOROOT JAVA_HOME RUSTUP_HOME VIRTUAL_ENV NODE_EXTRA_CA_CERTS SSL_CERT_FILE REQUESTS_CA_BUNDLE CLAUDE_CODE_EXECPATH".split(
    " ",
  );
const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

export const home = (): string => realPath(homedir(), "/");

export const settingOf = (kernel: Kernel, name: string): string[] => texts(packOf(kernel)?.config[name]);

/** The system, mayflow's shims, and what `PATH` leads to. */
export function toolchains(kernel: Kernel, { env, host }: RunRequest): string[] {
  const folders = (env.PATH ?? "").split(":").filter(isAbsolute).concat(dirname(process.execPath));
  const libraries = folders.flatMap((folder) => {
    if (folder.endsWith("/node_modules/.bin")) return dirname(folder);
    return basename(folder) === "bin" ? BESIDE_BIN.map((name) => join(folder, "..", name)) : [];
  });
  const listed = [
    ...[...SYSTEM, ...folders, ...libraries, ...NAMED_BY.flatMap((name) => env[name] ?? [])],
    ...IN_HOME.map((path) => join(homedir(), path)),
    ...settingOf(kernel, "toolchains").map((path) => realPath(path, "/")),
    ...(/^source '?(\/[^']*?\/shell-snapshots\/[\w.-]+)/.exec(host?.before ?? "")?.slice(1) ?? []),
    packagePath("dist/exec-shim.cjs"),
    packagePath("dist/vendor"),
  ];
  const found = listed
    .filter((path) => isAbsolute(path) && existsSync(path))
    .flatMap((path) => [path, realPath(path, "/")]);
  const safe = [...new Set(found)].filter((path) => !isInside(home(), realPath(path, "/")) && path !== "/tmp");
  return safe.filter((path) => !safe.some((other) => other !== path && isInside(path, other)));
}

/** What no command may read, wherever it lies. */
export const alwaysHidden = (state: string): string[] =>
  ["/", home(), ...SYSTEM_SECRETS, ...[state, `${state}-config`].map((path) => realPath(path, "/"))].filter(existsSync);

/** What mayflow itself runs or obeys. If it is one of the project's dependencies, so are the packages that it loads. */
export function ownFiles({ files, rules }: Kernel): string[] {
  const modules = rules.policy.resolvers.flatMap(({ from }) => (from.kind === "module" ? from.path : []));
  const code = /^.*?\/node_modules\//.exec(packagePath(""))?.[0] ?? ["dist", "packs", "node_modules"].map(packagePath);
  return [files.policy ?? [], files.protect ?? [], modules, code, process.execPath]
    .flat()
    .map((path) => realPath(path, dirname(files.policy ?? "/")))
    .filter(existsSync);
}

/** The work trees that a command works in or names, and their history. The others' labels need not weigh on it. */
export function rootsOf(project: string, { cwd, command }: RunRequest): string[] {
  if (isInside(home(), project) || project === "/tmp")
    throw new MayflowError(
      "not_confined",
      `${project} holds more than a project. Start the agent in a project's own folder.`,
    );
  const all = worktreesOf(project);
  const roots = all.filter((root) => root === project || isInside(cwd, root) || command.includes(`/${basename(root)}`));
  const history = gitFolderOf(project);
  return history && !isAmong(history, roots) ? [...roots, history] : roots;
}

/** A program for use outside the sandbox, from a folder that no command can write. */
export function programOutside(name: string, env: NodeJS.ProcessEnv, project: string): string | undefined {
  return pathOutside(env, project)
    .split(":")
    .map((folder) => join(folder, name))
    .find(existsSync);
}

export function pathOutside({ PATH = "" }: NodeJS.ProcessEnv, project: string): string {
  const writable = worktreesOf(project);
  return PATH.split(":")
    .filter((folder) => isAbsolute(folder) && !isAmong(realPath(folder, "/"), writable))
    .join(":");
}

/** A repository's settings without the token that a remote's address or header may hold; nothing if it has none. */
export function withoutTokens(gitConfig: string): string | undefined {
  const text = smallText(gitConfig) ? readFileSync(gitConfig, "latin1") : "";
  const cleaned = text
    .replace(/(https?:\/\/)[^/\s]+@/g, "$1")
    .replace(/^\s*(extraheader|helper|password|token)\b.*$/gim, "");
  return cleaned === text ? undefined : cleaned;
}
