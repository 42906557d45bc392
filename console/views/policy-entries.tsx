/** Where the policy says what it does of a tool and of a source, for an operator. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { PolicyEntry } from "../../src/audit/policy-entry.ts";
import { query, useData } from "../api.ts";
import { Data, line, Problem } from "../parts.tsx";

export function PolicyEntries(asked: { tool: string; source?: string; version?: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const { data, error } = useData<{ entries: PolicyEntry[] }>(isOpen ? `/v1/policy/entries${query(asked)}` : undefined);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>What the policy says</summary>
      <Problem error={error} />
      {data?.entries.map((entry) => (
        <div key={entry.tool} class="entry">
          <code class="quiet">{line(`${entry.file}:${entry.line}`)}</code>
          <Data value={entry.text} />
        </div>
      ))}
      {data?.entries.length === 0 && <p class="quiet">It has no entry of this name.</p>}
    </details>
  );
}
