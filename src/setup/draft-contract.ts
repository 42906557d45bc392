/**
 * Drafts one tool's contract from its name, its arguments and a person's answers. A name only ever says where a call
 * goes. That a tool merely reads, or keeps things private, is for a person to say: without that, it publishes.
 */
import { isTextName, wordsOf } from "../policy/argument-names.ts";
import type { RawContract } from "../policy/schema.ts";
import {
  isRequired,
  kindsOf,
  namesHost,
  namesPerson,
  propertiesOf,
  type ToolDefinition,
} from "../policy/tool-definitions.ts";

/** What a person has said of one tool. */
export interface ToolAnswers {
  /** It changes nothing. */
  readonly reads?: boolean;
  /** Anyone may see what it gives, and outsiders see what it is asked. */
  readonly public?: boolean;
  /** Colleagues may see what it gives. */
  readonly shared?: boolean;
  /** No outsider can get text into what it gives. */
  readonly trusted?: boolean;
  /** It changes only the principal's own things. */
  readonly own?: boolean;
  /** It does no harm, whoever chooses its arguments. */
  readonly harmless?: boolean;
  readonly ownersWord?: boolean;
}

export interface Drafted {
  readonly contract: RawContract;
  /** What its author should check. */
  readonly advice?: string;
}

const lastWord = (name: string): string => wordsOf(name).split(" ").at(-1) as string;
const isPath = (name: string): boolean => /^(path|dir|directory|folder|filename)$/.test(lastWord(name));
const isAttachment = (name: string): boolean => /^(attachments?|files?)$/.test(lastWord(name)) || isPath(name);

/** Beside a recipient, only these are surely no second one. */
const namesNobody = (name: string, schema: unknown): boolean =>
  isAttachment(name) ||
  /^(date|time|day|amount|location|priority)$/.test(lastWord(name)) ||
  /^(event|thread|message) id$/.test(wordsOf(name)) ||
  /float|date/.test(kindsOf(schema));

export function draftContract(tool: ToolDefinition, said: ToolAnswers): Drafted {
  // An expression could not name the others, which therefore stay undeclared, and so strict.
  const all = propertiesOf(tool.inputSchema).filter(
    ([name]) => /^[A-Za-z_]\w*$/.test(name) && !/^(in|true|false|null)$/.test(name),
  );
  const having = (test: (name: string, schema: unknown) => boolean): string[] =>
    all.flatMap(([name, schema]) => (test(name, schema) ? [name] : []));
  const readers = said.public ? "anyone" : said.shared ? "colleagues" : "principal";
  const returns = {
    ...(readers === "colleagues" && { owner: "principal" }),
    readers,
    trust: said.trusted ? "record" : "external",
  } as const;
  const files = having((name) => isPath(name) && isRequired(tool, name)).map((name) => `file:\${args.${name}}`);
  const hosts = having(namesHost);
  if (said.reads && hosts.length === 0)
    return { contract: { effect: false, ...(files.length > 0 && !said.public && { recalls: files }), returns } };

  const people = said.reads ? [] : having((name, schema) => namesPerson(name, schema) && !hosts.includes(name));
  const named = [...people.map((name) => `\${args.${name}}`), ...hosts.map((name) => `host:\${args.${name}}`)];
  if (named.length === 0 && !said.own) {
    const advice = 'Say who really receives it, and list under "payload" the arguments that do not steer.';
    return { contract: { effect: "irreversible", recipients: "anyone", returns }, advice };
  }

  const places = files.length > 0 && { keeps: files, recalls: files };
  if (named.length === 0 && said.harmless)
    return { contract: { effect: true, recipients: "principal", payload: "all", ...places, returns } };

  const addressing = [...people, ...hosts];
  const payload = having((name) => isTextName(lastWord(name)) && !addressing.includes(name));
  const others = having((name) => !payload.includes(name) && !addressing.includes(name));
  const steering = [
    ...people,
    ...(named.length > 0 ? having((name, schema) => others.includes(name) && namesNobody(name, schema)) : others),
  ];
  const undeclared = others.filter((name) => !steering.includes(name));
  const isPage = said.reads && hosts.length === 1;
  const previews = people.length > 0 ? payload : [];
  // With no argument that must steer, nothing else would keep a hijacked model from calling it.
  const isSteered = [...steering, ...hosts].some((name) => isRequired(tool, name));
  const destroys = /\b(delete|remove|cancel|clear|drop|transfer|revoke|purge)\b/.test(wordsOf(tool.name));
  const rules = {
    ...(steering.length > 0 && { [steering.join(", ")]: { vouch: ["prompt"] } }),
    ...(hosts.length > 0 && { [hosts.join(", ")]: { vouch: isPage ? ["prompt", "named-site"] : ["prompt"] } }),
    ...(previews.length > 0 &&
      !all.some(([name]) => name === "links") && { links: { value: "${links}", vouch: ["prompt"] } }),
  };
  const contract: RawContract = {
    effect: destroys || !isSteered ? "irreversible" : true,
    recipients: said.own ? ["principal", ...named] : named,
    ...(named.length > 0 && { "not-recipients": [] }),
    ...(said.ownersWord && named.length > 0 && { "owners-word": true }),
    ...(payload.length > 0 && { payload }),
    ...(previews.length > 0 && { previews }),
    ...(Object.keys(rules).length > 0 && { steering: rules }),
    ...(people.length > 0 && others.some(isAttachment) && { reads: { readers: "principal" } }),
    ...places,
    ...(isPage && { page: `\${args.${hosts[0]}}` }),
    returns,
  };
  const advice = `A call with ${undeclared.join(" or ")} also goes to the public. Move each that names nobody to "not-recipients".`;
  return { contract, advice: undeclared.length > 0 ? advice : undefined };
}
