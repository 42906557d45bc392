/** One request. It can be approved once it has been on screen for a moment, and its end has been too. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Waiting } from "../../src/hosts/http/routes/approvals.ts";
import type { Answer } from "../../src/kernel/port.ts";
import { type Me, useSettled } from "../api.ts";
import { count, Data, Fact, line, named, sentence, Time, Trust, toolOf } from "../parts.tsx";
import { href, useKeys } from "../place.ts";

export type Given = Omit<Answer, "by">;
type Term = "always" | "forConversation";

const TERMS: Readonly<Record<Term, string>> = { forConversation: "for this conversation", always: "for 30 days" };
/** A request lists no more reasons than this. */
const MOST_REASONS = 8;

/** Authority over a request does not open the log. */
function seesFlow({ principal: own, roles }: Me, { principal }: Waiting): boolean {
  const isNear = own.tenant === principal.tenant && (own.id === principal.id || roles.includes("auditor"));
  return isNear || roles.includes("operator");
}

/** The model was told only a stranger's place in the list. An approver sees the whole call, and so the name. */
export const reasonsOf = ({ reasons, recipients }: Waiting): string[] =>
  reasons.map((reason) => reason.replace(/\brecipient (\d+)/, (words, n) => recipients[n - 1]?.id ?? words));

export function Request(props: { request: Waiting; me: Me; busy: boolean; answer(given: Given): void }): JSX.Element {
  const { request, me, busy } = props;
  const { id, tool, principal, recipients, needs, approvedBy, release, stands, args } = request;
  const [term, setTerm] = useState<Term>();
  const [isRead, setRead] = useState<boolean>();
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((seen) =>
      setRead((was) => was || seen.some((each) => each.isIntersecting)),
    );
    observer.observe(end.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  const mayReject = useSettled(id) && !busy;
  const mayApprove = mayReject && isRead && !approvedBy.includes(me.principal.id);
  const approve = (): void => props.answer({ approve: true, ...(term && { [term]: true }) });
  const reject = (): void => props.answer({ approve: false });
  useKeys({ a: mayApprove ? approve : undefined, r: mayReject ? reject : undefined });
  const needed = new Set(needs.map(({ by, count }) => (count > 1 ? `${count} of ${named(by)}` : named(by))));
  const lasts = request.lasts === "once" ? "once" : TERMS.forConversation;

  return (
    <article>
      <div class="heading">
        <h2 class="tool">{toolOf(tool)}</h2>
        <span class="badge ask">{busy ? "Sending your answer" : "Waiting"}</span>
        {seesFlow(me, request) && <a href={href("decisions", request.decision)}>See the flow</a>}
      </div>
      {reasonsOf(request).map((reason) => (
        <p key={reason} class="note ask">
          {sentence(reason)}
        </p>
      ))}
      {request.reasons.length >= MOST_REASONS && (
        <p class="quiet">There may be more reasons than these {MOST_REASONS}. An approval lifts them all.</p>
      )}
      {request.lasts !== "once" && (
        <p class="note">An approval also covers this conversation's later calls that fail in the same way.</p>
      )}
      <dl class="facts">
        <Fact name={release ? "Released to" : "Goes to"}>
          {recipients.map(({ id, members }) => (
            <strong key={id}>
              {named(id)}
              {members && ` (${members.map(named).join(", ")})`}
            </strong>
          ))}
          {recipients.length === 0 && "nobody"}
        </Fact>
        {release?.owner && <Fact name="Owner">{named(release.owner)}</Fact>}
        {release && <Fact name="Method">{release.method}</Fact>}
        {release?.purpose && (
          <Fact name="Holds">
            for {line(release.purpose)}, for {count(release.lasts / 3_600_000, "hour")}
          </Fact>
        )}
        <Fact name="Data from">{request.sources.map(toolOf).join(", ") || "no private source"}</Fact>
        <Fact name="Chosen at trust">
          <Trust trust={request.trust} />
        </Fact>
        <Fact name="For">
          {named(principal.id)}
          {principal.tenant && ` of ${line(principal.tenant)}`}, in {line(request.conversation)}
        </Fact>
        <Fact name="Needs">
          {[...needed].join(" and ")}
          {approvedBy.length > 0 && ` (so far: ${approvedBy.map(named).join(", ")})`}
        </Fact>
        <Fact name="Answer by">
          <Time at={request.expires} />
        </Fact>
      </dl>
      <h3>Exactly what will {release ? "be released" : "run"}</h3>
      <dl class="arguments">
        {Object.entries(args).map(([name, value]) => (
          <Fact key={name} name={line(name)}>
            <Data value={value} />
          </Fact>
        ))}
        {Object.keys(args).length === 0 && <Fact name="No arguments" />}
      </dl>
      <p class="note ask unread" hidden={isRead !== false}>
        There is more. Scroll to the end to approve it; the space bar scrolls too.
      </p>
      <div class="actions" ref={end}>
        <button type="button" class="primary" disabled={!mayApprove} onClick={approve}>
          Approve {term ? TERMS[term] : lasts} <kbd>A</kbd>
        </button>
        <button type="button" class="danger" disabled={!mayReject} onClick={reject}>
          Reject <kbd>R</kbd>
        </button>
        {(Object.keys(TERMS) as Term[])
          .filter((each) => stands[each].length > 0)
          .map((each) => (
            <label key={each}>
              <input
                type="checkbox"
                checked={term === each}
                onChange={() => setTerm(term === each ? undefined : each)}
              />
              Do not ask again {TERMS[each]}: {line(stands[each].join("; "))}
            </label>
          ))}
      </div>
    </article>
  );
}
