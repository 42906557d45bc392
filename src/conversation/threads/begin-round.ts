/** Admits one call of the model, and gives the request as it may go to the provider. */
import { MayflowError } from "../../core/errors.ts";
import { label } from "../../core/label.ts";
import { asText } from "../../data/data.ts";
import { plainName } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { beginTurn } from "../begin-turn.ts";
import { optionsNeedingContract } from "../provider-options.ts";
import type { Turn, TurnKeeper } from "../turn.ts";
import { takeInRequest } from "./beside.ts";
import type { Entry } from "./entry.ts";
import { findThread, type Prefixes, type Thread } from "./find-thread.ts";
import type { Caller, ModelRequest, Outgoing } from "./request.ts";
import type { Rows } from "./rows.ts";
import type { TakenIn } from "./take-in.ts";
import { type Tools, toolsFor } from "./tools.ts";

/** A request whose context covers all of it. */
export interface Opened extends Thread, TakenIn {
  readonly prefixes: Prefixes;
  readonly request: ModelRequest;
  readonly tools: Tools;
  /** Shared by its rounds, so that a link cannot be split between two. */
  readonly keeper: TurnKeeper;
}

export async function openRequest(
  rows: Rows,
  caller: Caller,
  request: ModelRequest,
  prefixes: Prefixes,
): Promise<Opened> {
  const thread = await findThread(rows, caller, request, prefixes.beforeReply);
  const takenIn = await takeInRequest(thread, request);
  return { ...thread, ...takenIn, prefixes, request, tools: toolsFor(thread.port, request.tools), keeper: {} };
}

const unknownPart = ({ part }: Entry): string =>
  `a part of type "${plainName(asText(own(part.kind === "unknown" && part.data, "type")))}". Leave it out.`;

const unknownOption = (name: string): string =>
  `the option "${plainName(name)}". Leave it out, or if it only tunes the model, start the proxy with --harmless-option ${plainName(name)}.`;

/**
 * A part or an option that nobody knows may have the provider fetch or send anything. So it passes only while there is
 * nothing to carry out, and what the model then writes is not trusted. `more` are the rounds of this request so far.
 */
export async function beginRound(opened: Opened, more: readonly Entry[]): Promise<[Turn, Outgoing]> {
  const { port, caller, stored, request, tools, keeper } = opened;
  const { model, providerTools } = request;
  const options = optionsNeedingContract(request.options, [...caller.harmlessOptions, ...providerTools]);
  const listed = options.filter((name) => port.kernel.rules.contractFor(undefined, name));
  const unlisted = options.filter((name) => !listed.includes(name));
  const [unknown] = [...opened.unknown.map(unknownPart), ...unlisted.map(unknownOption)];
  if (unknown) await port.taint(label("external"), "#model");
  const unstoppable = [...providerTools, ...listed];
  const turn = await beginTurn(port, { model, unstoppable, keeper });
  await opened.now(turn.token);
  if (unknown && !turn.showsUnknown())
    throw new MayflowError("refused", `This conversation holds restricted data, and mayflow does not know ${unknown}`);

  const withdrawn = unstoppable.filter((name) => !turn.offers(name));
  const continues = stored?.lastId;
  const changes = more.length + withdrawn.length + tools.changed.size + tools.own.length;
  const isUnchanged = changes === 0 && !opened.differs && continues === request.continues;
  const history = more.length > 0 ? [...opened.history, ...more] : opened.history;
  return [turn, { history, continues, changedTools: tools.changed, addedTools: tools.own, withdrawn, isUnchanged }];
}
