/** One decision: its five checks, and the flow that led to it. */
import type { JSX } from "preact";
import type { Explanation } from "../../src/audit/queries.ts";
import { useData } from "../api.ts";
import { Fact, Icon, line, named, Problem, sentence, Time, toolOf, Verdict } from "../parts.tsx";
import { href, type Place } from "../place.ts";
import { Graph } from "./graph.tsx";

const OUTCOMES = { pass: "passed", fail: "failed", unknown: "could not finish" };

export function Decision({
  id,
  filters,
  approves,
}: {
  id: string;
  filters: Place["filters"];
  approves: boolean;
}): JSX.Element {
  const { data, error } = useData<Explanation>(`/v1/decisions/${id}`);
  if (!data) return <Problem error={error} />;
  const { decision, checks, nodes, truncated } = data;
  const grants = nodes.at(-1)?.grants ?? [];
  return (
    <article>
      <div class="heading">
        <h2 class="tool">{toolOf(decision.tool)}</h2>
        <Verdict {...decision} />
        <Time at={decision.at} />
      </div>
      <ul class="checks" aria-label="Checks">
        {Object.entries(checks).map(([check, outcome]) => (
          <li
            key={check}
            class={`${outcome} ${outcome === "pass" ? "allow" : decision.verdict}`}
            aria-label={`${check} ${OUTCOMES[outcome]}`}
          >
            <Icon name={outcome} />
            {check}
          </li>
        ))}
      </ul>
      <Graph {...data} filters={filters} />
      {truncated && <p class="quiet">The flow has more steps than are drawn.</p>}
      {decision.failures.map(({ check, text }) => (
        <p key={text} class={`note ${decision.verdict}`}>
          <strong>{check}</strong> {sentence(text)}
        </p>
      ))}
      {grants.map((grant) => (
        <p key={grant} class="note allow">
          <strong>grant</strong> {sentence(grant)}
        </p>
      ))}
      <dl class="facts">
        <Fact name="Principal">{named(decision.principal)}</Fact>
        {decision.tenant && <Fact name="Tenant">{line(decision.tenant)}</Fact>}
        <Fact name="Task">{line(decision.task)}</Fact>
        {decision.purpose && <Fact name="Purpose">{line(decision.purpose)}</Fact>}
        <Fact name="Policy">
          <code>{decision.policy.slice(0, 8)}</code>
        </Fact>
        <Fact name="Context">
          <a href={href("contexts", decision.context)}>
            <code>{decision.context.slice(0, 8)}</code>
          </a>
        </Fact>
        {decision.request && (
          <Fact name="Request">
            <a href={approves ? href("inbox", decision.request) : undefined}>
              <code>{decision.request}</code>
            </a>
          </Fact>
        )}
      </dl>
    </article>
  );
}
