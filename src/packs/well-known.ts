/**
 * The well-known names of secrets, of files that agents load as instructions, and of the guard's own files. They are
 * compared without regard to letter case, since some volumes ignore it.
 */
import { homedir } from "node:os";
import { dirname, sep } from "node:path";

/**
 * A rule that ends in `$` must end the path. Any other starts at a slash, and one that also ends in a slash is a file or
 * a folder with all below it.
 */
function rules(list: string): (path: string) => boolean {
  const alternatives = list
    .trim()
    .replaceAll(".", "\\.")
    .replace(/\/(?=\s|$)/g, "(?:/|$)")
    .replace(/\s+/g, "|");
  const pattern = new RegExp(alternatives);
  return (path) => pattern.test(path.replaceAll(sep, "/").toLowerCase());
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
  /.m2/settings.xml$ /.gradle/gradle.properties$ /composer/auth.json$ /.composer/auth.json$ /credentials.tfrc.json$
  /.config/glab-cli/ /huggingface/token$ /.s3cfg$ kubeconfig$ .tfvars.json$
  /.docker/config.json$ /.codex/auth.json$ /.codex/sessions/ /agent-transcripts/ /.gemini/oauth_creds.json$ /.claude.json$
  /etc/shadow$ /etc/gshadow$ /etc/ssl/private/ /run/secrets/ /environ$`);
export const isHarmlessName = rules(".example$ .sample$ .template$ .dist$ .defaults$ .pub$ /.ssh/known_hosts$");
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
  /.github/instructions/ /.github/prompts/ /.vscode/settings.json$ /.vscode/tasks.json$
  /.github/workflows/ /.github/actions/ /.gitlab-ci.yml$ /.circleci/ /.buildkite/ /.travis.yml$ /.drone.yml$ /jenkinsfile$
  /.forgejo/workflows/ /.gitea/workflows/ /.woodpecker /azure-pipelines.yml$ /bitbucket-pipelines.yml$ /cloudbuild.yaml$
  /.githooks/ /.pre-commit-config.yaml$ lefthook.yml$ lefthook.yaml$
  /.git$ /.git/config /.git/hooks/ /.git/logs/ /.git/modules/ /.git/worktrees/ /.git/commondir$ /.git/objects/info/
  /.husky/ /.gitconfig$ /.config/git/
  /.bashrc$ /.bash_profile$ /.bash_login$ /.profile$ /.zshrc$ /.zshenv$ /.zprofile$ /.zlogin$ /.envrc$ /.config/fish/
  /.curlrc$ /.wgetrc$ /.npmrc$ /.yarnrc$ /.yarnrc.yml$ /.config/pip/ /.config/autostart/ /.config/systemd/
  /library/launchagents/ /.ssh/authorized_keys$ /.ssh/config$ /.ssh/rc$`);

/** Other people's code and manuals: public, and nobody here has reviewed them. */
const isInstalled = rules(`
  /node_modules/ /site-packages/ /go/pkg/mod/ /.cargo/registry/ /.rustup/ /.m2/repository/ /.gradle/caches/
  /.claude/plugins/`);
export const isDependencyName = (path: string): boolean =>
  isInstalled(path) || /^\/usr\/(local\/)?(include|lib|share|go|s?bin)\//.test(path);

/** Whoever sends a server a request can write in its log. */
export const isLogName = (path: string): boolean =>
  /\.log(\.\d+)?$|[\\/]logs?[\\/][^.]*(\.(txt|jsonl?|out))?$/i.test(path);

/** Files that no build runs. */
export const isProse = (path: string): boolean => /\.(md|rst|adoc|png|jpe?g|gif|log)$/i.test(path);

export const isGuardName = rules(`
  /mayflow.yaml$ /mayflow.yml$ /.mayflow/ /.mayflow-config/ /node_modules/mayflow/ /node_modules/.bin/mayflow$
  /.claude.json$ /.mcp.json$ /managed-settings.json$ /claude_desktop_config.json$ /.vscode/mcp.json$ /user/mcp.json$
  ${inEachHost("$ /settings.json$ /settings.local.json$ /hooks.json$ /mcp.json$ /config.toml$")}`);

/** Judges an absolute path by its name alone. */
export const isSecretName = (path: string): boolean =>
  isSecret(path)
    ? !isHarmlessName(path)
    : (holdsToken(path) && dirname(path) === homedir()) || (path.endsWith(".jsonl") && isClaudeLog(path));
