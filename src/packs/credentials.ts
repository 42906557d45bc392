/** Knows a credential by its file's name, by its content, and by git's ignore rules. */
import { basename, dirname } from "node:path";
import { entriesUnder, smallText } from "./paths.ts";
import { isIgnored, repositoryOf } from "./shell/repository.ts";
import { isHarmlessName, isSecretName } from "./well-known.ts";

const MAX_BYTES = 64_000;
/** Code and prose quote made-up keys, so their content counts only if git ignores them. */
const SETTINGS =
  /^\.|^[^.]*$|\.(json|ya?ml|toml|ini|cfg|conf|config|properties|xml|txt|csv|local|bak|old|orig|\w*rc)$/i;
const SETTINGS_AS_CODE = /local|secret|settings|config|credential/i;

const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASSW|PASS$|CREDENTIAL|AUTH(?!OR(?!I))|COOKIE|DSN$|(DATABASE|DB|REDIS|MONGO\w*)_UR[LI]/i;
/** A private key, a registry's token, and the tokens whose issuers give them a prefix. */
const TOKEN =
  /PRIVATE KEY( BLOCK)?-----(\\n|\s)+[\w+/=:-]+|\b_auth(Token)? *= *[^\s$"']\S*|\b(gh[pousr]_|github_pat_|glpat-|npm_|pypi-|xox[abprs]-|[sr]k_live_|sk-ant-|sk-proj-|AIza|GOCSPX-)[\w-]{20,}|\bAKIA[A-Z\d]{16}\b/g;
const ADDRESS_WITH_PASSWORD = /:\/\/[^\s/:@]{0,100}:[^\s/@$]{3,200}@/;
const SETTING = /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[=:][ \t]*["']?([^\s"',]{8,})/g;

export const holdsToken = (text: string): boolean => text.search(TOKEN) !== -1;

export const isSecretVariable = (name: string, value = ""): boolean =>
  SECRET_NAME.test(name) || holdsToken(value) || ADDRESS_WITH_PASSWORD.test(value);

/** The values in a file's text that look like secrets. Short ones are left out, since they occur by chance. */
export function secretValues(text: string): string[] {
  const settings = [...text.matchAll(SETTING)].filter(([, name = "", value]) => isSecretVariable(name, value));
  const values = settings.map(([, , value = ""]) => value).filter((value) => !value.startsWith("$"));
  return [...new Set([...values, ...(text.match(TOKEN) ?? [])])];
}

/** A setting called `token` is common in what a project shares, and a secret in what it keeps out of git. */
export function isCredentialFile(path: string): boolean {
  if (isSecretName(path)) return true;
  const text = isHarmlessName(path) ? undefined : smallText(path, MAX_BYTES);
  if (text === undefined) return false;
  if (/[\\/]\.git[\\/](.*[\\/])?config$/.test(path))
    return holdsToken(text) || ADDRESS_WITH_PASSWORD.test(text) || /extraheader/i.test(text);
  const hasToken = holdsToken(text);
  if (hasToken && SETTINGS.test(basename(path))) return true;
  const seemsSecret = hasToken || (mayBeCredentialFile(path) && secretValues(text).length > 0);
  return seemsSecret && (repositoryOf(dirname(path)) ? isIgnored(path) : hasToken || SETTINGS.test(basename(path)));
}

/** Which of a folder's files are worth opening. One that is read by itself is opened whatever its name. */
export const mayBeCredentialFile = (path: string): boolean =>
  SETTINGS.test(basename(path)) || SETTINGS_AS_CODE.test(basename(path)) || isSecretName(path);

/** A file of settings or data that the project keeps out of git. It may hold a secret of a form that we do not know. */
export const isKeptOutOfGit = (path: string): boolean =>
  SETTINGS.test(basename(path)) && smallText(path, MAX_BYTES) !== undefined && isIgnored(path);

/** Nothing if there is too much to look at. */
export const credentialsUnder = (folder: string): string[] | undefined =>
  entriesUnder(folder, (path, entry) =>
    entry.isFile() ? mayBeCredentialFile(path) && isCredentialFile(path) : isSecretName(path),
  );
