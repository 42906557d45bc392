/** Contexts: each one's label, the reads that raised it, and the reset. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Act } from "../../src/audit/events.ts";
import type { Status } from "../../src/explain/status.ts";
import { call, query, useAction, useData, useSettled } from "../api.ts";
import { ListPage } from "../list-page.tsx";
import { count, Empty, Fact, line, named, OtherPages, Problem, SearchField, Time, Trust, toolOf } from "../parts.tsx";
import { href, type Place } from "../place.ts";

type Row = Pick<Status, "context" | "principal" | "conversation" | "trust" | "restrictions"> & {
  created: number;
  resets: number;
};

/** A status names no more reads than this. */
const MOST_READS = 20;

const readers = (restrictions: number): string => (restrictions === 0 ? "anyone" : count(restrictions, "restriction"));

function Context({ id, changed }: { readonly id: string; changed(): void }): JSX.Element {
  const { data, error, reload } = useData<Status & { mayReset: boolean; resets: Act[] }>(`/v1/contexts/${id}`, 3000);
  const [step, setStep] = useState<"confirm" | "done">();
  const action = useAction();
  const settled = useSettled(step);
  if (!data) return <Problem error={error} />;
  const { lowered, restricted, trust } = data;
  const reads = [
    ...restricted,
    ...(lowered && !restricted.some((each) => each.decision === lowered.decision) ? [lowered] : []),
  ];
  const reset = (): Promise<void> =>
    action.run(async () => {
      await call(`/v1/contexts/${id}/reset`, {});
      setStep("done");
      reload();
      changed();
    });
  return (
    <article>
      <div class="heading">
        <h2>{line(data.conversation)}</h2>
        <a href={href("decisions", undefined, { context: id })}>See its decisions</a>
      </div>
      <dl class="facts">
        <Fact name="Principal">{named(data.principal.id)}</Fact>
        <Fact name="Trust">
          <Trust trust={trust} />
        </Fact>
        <Fact name="Readers">{readers(data.restrictions)}</Fact>
        <Fact name="Waiting">{count(data.pending.length, "request")}</Fact>
      </dl>
      {data.resets.map(({ by, at }) => (
        <p key={at} class="note">
          Reset by {named(by)} at <Time at={at} />. What it had read before that no longer counts.
        </p>
      ))}
      <h3>What raised its label</h3>
      <div class="card">
        {reads
          .sort((a, b) => b.at - a.at)
          .map((read) => (
            <a key={read.decision} class="row" href={href("decisions", read.decision)}>
              <strong class="tool">{toolOf(read.tool)}</strong>
              <Time at={read.at} />
              <span class="wide">
                {restricted.some((each) => each === read) && "Narrowed its readers. "}
                {read.decision === lowered?.decision && `Lowered its trust to ${trust}.`}
              </span>
            </a>
          ))}
        {restricted.length >= MOST_READS && (
          <a class="row" href={href("decisions", undefined, { context: id })}>
            Only the latest {MOST_READS} reads that narrowed its readers are listed. See all its decisions.
          </a>
        )}
        {reads.length === 0 && <p class="row quiet">Nothing: it holds no private or less trusted data.</p>}
      </div>
      <Problem error={action.error ?? error} />
      {step && (
        <p class={`note ${step === "done" ? "allow" : "ask"}`} role="status">
          {step === "done"
            ? "Reset. Now start a new chat: the old one still holds the data."
            : "A reset clears this label, and voids the context's handles and requests. The model still holds what it has read, so reset only if you then start a new chat."}
        </p>
      )}
      {data.mayReset && (
        <div class="actions">
          {step === "confirm" ? (
            <>
              <button type="button" onClick={() => setStep(undefined)}>
                Cancel
              </button>
              <button type="button" class="danger" disabled={!settled || action.busy} onClick={reset}>
                Reset it
              </button>
            </>
          ) : (
            <button type="button" onClick={() => setStep("confirm")}>
              Reset…
            </button>
          )}
        </div>
      )}
    </article>
  );
}

const cellsOf = ({ conversation, principal, trust, restrictions, created, resets }: Row): JSX.Element => (
  <>
    <strong>{line(conversation)}</strong>
    <Trust trust={trust} />
    <span>
      {named(principal.id)} · {readers(restrictions)}
      {resets > 0 && ` · ${count(resets, "reset")}`}
    </span>
    <Time at={created} />
  </>
);

export function Contexts({ place }: { readonly place: Place }): JSX.Element {
  const { id, filters } = place;
  const path = `/v1/contexts${query({ after: filters.after, text: filters.text })}`;
  const { data, error, reload } = useData<{ contexts: Row[]; next?: string; total: number }>(path, 15_000);
  const above = (
    <>
      <search class="filters">
        <SearchField
          key={filters.text}
          class="wide"
          title="Conversation or principal"
          defaultValue={filters.text}
          onChange={({ currentTarget }) => location.assign(href("contexts", id, { text: currentTarget.value.trim() }))}
        />
      </search>
      <Problem error={error} />
    </>
  );
  const below = (
    <>
      {data?.total === 0 && (
        <Empty icon="context" title={filters.text ? "Nothing matches" : "No contexts yet"}>
          Each conversation gets one when its first task starts.
        </Empty>
      )}
      <OtherPages place={place} next={data?.next} />
    </>
  );
  const total = data && <span class="quiet">{data.total.toLocaleString("en")}, the newest first</span>;
  const rows = data?.contexts.map((each) => [each.context, cellsOf(each)] as const) ?? [];
  return (
    <ListPage place={place} title="Contexts" beside={total} above={above} rows={rows} below={below}>
      {id ? (
        <Context key={id} id={id} changed={reload} />
      ) : (
        <Empty icon="context" title="One label for each conversation">
          It is the join of all that the model has read. Choose a context to see which reads raised it.
        </Empty>
      )}
    </ListPage>
  );
}
