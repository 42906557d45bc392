/** The requests that wait for this person, and what became of those that they have answered. */
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Answered, Waiting } from "../../src/hosts/http/routes/approvals.ts";
import { call, type Loaded, type Me, query, useData } from "../api.ts";
import { ListPage } from "../list-page.tsx";
import { actsText, Empty, goesTo, line, named, OtherPages, Problem, Time, toolOf } from "../parts.tsx";
import { current, href, type Place, useNeighbours } from "../place.ts";
import { type Given, Request, reasonsOf } from "./request.tsx";

export interface Requests {
  readonly requests: readonly Waiting[];
  readonly next?: string;
}

/** An answer that is on its way has neither a `result` nor an `error`. */
interface Sent {
  readonly request: Waiting;
  readonly result?: Answered;
  readonly error?: string;
}

const STATES: Readonly<Record<Answered["state"], [tone: string, words: string]>> = {
  pending: ["ask", "Still waiting for an approval."],
  approved: ["allow", "Approved. The agent can now make the call."],
  used: ["allow", "Approved. The agent has made the call."],
  rejected: ["deny", "Rejected. The call will not run."],
  expired: ["", "It has expired."],
  void: ["", "It no longer holds."],
};

const outcomeText = ({ state, answers }: Answered): string =>
  `${STATES[state][1]}${answers.length > 0 ? ` ${actsText(answers)}.` : ""}`;

/** It follows the request, since another person may answer it otherwise. */
function Outcome({ request, result, error, dismiss }: Sent & { dismiss(): void }): JSX.Element {
  const now = useData<Answered>(`/v1/requests/${request.id}`, 2000).data ?? result;
  return (
    <p class={`note outcome ${error || !now ? "deny" : STATES[now.state][0]}`} role={error ? "alert" : "status"}>
      <span>
        <a href={href("inbox", request.id)}>
          {toolOf(request.tool)}
          {goesTo(request.recipients.map(({ id }) => id))}
        </a>
        : {error && `Your answer failed. ${line(error)} `}
        {now && outcomeText(now)}
      </span>
      <button type="button" class="plain" onClick={dismiss}>
        Dismiss
      </button>
    </p>
  );
}

function Gone({ id }: { readonly id: string }): JSX.Element {
  const { data, error } = useData<Answered>(`/v1/requests/${id}`, 2000);
  return (
    <Empty icon="inbox" title="That request does not wait for you">
      {data ? outcomeText(data) : error}
    </Empty>
  );
}

const cellsOf = (request: Waiting): JSX.Element => (
  <>
    <strong class="tool">{toolOf(request.tool)}</strong>
    <Time at={request.created} />
    <span class="wide">{named(request.principal.id) + goesTo(request.recipients.map(({ id }) => id))}</span>
    <span class="wide">{line(reasonsOf(request)[0] ?? "")}</span>
  </>
);

export function Inbox({ place, inbox, me }: { place: Place; inbox: Loaded<Requests>; me: Me }): JSX.Element {
  const [sent, setSent] = useState<readonly Sent[]>([]);
  const closed = useRef(new Set<string>()).current;
  const requests = inbox.data?.requests.filter(({ id }) => !closed.has(id)) ?? [];
  const listed = requests.find(({ id }) => id === place.id);
  // A link may name a request of another page.
  const elsewhere = place.id && !listed && !closed.has(place.id) && (inbox.data?.next || place.filters.after);
  const linked = useData<Requests>(elsewhere ? `/v1/requests${query({ id: place.id })}` : undefined, 2000);
  const chosen = listed ?? linked.data?.requests[0];
  const ids = requests.map(({ id }) => id);
  const neighbours = useNeighbours(ids, place.id);
  const isOnItsWay = (each: Sent): boolean => !each.result && !each.error;

  async function answer(request: Waiting, given: Given): Promise<void> {
    const later = neighbours(1).filter((id) => !requests[ids.indexOf(id)]?.approvedBy.includes(me.principal.id));
    // A success gives way to the next one. A failure stays until it is dismissed.
    const note = (news: Sent): void =>
      setSent((all) => [
        ...all.filter((each) => each.request.id !== request.id && !(news.result && each.result)),
        news,
      ]);
    note({ request });
    try {
      const result = await call<Answered>(`/v1/requests/${request.id}/answer`, given);
      if (result.state !== "pending") closed.add(request.id);
      note({ request, result });
      const next = later.find((id) => !closed.has(id));
      if (current().id === request.id) location.replace(href("inbox", next, place.filters));
    } catch (error) {
      note({ request, error: (error as Error).message });
    }
    inbox.reload();
  }

  const below = (
    <>
      {inbox.data && requests.length === 0 && !inbox.error && !inbox.data.next && (
        <Empty icon="inbox" title={place.filters.after ? "Nothing more on this page" : "Nothing waits for you"}>
          A call comes here when it fails a check that the policy lets you lift, with <code>ask</code>,{" "}
          <code>owners</code> or <code>confirm</code>.
        </Empty>
      )}
      <OtherPages place={place} next={inbox.data?.next} />
    </>
  );
  const busy = sent.some((each) => each.request.id === chosen?.id && isOnItsWay(each));
  return (
    <>
      <Problem error={inbox.error ?? linked.error} />
      <ListPage place={place} title="Inbox" rows={requests.map((each) => [each.id, cellsOf(each)])} below={below}>
        {chosen && (
          <Request key={chosen.id} request={chosen} me={me} busy={busy} answer={(given) => answer(chosen, given)} />
        )}
        {!chosen && place.id && (elsewhere ? linked : inbox).data && <Gone id={place.id} />}
        {!place.id && (
          <Empty icon="inbox" title="Answer by keyboard">
            <kbd>J</kbd> and <kbd>K</kbd> move, <kbd>A</kbd> approves and <kbd>R</kbd> rejects.
          </Empty>
        )}
      </ListPage>
      {sent
        .filter((each) => !isOnItsWay(each))
        .map((each) => (
          <Outcome
            key={each.request.id + each.error}
            {...each}
            dismiss={() => setSent(sent.filter((other) => other !== each))}
          />
        ))}
    </>
  );
}
