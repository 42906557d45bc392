/**
 * Drafts one tool's contract from its name, its arguments and a person's answers. A name only ever says where a call
 * goes. That a tool merely reads, or keeps things private, is for a person to say: without that, it publishes.
 */
import { isRecipientName, isTextName, wordsOf } from "../policy/argument-names.ts";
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

const mayNameFile = (name: string): boolean =>
  /\b(attachments?|files?|docs?|documents?|(file)?paths?|filenames?|dirs?|director(y|ies)|folders?)\b/.test(
    wordsOf(name),
  );

const isPlainName = (name: string): boolean => /^[A-Za-z_]\w*$/.test(name) && !/^(in|true|false|null)$/.test(name);

/** A call that names a file may send it on, though the model never saw it. */
function filesSent(tool: ToolDefinition, addressing: readonly string[]): RawContract {
  const names = propertiesOf(tool.inputSchema).flatMap(([name]) =>
    mayNameFile(name) && !addressing.includes(name) ? [name] : [],
  );
  const reads = { readers: "principal" };
  if (names.some((name) => isRequired(tool, name) || !isPlainName(name))) return { reads };
  return names.length > 0 ? { cases: [{ if: names.map((name) => `has(args.${name})`).join(" || "), reads }] } : {};
}

/** Tools that reach only the people, or the host, that a call names. Any other, such as a tweet, may show it to all. */
const TO_PEOPLE =
  /^(send|e?mail|message|invite|notify|ping|forward|share)( (e?mail|(direct )?message|file|money|user))?$|^create (calendar )?event$/;
const TO_HOST = /^(post|upload|download|fetch|http request|(call|send) webhook)( (file|url))?$/;

/** Whether an argument says where the call goes. An assignee or a picture's URL does not. */
function isDestination(tool: ToolDefinition, name: string, isHost: boolean): boolean {
  if (!(isHost ? TO_HOST : TO_PEOPLE).test(wordsOf(tool.name))) return false;
  const isAddress = /^((webhook|endpoint|target|destination|upload) ur[il]|ur[il]s?|href|endpoint)$/.test(
    wordsOf(name),
  );
  if (isHost) return isRequired(tool, name) && isAddress;
  return isRequired(tool, name) || (isRecipientName(name) && !/\b(b?cc|reply)\b/.test(wordsOf(name)));
}

export function draftContract(tool: ToolDefinition, said: ToolAnswers): Drafted {
  // An expression could not name the others, which therefore stay undeclared, and so strict.
  const all = propertiesOf(tool.inputSchema).filter(([name]) => isPlainName(name));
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
  const addressing = [...people, ...hosts];
  const sent = filesSent(tool, addressing);
  const isAddressed = said.reads || addressing.some((name) => isDestination(tool, name, hosts.includes(name)));
  if (!isAddressed && !said.own) {
    const advice = 'Say who really receives it, and list under "payload" the arguments that do not steer.';
    const recalls = files.length > 0 && { recalls: files };
    return { contract: { effect: "irreversible", recipients: "anyone", ...sent, ...recalls, returns }, advice };
  }

  const places = files.length > 0 && { keeps: files, recalls: files };
  if (named.length === 0 && said.harmless)
    return { contract: { effect: true, recipients: "principal", payload: "all", ...places, returns } };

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
    ...(named.length > 0 && sent),
    ...places,
    ...(isPage && { page: `\${args.${hosts[0]}}` }),
    returns,
  };
  const advice = `A call with ${undeclared.join(" or ")} also goes to the public. Move each that names nobody to "not-recipients".`;
  return { contract, advice: undeclared.length > 0 ? advice : undefined };
}
