/** The live stream of decisions, with filters. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Summary } from "../../src/audit/queries.ts";
import { call, type Me, query, repeat, SEARCH } from "../api.ts";
import { ListPage } from "../list-page.tsx";
import { Empty, goesTo, line, named, Problem, Time, toolOf, Verdict } from "../parts.tsx";
import { anchorOf, href, type Place } from "../place.ts";
import { Decision } from "./decision.tsx";
import { Filters } from "./filters.tsx";

interface Answer {
  readonly decisions: readonly Summary[];
  readonly latest: string;
  readonly older?: string;
  readonly more?: boolean;
}

/** Past this many, new decisions are no longer added to a list that has been scrolled, and any other starts afresh. */
const MOST_SHOWN = 1000;

type Stream = Partial<Answer> & { readonly error?: string; readonly isPaused?: boolean };

/** Each once, though one that was made during a search may come twice. */
const merged = (...lists: (readonly Summary[])[]): Summary[] => [
  ...new Map(lists.flat().map((each) => [each.id, each])).values(),
];

function useStream(place: Place): Stream & { showOlder(): void } {
  const search = query(place.filters);
  const [, redraw] = useState<Stream>();
  const shown = useRef({ search, stream: {} as Stream });
  if (shown.current.search !== search) shown.current = { search, stream: {} };
  // An answer that comes after the filters have changed goes into a stream that is no longer shown.
  const own = shown.current;
  function update(change: Stream): void {
    own.stream = { ...own.stream, error: undefined, ...change };
    redraw(own.stream);
  }
  const fail = ({ message }: Error): void => update({ error: message });
  const page = (cursor: object): Promise<Answer> =>
    call(SEARCH, { ...Object.fromEntries(new URLSearchParams(search)), ...cursor });

  async function readOlder(): Promise<void> {
    const before = own.stream.older;
    const { decisions, older } = await page({ before });
    if (own.stream.older === before) update({ decisions: merged(own.stream.decisions ?? [], decisions), older });
  }

  async function refresh(): Promise<void> {
    const { decisions = [], latest } = own.stream;
    const [anchor] = anchorOf(place) ?? [];
    const isFull = decisions.length > MOST_SHOWN;
    if (!latest || (isFull && !anchor)) update({ older: undefined, isPaused: false, ...(await page({})) });
    else if (isFull) return update({ isPaused: true });
    else {
      const news = await page({ after: latest });
      if (news.more && !anchor) return update({ older: undefined, ...(await page({})) });
      return update({
        latest: news.latest,
        decisions: merged(news.decisions.toReversed(), own.stream.decisions ?? []),
      });
    }
    // After a reload, the row that the viewer had reached may lie some pages back.
    const isReached = (): boolean => !anchor || !!own.stream.decisions?.some(({ id }) => id === anchor);
    for (let pages = 0; pages < MOST_SHOWN / 50 && own.stream.older && !isReached(); pages++) await readOlder();
  }
  useEffect(() => repeat(1000, () => refresh().catch(fail)), [search]);
  return { ...own.stream, showOlder: () => readOlder().catch(fail) };
}

const cellsOf = (decision: Summary): JSX.Element => (
  <>
    <strong class="tool">{toolOf(decision.tool)}</strong>
    <Verdict {...decision} />
    <span>{named(decision.principal) + goesTo(decision.recipients)}</span>
    <Time at={decision.at} />
    {decision.record && <span class="wide">{line(Object.values(decision.record).join(", "))}</span>}
    {decision.failures[0] && <span class="wide">{line(decision.failures[0].text)}</span>}
  </>
);

export function Decisions({ place, me }: { readonly place: Place; readonly me: Me }): JSX.Element {
  const { id, filters } = place;
  const { decisions, older, error, isPaused, showOlder } = useStream(place);
  const live = !error && <span class="live">Live</span>;
  const state = isPaused ? <span class="quiet">Scroll to the top for new ones</span> : live;
  const above = (
    <>
      <Filters place={place} me={me} />
      <Problem error={error} />
    </>
  );
  const below = (
    <>
      {decisions?.length === 0 &&
        (older || Object.values(filters).some(Boolean) ? (
          <Empty icon="flow" title={older ? "Nothing recent matches" : "Nothing matches"}>
            <a href={href("decisions")}>Clear the filters</a>, or wait: new decisions appear as they are made.
          </Empty>
        ) : (
          <Empty icon="flow" title="No decisions yet">
            Let an agent call a tool through the gateway, a hook or the API, and it appears here at once.
          </Empty>
        ))}
      {older && (
        <button type="button" class="more" onClick={showOlder}>
          Show older
        </button>
      )}
    </>
  );
  const rows = decisions?.map((each) => [each.id, cellsOf(each)] as const) ?? [];
  return (
    <ListPage place={place} title="Decisions" beside={state} above={above} rows={rows} below={below}>
      {id ? (
        <Decision id={id} filters={filters} me={me} />
      ) : (
        <Empty icon="flow" title="See where the data came from">
          Choose a decision to draw its flow, from sources to sink. <kbd>J</kbd> and <kbd>K</kbd> move through the list.
        </Empty>
      )}
    </ListPage>
  );
}
