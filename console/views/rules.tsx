/** The rules that interrupt most: where a change to the policy would save the most questions. */
import type { JSX } from "preact";
import type { Interruption, interruptions } from "../../src/audit/queries.ts";
import { useData } from "../api.ts";
import { count, Empty, Page, Problem, sentence, toolOf } from "../parts.tsx";
import { href } from "../place.ts";
import { PolicyEntries } from "./policy-entries.tsx";

const talliesOf = ({ asks, denials, observed }: Interruption): [tone: string, count: number, words: string][] => [
  ["ask", asks, "asked"],
  ["deny", denials, "denied"],
  ["allow", observed, "ran, only observed"],
];

export function Rules({ operates }: { readonly operates: boolean }): JSX.Element {
  const { data, error } = useData<Awaited<ReturnType<typeof interruptions>>>("/v1/interruptions");
  const most = Math.max(1, ...(data?.rules.map(({ asks, denials, observed }) => asks + denials + observed) ?? []));
  const over = data ? `, over ${data.complete ? "all" : "the latest"} ${count(data.decisions, "decision")}` : "";
  return (
    <Page title="Rules that interrupt most" about={`What asked a person or denied a call, or would have${over}.`}>
      <Problem error={error} />
      <div class="card">
        {data?.rules.map((rule) => (
          <div key={rule.tool + rule.text} class="item rule">
            <div>
              <a href={href("decisions", undefined, { tool: rule.tool, rule: rule.text })}>
                <strong class="tool">{toolOf(rule.tool)}</strong>
                <p class="quiet">{sentence(rule.text)}</p>
              </a>
              {operates && <PolicyEntries tool={rule.tool} source={rule.source} />}
            </div>
            <div class="tallies">
              <div class="bar">
                {talliesOf(rule).map(([tone, n]) => (
                  <i key={tone} class={tone} style={{ width: `${(100 * n) / most}%` }} />
                ))}
              </div>
              {talliesOf(rule)
                .flatMap(([, n, words]) => (n > 0 ? `${n} ${words}` : []))
                .join(", ")}
            </div>
          </div>
        ))}
        {data?.rules.length === 0 && (
          <Empty icon="rules" title={data.complete ? "Nothing has been stopped" : "Nothing has been stopped lately"}>
            Once calls are, the rules behind them are ranked here, so that you know which to tune first.
          </Empty>
        )}
      </div>
      {data && !data.complete && (
        <a class="more" href={href("decisions", undefined, { refused: "true" })}>
          See every refusal, however old
        </a>
      )}
    </Page>
  );
}
