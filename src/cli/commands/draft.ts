/** `mayflow draft`: writes a first policy. It never overwrites one. */
import { existsSync, writeFileSync } from "node:fs";
import { Command } from "commander";
import { readServers } from "../../hosts/mcp/servers/config.ts";
import { readTools } from "../../policy/tool-definitions.ts";
import { listTools } from "../../setup/choose-servers.ts";
import { draftPolicy } from "../../setup/draft.ts";
import { type DraftAnswers, draftForTools, toolsInTraffic } from "../../setup/draft-tools.ts";
import { askAbout, Questions } from "../../setup/questions.ts";
import { stateFolder } from "../../store/location.ts";
import { misuse, printVisible } from "../options.ts";

interface Options extends DraftAnswers {
  readonly tools?: string;
  readonly traffic?: string;
  readonly servers?: string;
  readonly policy: string;
  readonly yes?: boolean;
}

async function draftOf(options: Options, ask: Questions): Promise<string> {
  const { tools, traffic, servers, principal, colleagues } = options;
  if ([tools, traffic, servers].filter(Boolean).length !== 1)
    throw misuse("Say where to find the tools, with just one of --tools, --traffic and --servers.");
  if (!servers) {
    const definitions = await (tools ? readTools(tools) : toolsInTraffic(traffic as string));
    if (definitions.length === 0) throw misuse(`${traffic} holds no call of a tool, so there is nothing to draft.`);
    return draftForTools(definitions, options, ask);
  }
  const { reads, shared, trusted, own, harmless, ownersWord } = options;
  if ([reads, options.public, shared, trusted, own, harmless, ownersWord].some(Boolean))
    throw misuse("With --servers, the only answers that options can give are --principal and --colleagues.");
  const candidates = await listTools(readServers(servers), stateFolder(), undefined, printVisible);
  return draftPolicy({ file: options.policy }, candidates, await askAbout(candidates, { principal, colleagues }, ask));
}

const list = (text: string, earlier: readonly string[] = []): string[] => [
  ...earlier,
  ...text.split(/\s*,\s*/).filter(Boolean),
];

export const command: Command = new Command("draft")
  .option("--tools <file>", "tool definitions as JSON (MCP, OpenAI, Anthropic), or a module that exports tools")
  .option("--traffic <file>", "recorded runs or transcripts, as mayflow replay reads them")
  .option("--servers <file>", "MCP servers, which are started to list their tools; a pack is used where one fits")
  .option("--policy <file>", "the file to write", "mayflow.yaml")
  .option("--yes", "ask nothing, and take the strictest answer wherever no option gives one")
  .option("--principal <name>", "your email address")
  .option("--colleagues <names>", "your colleagues' addresses, such as *@corp.example", list)
  .option(
    "--reads <tools>",
    'tools that change nothing: names, patterns such as get_*, or "likely" to guess by name',
    list,
  )
  .option("--public <tools>", 'those of --reads that get public data from an outside service, or "likely"', list)
  .option("--shared <tools>", "those of --reads whose results your colleagues may see", list)
  .option("--trusted <tools>", "those of --reads whose results hold nothing that an outsider wrote", list)
  .option("--own <tools>", "tools that change only your own things, which nobody else sees", list)
  .option("--harmless <tools>", "those of --own that do no harm whoever chooses their arguments", list)
  .option("--owners-word", "let your own data go to someone whom your prompt names")
  .action(async (options: Options) => {
    const { policy, yes } = options;
    if (existsSync(policy)) throw misuse(`${policy} is there already. Name another file with --policy.`);
    const text = await draftOf(options, new Questions(!yes && process.stdin.isTTY === true));
    try {
      writeFileSync(policy, text, { flag: "wx" });
    } catch (cause) {
      throw misuse(`${policy} cannot be written (${(cause as NodeJS.ErrnoException).code}). Check its folder.`);
    }
    printVisible(`Wrote ${policy}. Read its comments, then see what it lets through: mayflow flows --policy ${policy}`);
  });
