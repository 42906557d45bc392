/** The rules that interrupt most: where a change to the policy would save the most questions. */
import type { JSX } from "preact";
import type { interruptions } from "../../src/audit/queries.ts";
import { useData } from "../api.ts";
import { count, Empty, Page, Problem, sentence, toolOf } from "../parts.tsx";
import { href } from "../place.ts";

export function Rules(): JSX.Element {
  const { data, error } = useData<Awaited<ReturnType<typeof interruptions>>>("/v1/interruptions");
  const most = Math.max(1, ...(data?.rules.map(({ asks, denials }) => asks + denials) ?? []));
  const over = data ? `, over the last ${count(data.decisions, "decision")}` : "";
  return (
    <Page title="Rules that interrupt most" about={`What asked a person or denied a call${over}.`}>
      <Problem error={error} />
      <div class="card">
        {data?.rules.map(({ tool, text, asks, denials, last }) => (
          <a key={tool + text} class="item" href={href("decisions", last)}>
            <div>
              <strong class="tool">{toolOf(tool)}</strong>
              <p class="quiet">{sentence(text)}</p>
            </div>
            <div class="tallies">
              <div class="bar">
                <i class="ask" style={{ width: `${(100 * asks) / most}%` }} />
                <i class="deny" style={{ width: `${(100 * denials) / most}%` }} />
              </div>
              {[asks > 0 && `${asks} asked`, denials > 0 && `${denials} denied`].filter(Boolean).join(", ")}
            </div>
          </a>
        ))}
        {data?.rules.length === 0 && (
          <Empty icon="rules" title="Nothing has been stopped">
            Once calls are, the rules behind them are ranked here, so that you know which to tune first.
          </Empty>
        )}
      </div>
    </Page>
  );
}
