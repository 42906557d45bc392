/** The requests that wait for this person. What is approved is always the one on screen, and has been for a moment. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { RequestView } from "../../src/kernel/grants/approvals.ts";
import { type Loaded, type Me, query, useAction, useData } from "../api.ts";
import { Data, Empty, Fact, line, NextPage, named, Problem, Split, sentence, Time, Trust, toolOf } from "../parts.tsx";
import { href, type Place, useKeys, useListKeys } from "../place.ts";

/** A second press, meant for the request before, must not land on this one. */
const SETTLES = 700;

const OUTCOMES = {
  approved: "Approved. The agent can now make that call, once.",
  pending: "Recorded. Another person must also agree.",
  rejected: "Rejected. That call will not run.",
};

export interface Requests {
  readonly requests: readonly RequestView[];
  readonly next?: string;
}

type State = keyof typeof OUTCOMES;

/** Authority over a request does not open the log. */
function seesFlow({ principal: own, roles }: Me, { principal }: RequestView): boolean {
  const isNear = own.tenant === principal.tenant && (own.id === principal.id || roles.includes("auditor"));
  return isNear || roles.includes("operator");
}

function Request(props: { request: RequestView; me: Me; answered(state: State): void }): JSX.Element {
  const { id, tool, principal, conversation, reasons, recipients, sources, needs, approvedBy, ...rest } = props.request;
  const [settled, setSettled] = useState(false);
  const [always, setAlways] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), SETTLES);
    return () => clearTimeout(timer);
  }, []);
  const { error, run } = useAction();
  const mayApprove = settled && !approvedBy.includes(props.me.principal.id);
  const answer = (approve: boolean) => () =>
    run<{ state: State }>(`/v1/requests/${id}/answer`, { approve, always }, ({ state }) => props.answered(state));
  useKeys({ a: mayApprove ? answer(true) : undefined, r: settled ? answer(false) : undefined });
  const needed = new Set(needs.map(({ by, count }) => (count > 1 ? `${count} of ${named(by)}` : named(by))));

  return (
    <article>
      <div class="heading">
        <h2 class="tool">{toolOf(tool)}</h2>
        <span class="badge ask">Waiting</span>
        {seesFlow(props.me, props.request) && <a href={href("decisions", rest.decision)}>See the flow</a>}
      </div>
      {reasons.map((reason) => (
        <p key={reason} class="note ask">
          {sentence(reason)}
        </p>
      ))}
      <dl class="facts">
        <Fact name="Goes to">
          {recipients.map(({ id, members }) => (
            <strong key={id}>
              {named(id)}
              {members && ` (${members.map(named).join(", ")})`}
            </strong>
          ))}
          {recipients.length === 0 && "nobody"}
        </Fact>
        <Fact name="Data from">{sources.map(toolOf).join(", ") || "no private source"}</Fact>
        <Fact name="Chosen at trust">
          <Trust trust={rest.trust} />
        </Fact>
        <Fact name="For">
          {named(principal.id)}
          {principal.tenant && ` of ${line(principal.tenant)}`}, in {line(conversation)}
        </Fact>
        <Fact name="Needs">
          {[...needed].join(" and ")}
          {approvedBy.length > 0 && ` (so far: ${approvedBy.map(named).join(", ")})`}
        </Fact>
        <Fact name="Expires">
          <Time at={rest.expires} />
        </Fact>
      </dl>
      <h3>Exactly what will run</h3>
      <dl class="arguments">
        {Object.entries(rest.args).map(([name, value]) => (
          <Fact key={name} name={line(name)}>
            <Data value={value} />
          </Fact>
        ))}
        {Object.keys(rest.args).length === 0 && <Fact name="No arguments" />}
      </dl>
      <Problem error={error} />
      <div class="actions">
        <button type="button" class="primary" disabled={!mayApprove} onClick={answer(true)}>
          {always ? "Approve for 30 days" : "Approve once"} <kbd>A</kbd>
        </button>
        <button type="button" class="danger" disabled={!settled} onClick={answer(false)}>
          Reject <kbd>R</kbd>
        </button>
        {rest.mayStand && (
          <label>
            <input type="checkbox" checked={always} onChange={() => setAlways(!always)} />
            Do not ask again for this source and recipient, or this value
          </label>
        )}
      </div>
    </article>
  );
}

export function Inbox(props: { place: Place; inbox: Loaded<Requests>; me: Me }): JSX.Element {
  const { place, inbox, me } = props;
  const [outcome, setOutcome] = useState<{ state: State; tool: string }>();
  const requests = inbox.data?.requests ?? [];
  const listed = requests.find(({ id }) => id === place.id);
  // A link may name a request of another page.
  const elsewhere = place.id && !listed && (inbox.data?.next || place.filters.after);
  const linked = useData<Requests>(elsewhere ? `/v1/requests${query({ id: place.id })}` : undefined, 2000);
  const chosen = listed ?? linked.data?.requests[0];
  useListKeys(
    requests.map(({ id }) => id),
    place,
  );
  function answered(state: State): void {
    setOutcome({ state, tool: toolOf(chosen?.tool ?? "") });
    inbox.reload();
    const next = requests.find((each) => each !== chosen && !each.approvedBy.includes(me.principal.id));
    location.replace(href("inbox", next?.id, next && place.filters));
  }
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), 5000);
    return () => clearTimeout(timer);
  }, [outcome]);

  const list = (
    <>
      <div class="heading">
        <h1>Inbox</h1>
      </div>
      <Problem error={inbox.error ?? linked.error} />
      <div class="rows">
        {requests.map(({ id, tool, principal, recipients, created, reasons }) => (
          <a key={id} class="row" href={href("inbox", id, place.filters)} aria-current={id === place.id}>
            <strong class="tool">{toolOf(tool)}</strong>
            <Time at={created} />
            <span class="wide">
              {named(principal.id)}
              {recipients.length > 0 && ` → ${recipients.map((each) => named(each.id)).join(", ")}`}
            </span>
            <span class="wide">{line(reasons[0] ?? "")}</span>
          </a>
        ))}
        {inbox.data && requests.length === 0 && (
          <Empty icon="inbox" title="Nothing waits for you">
            A call comes here when it fails a check that the policy lets you lift, with <code>ask</code>,{" "}
            <code>owners</code> or <code>confirm</code>.
          </Empty>
        )}
        <NextPage place={place} after={inbox.data?.next} />
      </div>
    </>
  );
  return (
    <>
      <Split chosen={place.id} back={href("inbox")} list={list}>
        {chosen && <Request key={chosen.id} request={chosen} me={me} answered={answered} />}
        {!chosen && (elsewhere ? linked : inbox).data && (
          <Empty icon="inbox" title={place.id ? "That request does not wait for you" : "Answer by keyboard"}>
            {place.id && "It has been answered, has expired, or is another person's. "}
            <kbd>J</kbd> and <kbd>K</kbd> move, <kbd>A</kbd> approves and <kbd>R</kbd> rejects.
          </Empty>
        )}
      </Split>
      <output class="toast">{outcome && `${outcome.tool}: ${OUTCOMES[outcome.state]}`}</output>
    </>
  );
}
