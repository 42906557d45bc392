/** `mayflow draft`: writes a first policy. It never overwrites one. */
import { existsSync, writeFileSync } from "node:fs";
import { Command } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { readServers } from "../../hosts/mcp/servers/config.ts";
import { readTools } from "../../policy/tool-definitions.ts";
import { listTools } from "../../setup/choose-servers.ts";
import { draftPolicy } from "../../setup/draft.ts";
import { type DraftAnswers, draftForTools, toolsInTraffic } from "../../setup/draft-tools.ts";
import { askAbout, Questions } from "../../setup/questions.ts";
import { stateFolder } from "../../store/location.ts";
import { printVisible } from "../options.ts";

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
    throw new MayflowError("misuse", "Give one of --tools, --traffic and --servers.");
  if (!servers)
    return draftForTools(await (tools ? readTools(tools) : toolsInTraffic(traffic as string)), options, ask);
  if (
    options.reads ??
    options.public ??
    options.shared ??
    options.trusted ??
    options.own ??
    options.harmless ??
    options.ownersWord
  )
    throw new MayflowError("misuse", "With --servers, only --principal and --colleagues can be answered by an option.");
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
  .option("--yes", "ask nothing: each question that no option answers gets its strict answer")
  .option("--principal <name>", "your address")
  .option("--colleagues <names>", "their addresses, such as *@corp.example", list)
  .option("--reads <tools>", 'tools that change nothing: names, patterns such as get_*, or "likely"', list)
  .option("--public <tools>", 'reads of what anyone may see, from an outside service; also "likely"', list)
  .option("--shared <tools>", "reads whose results colleagues may see", list)
  .option("--trusted <tools>", "reads into whose results no outsider can get a word", list)
  .option("--own <tools>", "effects on your own things, which nobody else sees", list)
  .option("--harmless <tools>", "those of --own that do no harm whoever chooses their arguments", list)
  .option("--owners-word", "your data may go to someone whom your prompt names")
  .action(async (options: Options) => {
    const { policy, yes } = options;
    if (existsSync(policy))
      throw new MayflowError("misuse", `${policy} is there already. Name another file with --policy.`);
    const text = await draftOf(options, new Questions(!yes && process.stdin.isTTY === true));
    try {
      writeFileSync(policy, text, { flag: "wx" });
    } catch (cause) {
      throw new MayflowError("misuse", `${policy} cannot be written: ${(cause as NodeJS.ErrnoException).code}.`, {
        cause,
      });
    }
    printVisible(`Wrote ${policy}. Read its comments, then see what it lets through: mayflow flows --policy ${policy}`);
  });
