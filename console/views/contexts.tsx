/** Contexts: each one's label, the reads that raised it, and the reset. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Status } from "../../src/kernel/state/status.ts";
import { query, useAction, useData } from "../api.ts";
import { count, Empty, Fact, line, NextPage, named, Problem, Split, Time, Trust, toolOf } from "../parts.tsx";
import { href, type Place, useListKeys } from "../place.ts";

type Row = Pick<Status, "context" | "principal" | "conversation" | "trust" | "restrictions"> & { created: number };

const readers = (restrictions: number): string => (restrictions === 0 ? "anyone" : count(restrictions, "restriction"));

function Context({ id, changed }: { readonly id: string; changed(): void }): JSX.Element {
  const { data, error, reload } = useData<Status & { mayReset: boolean }>(`/v1/contexts/${id}`, 3000);
  const [step, setStep] = useState<"confirm" | "done">();
  const action = useAction();
  if (!data) return <Problem error={error} />;
  const { lowered, restricted, trust } = data;
  const reads = [
    ...restricted,
    ...(lowered && !restricted.some((each) => each.decision === lowered.decision) ? [lowered] : []),
  ];
  const reset = (): Promise<void> =>
    action.run(`/v1/contexts/${id}/reset`, {}, () => {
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
        {reads.length === 0 && <p class="row quiet">Nothing: it has read no private or less trusted data.</p>}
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
              <button type="button" class="danger" onClick={reset}>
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

export function Contexts({ place }: { readonly place: Place }): JSX.Element {
  const { id, filters } = place;
  const path = `/v1/contexts${query({ after: filters.after })}`;
  const { data, error, reload } = useData<{ contexts: Row[]; next?: string }>(path, 15_000);
  const contexts = data?.contexts.toSorted((a, b) => b.created - a.created) ?? [];
  useListKeys(
    contexts.map(({ context }) => context),
    place,
  );
  const list = (
    <>
      <div class="heading">
        <h1>Contexts</h1>
      </div>
      <Problem error={error} />
      <div class="rows">
        {contexts.map(({ context, conversation, principal, trust, restrictions }) => (
          <a key={context} class="row" href={href("contexts", context, filters)} aria-current={context === id}>
            <strong>{line(conversation)}</strong>
            <Trust trust={trust} />
            <span>{named(principal.id)}</span>
            <span>{readers(restrictions)}</span>
          </a>
        ))}
        {data && contexts.length === 0 && (
          <Empty icon="context" title="No contexts yet">
            Each conversation gets one when its first task starts.
          </Empty>
        )}
        <NextPage place={place} after={data?.next} />
      </div>
    </>
  );
  return (
    <Split chosen={id} back={href("contexts", undefined, filters)} list={list}>
      {id ? (
        <Context key={id} id={id} changed={reload} />
      ) : (
        <Empty icon="context" title="One label for each conversation">
          It is the join of all that the model has read. Choose a context to see which reads raised it.
        </Empty>
      )}
    </Split>
  );
}
