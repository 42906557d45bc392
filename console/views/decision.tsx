/** One decision: first why it went as it did and to whom, and then the flow that led to it. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Explanation } from "../../src/audit/queries.ts";
import { type Me, useData } from "../api.ts";
import {
  actsText,
  count,
  Fact,
  Folded,
  Icon,
  line,
  named,
  Problem,
  sentence,
  Time,
  toolOf,
  Verdict,
} from "../parts.tsx";
import { href, type Place } from "../place.ts";
import { Graph, readersOf, sourcesOf } from "./graph.tsx";
import { PolicyEntries } from "./policy-entries.tsx";

const OUTCOMES = { pass: "passed", fail: "failed", unknown: "could not finish" };

function Reasons({ decision, unlisted, advice, answers, nodes }: Explanation): JSX.Element {
  const note = (tone: string, kind: string, text: string): JSX.Element => (
    <p key={text} class={`note ${tone}`}>
      <strong>{kind}</strong> {sentence(text)}
    </p>
  );
  const reasons = decision.failures.map(({ check, text }) => note(decision.verdict, check, text));
  if (unlisted > 0) reasons.push(note("", "more", `${count(unlisted, "further failure")} are not listed`));
  const waits = decision.verdict === "ask" && !decision.observed && decision.request && answers.length === 0;
  return (
    <>
      <Folded items={reasons} first={3} noun="reason" />
      {advice.map((text) => note("", "remedy", text))}
      {waits &&
        note("", "remedy", "Nobody has answered its request. An approver can do so in the inbox, until it expires")}
      {answers.length > 0 &&
        note(answers.some(({ act }) => act === "reject") ? "deny" : "allow", "answers", actsText(answers))}
      {nodes.at(-1)?.grants.map((grant) => note("allow", "grant", grant))}
    </>
  );
}

function Sources({ nodes, filters }: Pick<Explanation, "nodes"> & Pick<Place, "filters">): JSX.Element {
  const sources = sourcesOf(nodes);
  return (
    <details hidden={sources.length === 0}>
      <summary>{count(sources.length, "source")}, in full</summary>
      <div class="card">
        {sources.map((node) => (
          <a key={node.id} class="item" href={node.verdict && href("decisions", node.id, filters)}>
            <div>
              <strong class="tool">{toolOf(node.tool)}</strong> {line(node.record ?? "")}
              <p class="quiet">{line(node.restrictions.map(({ text }) => text).join("; ")) || readersOf(node)}</p>
            </div>
            {node.blamed && <span class="badge deny">a cause</span>}
          </a>
        ))}
      </div>
    </details>
  );
}

export function Decision({ id, filters, me }: { id: string; filters: Place["filters"]; me: Me }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const { data, error } = useData<Explanation>(`/v1/decisions/${id}`, isOpen ? 3000 : undefined);
  // Only the answers to a request can change.
  useEffect(() => setOpen(data?.decision.verdict === "ask"), [data?.decision.verdict]);
  if (!data) return <Problem error={error} />;
  const { decision, checks, nodes, truncated } = data;
  const { receipt, record } = nodes.at(-1) ?? {};
  const isWhole = Object.keys(checks).length > 0;
  const fails = (name: string): boolean => decision.failures.some(({ recipient }) => recipient === name);
  const recipients = decision.recipients.toSorted((a, b) => Number(fails(b)) - Number(fails(a)));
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
      <Problem error={error} />
      <Reasons {...data} />
      <dl class="facts" hidden={recipients.length === 0 && !record}>
        {record && <Fact name="Read">{line(record)}</Fact>}
        {recipients.length > 0 && (
          <Fact name={receipt ? "Released to" : "To"}>
            <Folded
              first={5}
              noun="recipient"
              items={recipients.map((name) => (
                <strong key={name}>
                  {named(name)} {fails(name) && <span class="badge deny">not a reader</span>}
                </strong>
              ))}
            />
          </Fact>
        )}
        {receipt?.owners && <Fact name="Owner">{receipt.owners.map(named).join(", ")}</Fact>}
        {receipt && <Fact name="Method">{line(receipt.method)}</Fact>}
        {receipt?.expires && (
          <Fact name="Until">
            <Time at={receipt.expires} />
          </Fact>
        )}
      </dl>
      <Graph flow={data} filters={filters} />
      {truncated && <p class="quiet">Earlier reads are left out. The context's decisions list them all.</p>}
      {!isWhole && <p class="quiet">This call was made in another tenant. Only what bears on your data is shown.</p>}
      <Sources nodes={nodes} filters={filters} />
      {me.roles.includes("operator") && (
        <PolicyEntries tool={decision.tool} source={decision.failures[0]?.source} version={decision.policy} />
      )}
      <dl class="facts">
        <Fact name="Principal">{named(decision.principal)}</Fact>
        {decision.tenant && <Fact name="Tenant">{line(decision.tenant)}</Fact>}
        {decision.task && <Fact name="Task">{line(decision.task)}</Fact>}
        {decision.purpose && <Fact name="Purpose">{line(decision.purpose)}</Fact>}
        <Fact name="Policy">
          <code>{decision.policy.slice(0, 8)}</code>
        </Fact>
        <Fact name="Context">
          <a href={isWhole ? href("contexts", decision.context) : undefined}>
            <code>{decision.context.slice(0, 8)}</code>
          </a>
        </Fact>
        {decision.request && (
          <Fact name="Request">
            <a href={me.roles.includes("approver") ? href("inbox", decision.request) : undefined}>
              <code>{decision.request}</code>
            </a>
          </Fact>
        )}
      </dl>
    </article>
  );
}
