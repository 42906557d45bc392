/** How mayflow runs git so that a repository's settings cannot make it start a program. */
import { MayflowError } from "../core/errors.ts";

/** Lists the filters' settings, and exits with 1 if there are none. Git runs a filter to tell whether a file has changed. */
export const LIST_FILTERS = ["config", "-z", "--name-only", "--get-regexp", "^filter\\."];

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** As git hands on `-c KEY=`. A key with `=` in it needs the newer form, which `-c` lacks and an old git refuses. */
const emptied = (key: string): string => (key.includes("=") ? `${quoted(key)}=''` : quoted(`${key}=`));

/** `filters` is what `LIST_FILTERS` printed. With its filter off, a file may seem changed that is not. */
export function inertEnvironment(filters = ""): NodeJS.ProcessEnv {
  // Bytes that are not UTF-8 cannot be handed back.
  if (filters.includes("\ufffd"))
    throw new MayflowError("invalid_settings", "A git filter's name is not UTF-8. Rename it in git's configuration.");
  const keys = ["core.fsmonitor", "log.showSignature", "diff.autoRefreshIndex", ...filters.split("\0").filter(Boolean)];
  return {
    ...process.env,
    GIT_CONFIG_PARAMETERS: keys.map(emptied).join(" "),
    // To refresh the index would run a hook.
    GIT_OPTIONAL_LOCKS: "0",
    // It would point `git config` at another file.
    GIT_CONFIG: undefined,
    // A partial clone fetches what it lacks, by a command that its settings may name.
    GIT_ALLOW_PROTOCOL: "",
  };
}
