/** The variables, settings and shims that a confined command finds in place of the person's own. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { isSecretVariable } from "../../packs/credentials.ts";
import { expandHome, isInside, smallText } from "../../packs/paths.ts";
import { packagePath } from "../../policy/package.ts";
import type { Conversation } from "../hooks/conversations.ts";
import { quoted } from "./channel.ts";
import { programOutside, settingOf } from "./rights.ts";
import { isPlainValue } from "./secrets.ts";
import type { View } from "./view.ts";

const HARMLESS = new RegExp(
  `^(${`PATH HOME USER LOGNAME SHELL TERM COLORTERM LANG LANGUAGE LC_\\w+ TZ EDITOR VISUAL PAGER GIT_EDITOR GIT_(AUTHOR|COMMITTER)_\\w+
  NODE_(ENV|OPTIONS|PATH|EXTRA_CA_CERTS) SSL_CERT_(FILE|DIR) \\w+_CA_BUNDLE PIP_CERT PYTHON\\w+ VIRTUAL_ENV GO(ROOT|FLAGS|PROXY|PRIVATE|TOOLCHAIN) JAVA_HOME
  RUSTUP_\\w+ RUSTFLAGS (PYENV|RBENV)_\\w+ NVM_\\w+ VOLTA_HOME CC CXX (C|CXX|CPP|LD)FLAGS (LD_LIBRARY|PKG_CONFIG)_PATH
  npm_config_registry (PIP|UV)_INDEX_URL AI_AGENT CLAUDE_CODE_EXECPATH`.replace(/\s+/g, "|")})$`,
  "i",
);

/** The variable for each tool's cache. The person's own caches are run outside the sandbox, so they are not shared. */
const CACHES = `XDG_CACHE_HOME npm_config_cache YARN_GLOBAL_FOLDER BUN_INSTALL_CACHE_DIR GOPATH
  CARGO_HOME GRADLE_USER_HOME`.split(/\s+/);

const GIT_SETTINGS =
  "^(user\\.(name|email)|(init\\.defaultbranch|core\\.(autocrlf|eol|excludesfile))|pull\\.(rebase|ff)|push\\.default|merge\\.(ff|conflictstyle)|rebase\\.auto.*|filter\\.lfs\\..*)$";

export type GitSettings = readonly [key: string, value: string][];

/** The person's name and habits in git, and no credential or program. */
export function personsGitSettings(cwd: string): GitSettings {
  const { stdout } = spawnSync("git", ["config", "--global", "--includes", "-z", "--get-regexp", GIT_SETTINGS], {
    cwd,
    encoding: "utf8",
  });
  return (stdout ?? "")
    .split("\0")
    .filter(Boolean)
    .map((entry) => entry.split(/\n(.*)/s, 2) as [string, string]);
}

interface Setting {
  /** The command's own folder, which it can read but not write. */
  readonly folder: string;
  readonly git: GitSettings;
  readonly ports: { readonly proxy: number; readonly broker: number };
  /** Tells the broker which command is calling. */
  readonly token: string;
}

/** Git must not take a placeholder for the file's new content: it ignores one, or reads it as what is staged already. */
function writeGitSettings({ baseline: { roots }, rights }: View, { folder, git }: Setting): string {
  const patterns = rights.standIns.flatMap(({ realPath: file }) =>
    roots.filter((root) => isInside(file, root)).map((root) => `/${relative(root, file).replace(/[^\w./-]/gu, "?")}`),
  );
  const ignored = smallText(expandHome(new Map(git).get("core.excludesfile") ?? "~/.config/git/ignore")) ?? "";
  writeFileSync(join(folder, "ignore"), [ignored, ...patterns].join("\n"));
  writeFileSync(join(folder, "attributes"), patterns.map((pattern) => `${pattern} filter=mayflow\n`).join(""));
  const settings = [
    ...git,
    ["core.excludesfile", join(folder, "ignore")],
    ["core.attributesfile", join(folder, "attributes")],
    ["filter.mayflow.clean", "git cat-file blob :%f"],
    ["filter.mayflow.smudge", "cat"],
    ["filter.mayflow.required", "true"],
  ];
  const lines = settings.map(
    ([key = "", value = "true"]) => `[${key.replace(/\.(?=[^.]*$)/, "] ")} = ${JSON.stringify(value)}\n`,
  );
  writeFileSync(join(folder, "gitconfig"), lines.join(""));
  return join(folder, "gitconfig");
}

/** Git's other subcommands start at once, with no Node in between. */
function writeShims(
  env: NodeJS.ProcessEnv,
  { port, project }: Conversation,
  { folder, ports, token }: Setting,
): string {
  mkdirSync(join(folder, "bin"));
  for (const name of ["git", "gh", ...settingOf(port.kernel, "unconfined")]) {
    const real = programOutside(name, env, project);
    if (!real) continue;
    const words = [process.execPath, packagePath("dist/exec-shim.cjs"), `${ports.broker}`, token, real, name];
    const shim = `exec ${words.map(quoted).join(" ")} "$@"`;
    const git = `for word; do case $word in push | fetch | pull | ls-remote) ${shim};; esac; done\nexec ${quoted(real)} "$@"`;
    writeFileSync(join(folder, "bin", name), `#!/bin/sh\n${name === "git" ? git : shim}\n`, { mode: 0o755 });
  }
  return join(folder, "bin");
}

export function environmentOf(given: NodeJS.ProcessEnv, conversation: Conversation, view: View, setting: Setting) {
  const { folder, ports } = setting;
  const { cache, roots } = view.baseline;
  const variables = settingOf(conversation.port.kernel, "variables");
  const passes = ([name, value = ""]: [string, string | undefined]) =>
    variables.includes(name) ||
    ((HARMLESS.test(name) || isPlainValue(value)) && !isSecretVariable(name, value) && !/\/\/[^/]*@/.test(value));
  const registries = smallText(join(homedir(), ".npmrc"))?.match(/^(@[\w-]+:)?registry ?= ?[^@\s]+$/gm) ?? [];
  writeFileSync(join(folder, "npmrc"), registries.join("\n"));
  const [proxy, inside] = [`http://127.0.0.1:${ports.proxy}`, "localhost,127.0.0.1,::1,0.0.0.0"];
  return {
    ...Object.fromEntries(Object.entries(given).filter(passes)),
    ...{ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: inside },
    ...{ http_proxy: proxy, https_proxy: proxy, no_proxy: inside },
    ...Object.fromEntries(CACHES.map((name) => [name, join(cache, name.toLowerCase())])),
    // npm warns of this one, and pnpm without it would put its store in the project.
    ...(roots.some((root) => existsSync(join(root, "pnpm-lock.yaml"))) && {
      npm_config_store_dir: join(cache, "pnpm"),
    }),
    NODE_USE_ENV_PROXY: "1",
    TMPDIR: "/tmp",
    npm_config_userconfig: join(folder, "npmrc"),
    npm_config_update_notifier: "false",
    GIT_CONFIG_GLOBAL: writeGitSettings(view, setting),
    // A mere look at the repository would otherwise write to it, and so label it.
    GIT_OPTIONAL_LOCKS: "0",
    MAYFLOW_SHIMS: writeShims(given, conversation, setting),
  };
}
