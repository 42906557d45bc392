/** The live stream of decisions, with filters. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Summary } from "../../src/audit/queries.ts";
import { call, query, repeat } from "../api.ts";
import { Empty, line, named, Problem, Split, Time, toolOf, Verdict } from "../parts.tsx";
import { href, type Place, useListKeys } from "../place.ts";
import { Decision } from "./decision.tsx";

interface Answer {
  readonly decisions: readonly Summary[];
  readonly latest: string;
  readonly older?: string;
  readonly more?: boolean;
}

interface Stream {
  readonly decisions?: readonly Summary[];
  readonly older?: string;
  readonly error?: string;
}

/** Past this many, the stream starts again from the newest page. */
const MOST_SHOWN = 500;
const VERDICTS = { "": "All", allow: "Allowed", ask: "Asked", deny: "Denied" };

function useStream(filters: Place["filters"]): Stream & { readonly live: boolean; showOlder(): void; resume(): void } {
  const [stream, setStream] = useState<Stream>({});
  const search = query(filters);
  // Whoever reads back through the log does not want it to move.
  const [pausedFor, setPausedFor] = useState<string>();
  const live = pausedFor !== search;
  const more = (cursor: object): Promise<Answer> =>
    call("/v1/decisions/search", { ...Object.fromEntries(new URLSearchParams(search)), ...cursor });
  const fail = (error: Error): void => setStream((last) => ({ ...last, error: error.message }));
  useEffect(() => {
    if (!live) return;
    let known: Answer | undefined;
    setPausedFor(undefined);
    setStream({});
    return repeat(1000, async (isCurrent) => {
      try {
        const news = known && (await more({ after: known.latest }));
        // A search by context may have found some that were made while it ran.
        const shown = new Set(known?.decisions.map(({ id }) => id));
        const added = news?.decisions.filter(({ id }) => !shown.has(id)) ?? [];
        const decisions = [...added.reverse(), ...(known?.decisions ?? [])];
        known =
          news && !news.more && decisions.length <= MOST_SHOWN
            ? { ...known, latest: news.latest, decisions }
            : await call<Answer>(`/v1/decisions${search}`);
        if (isCurrent()) setStream(known);
      } catch (error) {
        if (isCurrent()) fail(error as Error);
      }
    });
  }, [search, live]);

  function showOlder(): void {
    const { decisions = [], older } = stream;
    setPausedFor(search);
    more({ before: older }).then(
      (page) => setStream({ decisions: [...decisions, ...page.decisions], older: page.older }),
      fail,
    );
  }
  return { ...stream, live, showOlder, resume: () => setPausedFor(undefined) };
}

function Filters({ id, filters }: Place): JSX.Element {
  const withFilter = (name: string, value: string): string => href("decisions", id, { ...filters, [name]: value });
  return (
    <search class="filters">
      <div class="segments">
        {Object.entries(VERDICTS).map(([verdict, title]) => (
          <a key={verdict} href={withFilter("verdict", verdict)} aria-current={verdict === (filters.verdict ?? "")}>
            {title}
          </a>
        ))}
      </div>
      {["Tool", "Principal"].map((title) => (
        <input
          key={title + filters[title.toLowerCase()]}
          type="search"
          aria-label={title}
          placeholder={title}
          defaultValue={filters[title.toLowerCase()]}
          onChange={({ currentTarget }) => location.assign(withFilter(title.toLowerCase(), currentTarget.value.trim()))}
        />
      ))}
      {filters.context && (
        <a class="badge" href={withFilter("context", "")}>
          One context only ×
        </a>
      )}
    </search>
  );
}

export function Decisions({ place, approves }: { readonly place: Place; readonly approves: boolean }): JSX.Element {
  const { id, filters } = place;
  const { decisions, older, error, live, showOlder, resume } = useStream(filters);
  useListKeys(decisions?.map((each) => each.id) ?? [], place);
  const list = (
    <>
      <div class="heading">
        <h1>Decisions</h1>
        {live ? (
          !error && <span class="live">Live</span>
        ) : (
          <button type="button" class="plain" onClick={resume}>
            Back to live
          </button>
        )}
      </div>
      <Filters {...place} />
      <Problem error={error} />
      <div class="rows">
        {decisions?.map((each) => (
          <a key={each.id} class="row" href={href("decisions", each.id, filters)} aria-current={each.id === id}>
            <strong class="tool">{toolOf(each.tool)}</strong>
            <Verdict {...each} />
            <span>
              {named(each.principal)}
              {each.recipients.length > 0 && ` → ${each.recipients.map(named).join(", ")}`}
            </span>
            <Time at={each.at} />
            {each.failures[0] && <span class="wide">{line(each.failures[0].text)}</span>}
          </a>
        ))}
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
      </div>
    </>
  );
  return (
    <Split chosen={id} back={href("decisions", undefined, filters)} list={list}>
      {id ? (
        <Decision id={id} filters={filters} approves={approves} />
      ) : (
        <Empty icon="flow" title="See where the data came from">
          Choose a decision to draw its flow, from sources to sink. <kbd>J</kbd> and <kbd>K</kbd> move through the list.
        </Empty>
      )}
    </Split>
  );
}
