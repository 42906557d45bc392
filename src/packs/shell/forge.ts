/** `gh` and `glab`. Issues, pull requests and their logs are written by strangers. */
import { READS_ENVIRONMENT } from "./filters.ts";
import { Options, opaque, type Program } from "./invocation.ts";
import { isOwnRepository } from "./repository.ts";

const VALUES = `-R -b -t -F -f -X -H -B -l -a -q -L -m -d --repo --body --title --body-file --field --raw-field --method
  --input --header --base --head --label --assignee --json --jq --limit --hostname --message --description`;

const READS = /^(view|list|status|diff|checks|watch|checkout)$/;
/** Writing on the project's own issues and pull requests is like pushing a branch. */
const TALKS = /^(issue|pr|mr) (create|comment|note|edit|ready)$/;

export const forge: Program = (call) => {
  const { cwd, effects } = call;
  const options = new Options(call.args, VALUES);
  const [group = "status", action = "", ...rest] = options.operands;
  if (options.unsure) opaque(call);
  if (call.args.length === 1 && /^(--)?(version|help)$/.test(call.args.join())) return;
  if (group === "repo" && action === "clone") {
    const { operands } = new Options(call.args, `${VALUES} -u --upstream-remote-name`);
    return call.exec(["git", "clone", ...operands.slice(2)]);
  }
  if (group === "auth" && (action === "token" || action === "status")) {
    effects.secret ||= action === "token" || options.has("-t --show-token");
    return;
  }
  for (const value of options.values("-F --body-file --field --input"))
    effects.read(value.replace(/^[^=]*=@/, ""), cwd);
  effects.secret ||= options.values("-q --jq").some((filter) => READS_ENVIRONMENT.test(filter));

  const addresses = [action, ...rest].filter((word) => word.includes("://"));
  const elsewhere = [...options.values("-R --repo --hostname"), ...addresses];
  if (!isOwnRepository(cwd, effects.setting.project)) elsewhere.push(`origin of ${cwd}`);
  const asksOnly =
    group === "api"
      ? !options.has("-f -F --field --raw-field --input") &&
        options.values("-X --method").every((method) => method === "GET")
      : READS.test(action) || group === "search" || group === "status";

  if (asksOnly) {
    effects.strangers = true;
    effects.bringsCode ||= action === "checkout";
    effects.sends ||= elsewhere.length > 0 || group === "search" || group === "api";
    // The forge keeps its own logs, so only an address on another host is a place that the command chose.
    const hosts = elsewhere.filter((place) => /:\/\/|^[^/]*\.[^/]*(\/|$)/.test(place));
    for (const place of hosts) if (!/^https:\/\/(api\.)?(github|gitlab)\.com\//.test(place)) effects.sendTo(place);
    return { fetched: true };
  }
  if (TALKS.test(`${group} ${action}`)) {
    effects.shares = true;
    for (const place of elsewhere) effects.sendTo(place);
    return;
  }
  // Merges, releases, gists, secrets, settings, extensions.
  effects.sends = true;
  effects.irreversible = true;
  effects.strangers ||= group === "api" || action === "download";
  if (action === "download") {
    const saved = new Options(call.args, `${VALUES} -D -O -p -n --dir --output --pattern --name`);
    for (const path of saved.values("-D -O --dir --output")) effects.write(path, cwd);
  }
  effects.mention(call.args.join(" "), cwd);
  return;
};
