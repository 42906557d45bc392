/** The table of `mayflow flows`: what the policy does with each source's data at each sink, before any call is made. */
import type { JSX } from "preact";
import type { FlowTable, Outcome } from "../../src/flows/table.ts";
import { useData } from "../api.ts";
import { count, Empty, line, Page, Problem, Segments, Trust, toolOf } from "../parts.tsx";
import { href, type Place } from "../place.ts";

const WORDS = { allow: "passes", ask: "asks", deny: "refused", unknown: "unknown" };
const CONTEXTS = { trusted: "Trusted context", hijacked: "After an outsider's text" };

const Cell = ({ verdict, best }: Outcome): JSX.Element => (
  <td>
    <span class={`badge ${verdict}`}>{WORDS[verdict]}</span>
    {best !== verdict && <small>at best: {WORDS[best]}</small>}
  </td>
);

const Tools = ({ tools }: { readonly tools: readonly string[] }): JSX.Element => (
  <strong class="tool">{tools.map(toolOf).join(", ")}</strong>
);

export function Flows({ place }: { readonly place: Place }): JSX.Element {
  const { data, error } = useData<FlowTable & { attacker: string[] }>("/v1/policy/flows", 10_000);
  const context = place.filters.context === "hijacked" ? "hijacked" : "trusted";
  const choose = (context: string): void => location.assign(href("flows", undefined, { context }));
  return (
    <Page
      title="Where data can go"
      about="From the policy alone. “At best” is what an opt-in, another case or one part of a result can get."
    >
      <Problem error={error} />
      <Segments titles={CONTEXTS} chosen={context} choose={choose} />
      <div class="card flows">
        <table hidden={!data?.sources.length}>
          <tr>
            <th>
              Data from
              <small>{count(data?.sinks.length ?? 0, "column")}: scroll sideways for any out of sight</small>
            </th>
            {data?.sinks.map(({ tools, to }) => (
              <th key={tools + to} scope="col">
                <Tools tools={tools} />
                <small>to {line(to)}</small>
              </th>
            ))}
          </tr>
          {data?.sources.map(({ tools, readers, trust, cells }) => (
            <tr key={tools[0]}>
              <th scope="row">
                <Tools tools={tools} /> <Trust trust={trust} />
                <small>for {line(readers)}</small>
              </th>
              {cells.map((cell, i) => (
                <Cell key={data.sinks[i]} {...cell[context]} />
              ))}
            </tr>
          ))}
        </table>
        {data?.sources.length === 0 && <Empty icon="table" title="No tool yields data" />}
      </div>
      <pre class="card entry">{data?.attacker.map(line).join("\n").trim()}</pre>
    </Page>
  );
}
