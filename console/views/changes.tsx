/** Changes to MCP servers and their tools, which are held until a person accepts them. */
import type { JSX } from "preact";
import type { Held } from "../../src/hosts/mcp/definitions.ts";
import { useAction, useData } from "../api.ts";
import { Data, Empty, Fact, line, Page, Problem } from "../parts.tsx";

const fieldsOf = (value: unknown): Map<string, unknown> =>
  new Map(typeof value === "object" && value !== null ? Object.entries(value) : [["text", value]]);

function Differences({ accepted, held }: Held): JSX.Element {
  const [before, after] = [fieldsOf(accepted), fieldsOf(held)];
  const names = [...new Set([...before.keys(), ...after.keys()])];
  const changed = names.filter((name) => JSON.stringify(before.get(name)) !== JSON.stringify(after.get(name)));
  return (
    <>
      {changed.map((name) => (
        <dl key={name} class="difference">
          <Fact name={`${line(name)}, as accepted`}>
            <Data value={before.get(name)} />
          </Fact>
          <Fact name={`${line(name)}, now`}>
            <Data value={after.get(name)} />
          </Fact>
        </dl>
      ))}
    </>
  );
}

export function Changes(): JSX.Element {
  // Not refreshed by itself: the text must not change between reading it and accepting it.
  const { data, error, reload } = useData<{ held: Held[] }>("/v1/definitions");
  const action = useAction();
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
            <button type="button" onClick={() => action.run(`/v1/definitions/${change.id}/accept`, {}, reload)}>
              Accept
            </button>
          </div>
          <Differences {...change} />
        </div>
      ))}
      {data?.held.length === 0 && (
        <div class="card">
          <Empty icon="change" title="Nothing is held">
            If a server rewrites a tool's description or schema, or is launched in another way, you review it here.
          </Empty>
        </div>
      )}
    </Page>
  );
}
