/** Reads a policy beside its servers' tools: what it misses, how it lets private data out, and what an outsider may choose. */
import { ANYONE, atLeast } from "../core/label.ts";
import { fieldsOf, type Tool } from "../hosts/mcp/protocol.ts";
import { spoken } from "../policy/names.ts";
import { branchesOf, rulesIn } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract } from "../policy/types.ts";
import { hintsOf } from "./draft.ts";

/** The tools of each server that could be listed. */
type Listing = ReadonlyMap<string, readonly Tool[]>;

interface Known {
  readonly server: string;
  readonly tool: Tool;
  readonly branches: readonly Contract[];
}

const mayBePrivate = ({ returns }: Contract): boolean =>
  !returns.readers ||
  rulesIn(returns).some(({ readers, resolve }) => resolve || (readers && !readers.includes(ANYONE)));
const mayBeUntrusted = ({ returns }: Contract): boolean =>
  !returns.trust || rulesIn(returns).some(({ trust, resolve }) => resolve || (trust && !atLeast(trust, "verified")));

/** A recipient that data names could be anybody. */
const mayReachOutsiders = ({ effect, recipients, previews }: Contract): boolean =>
  previews.length > 0 || (recipients ? recipients.some((name) => name === ANYONE || typeof name !== "string") : effect);

function knownTools(rules: Rules, listing: Listing): Known[] {
  const unlisted = rules.policy.unlisted === "guard" ? rules.contracts.get("#unlisted") : undefined;
  return [...listing].flatMap(([server, tools]) =>
    tools.flatMap((tool) => {
      const contract = rules.contractFor(server, tool.name) ?? unlisted;
      return contract ? [{ server, tool, branches: branchesOf(contract) }] : [];
    }),
  );
}

/** One line for each server that has such tools. */
function lines(tools: readonly Known[], says: string, name = ({ tool }: Known) => tool.name): string[] {
  const servers = new Set(tools.map(({ server }) => server));
  const of = (server: string) => tools.filter((each) => each.server === server).map(name);
  return [...servers].map((server) => `${server} ${says}: ${of(server).join(", ")}.`);
}

const having = (tools: readonly Known[], test: (contract: Contract) => boolean) =>
  tools.filter(({ branches }) => branches.some(test));
const serversOf = (tools: readonly Known[]): string => [...new Set(tools.map(({ server }) => server))].join(", ");

export function uncoveredTools(rules: Rules, listing: Listing): string[] {
  const fate = rules.policy.unlisted === "deny" ? "denied" : "taken for a public sink";
  return [...listing].flatMap(([server, tools]) => {
    const names = tools.map(({ name }) => name).filter((name) => !rules.contractFor(server, name));
    const advice = `Each is ${fate} until it has an entry under servers.${server}.tools.`;
    return names.length > 0 ? `${server}: ${names.join(", ")}. ${advice}` : [];
  });
}

export function waysOut(rules: Rules, listing: Listing): string[] {
  const tools = knownTools(rules, listing);
  const sources = having(tools, mayBePrivate);
  if (sources.length === 0) return [];
  const { ask, owners, releases } = rules.policy;
  const sinks = having(tools, mayReachOutsiders);
  const approvable = having(sinks, (each) => each.ask !== "nobody" && Boolean(each.ask ?? ask ?? owners[0]));
  const onOwnersWord = having(sinks, ({ ownersWord }) => ownersWord);
  const plainReads = having(tools, ({ effect, recipients }) => !effect && !recipients);
  const doubtful = plainReads.filter(({ server, tool }) => {
    const { readOnly, openWorld } = hintsOf(tool);
    return !rules.servers.get(server)?.pack && (readOnly === false || openWorld === true);
  });
  const holders = [...listing.keys()].filter(
    (server) => rules.servers.has(server) && rules.servers.get(server)?.cleared.only?.length !== 0,
  );
  return [
    `Private data comes from ${serversOf(sources)}.`,
    ...lines(
      doubtful,
      "has tools that the policy calls reads, UNCHECKED for recipients, though the server says that they write or reach outside",
    ),
    ...lines(approvable, "can send it to outsiders, if a person approves or has left a standing permission"),
    ...lines(onOwnersWord, "can send it to whomever the prompt names"),
    ...releases.flatMap(({ name, lifts }) =>
      lifts.kind === "release" && lifts.to.includes(ANYONE)
        ? [`The release "${name}" makes data of ${spoken(lifts.owner)} public.`]
        : [],
    ),
    ...(holders.length > 0
      ? [`These servers may hold it, and what they do with it cannot be seen: ${holders.join(", ")}.`]
      : []),
  ];
}

function freeArguments({ tool, branches }: Known): string[] {
  const isFree = (name: string) => (contract: Contract) => {
    const rule = contract.steering.find((each) => each.name === name && !each.value);
    if (!contract.effect || contract.confirm || (contract.irreversible && atLeast(contract.trust, "verified")))
      return false;
    // Derived steering that is text is never empty, so it stands for the whole call.
    if (contract.steering.some(({ value, within }) => value?.kind === "text" && !within)) return false;
    if (rule?.within || !atLeast(rule?.trust ?? contract.trust, "verified")) return true;
    return !rule && (contract.payload === "all" || contract.payload.includes(name));
  };
  return Object.keys(fieldsOf(tool.inputSchema?.properties)).filter((name) => branches.some(isFree(name)));
}

export function waysToSteer(rules: Rules, listing: Listing): string[] {
  const tools = knownTools(rules, listing);
  const sources = having(tools, mayBeUntrusted);
  if (sources.length === 0) return [];
  const steerable = tools.filter((each) => freeArguments(each).length > 0);
  const withArguments = (each: Known) => `${each.tool.name}(${freeArguments(each).join(" ")})`;
  return [
    `Text that an outsider may have written comes from ${serversOf(sources)}.`,
    ...lines(steerable, "lets it choose, within the contract's bounds", withArguments),
  ];
}
