/** Changes to MCP servers and their tools, which are held until a person accepts them. */
import type { JSX } from "preact";
import { visibleText } from "../../src/evidence/visible.ts";
import type { Held } from "../../src/hosts/mcp/definitions.ts";
import { call, useAction, useData, useSettled } from "../api.ts";
import { Empty, Fact, line, Page, Problem } from "../parts.tsx";

const fieldsOf = (value: unknown): Map<string, unknown> =>
  new Map(
    typeof value === "object" && value !== null ? Object.entries(value) : value === undefined ? [] : [["text", value]],
  );

const wordsOf = (value: unknown): string[] =>
  value === undefined
    ? []
    : visibleText(typeof value === "string" ? value : JSON.stringify(value, null, 1)).split(/(?<=\s)|(?=\s)/);

/** All of a value, with what lies between the start and the end that it shares with the other marked. */
function Marked({ value, other, as: Mark }: { value: unknown; other: unknown; as: "del" | "ins" }): JSX.Element {
  const [words, others] = [wordsOf(value), wordsOf(other)];
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) end++;
  const part = (from: number, to?: number): string => words.slice(from, to).join("");
  return (
    <pre>
      {part(0, start)}
      <Mark class={Mark === "del" ? "deny" : "ask"}>{part(start, words.length - end)}</Mark>
      {part(words.length - end)}
      {value === undefined && <span class="quiet">Not there</span>}
    </pre>
  );
}

function Differences({ accepted, held }: Held): JSX.Element {
  const [before, after] = [fieldsOf(accepted), fieldsOf(held)];
  const names = [...new Set([...before.keys(), ...after.keys()])];
  const changed = names.filter((name) => JSON.stringify(before.get(name)) !== JSON.stringify(after.get(name)));
  return (
    <>
      {changed.map((name) => (
        <dl key={name} class="difference">
          <Fact name={`${line(name)}, as accepted`}>
            <Marked value={before.get(name)} other={after.get(name)} as="del" />
          </Fact>
          <Fact name={`${line(name)}, now`}>
            <Marked value={after.get(name)} other={before.get(name)} as="ins" />
          </Fact>
        </dl>
      ))}
    </>
  );
}

export function Changes(): JSX.Element {
  const { data, error, reload } = useData<{ held: Held[] }>("/v1/definitions", 3000);
  const action = useAction();
  // A change's id covers its text, so what is accepted is what has been on screen.
  const settled = useSettled(action.busy ? undefined : data?.held.map(({ id }) => id).join());
  const accept = ({ id }: Held): Promise<void> =>
    action.run(() => call(`/v1/definitions/${id}/accept`, {}).then(reload));
  return (
    <Page
      title="Held tool changes"
      about="What a server has changed since you first saw it. No model sees it until you accept."
    >
      <Problem error={action.error ?? error} />
      {data?.held.map((change) => (
        <div key={change.id} class="card">
          <div class="item">
            <div>
              <strong class="tool">{line(change.name || change.kind)}</strong>
              <p class="quiet">
                In the {change.kind} of the server {line(change.server)}
              </p>
            </div>
            <button type="button" disabled={!settled} onClick={() => accept(change)}>
              Accept
            </button>
          </div>
          <Differences {...change} />
        </div>
      ))}
      {data?.held.length === 0 && !error && (
        <div class="card">
          <Empty icon="change" title="Nothing is held">
            If a server rewrites a tool's description or schema, or is launched in another way, you review it here.
          </Empty>
        </div>
      )}
    </Page>
  );
}
