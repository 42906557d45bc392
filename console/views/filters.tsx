/** What the list of decisions is narrowed to, and its export. */
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { download, type Me, query, useAction } from "../api.ts";
import { line, Problem, SearchField, Segments } from "../parts.tsx";
import { href, type Place } from "../place.ts";

const VERDICTS = { "": "All", allow: "Allowed", ask: "Asked", deny: "Denied" };
const MAIN = { text: "Tool or person", owner: "Owner of the data" };
const MORE = { source: "Source tool", record: "Record", since: "Since (7d, 2027-01-31)", until: "Until" };
const FLAGS = { effect: "Effects only", granted: "By approval or release" };

export function Filters({ place: { id, filters }, me }: { readonly place: Place; readonly me: Me }): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const saving = useAction();
  /** Every field is read afresh: on a phone, a tap may come before the field that was typed in has reported. */
  function apply(changed: Place["filters"] = {}): void {
    const typed = [...new FormData(form.current as HTMLFormElement)].map(([name, text]) => [name, `${text}`.trim()]);
    location.assign(href("decisions", id, { ...filters, ...Object.fromEntries(typed), ...changed }));
  }
  const read = (): void => apply();
  const inputs = (titles: Record<string, string>): JSX.Element[] =>
    Object.entries(titles).map(([name, title]) => (
      <SearchField key={name + filters[name]} name={name} title={title} defaultValue={filters[name]} onChange={read} />
    ));
  const others = Object.keys(filters).filter((name) => !(name in { ...MAIN, ...MORE, ...FLAGS, verdict: "" }));
  const save = (format: string, file: string) => () =>
    saving.run(() => download(`/v1/exports/${format}${query(filters)}`, file));
  const isNarrowed = useRef(Object.keys({ ...MORE, ...FLAGS }).some((name) => filters[name]));
  return (
    <search>
      <form class="filters" ref={form} onSubmit={(event) => event.preventDefault()}>
        <Segments titles={VERDICTS} chosen={filters.verdict ?? ""} choose={(verdict) => apply({ verdict })} />
        {inputs(MAIN)}
        <details class="wide" open={isNarrowed.current}>
          <summary>More filters, and export</summary>
          <div>
            {inputs(MORE)}
            {Object.entries(FLAGS).map(([name, title]) => (
              <label key={name}>
                <input
                  type="checkbox"
                  checked={filters[name] === "true"}
                  onChange={() => apply({ [name]: filters[name] === "true" ? "" : "true" })}
                />{" "}
                {title}
              </label>
            ))}
            <button type="button" disabled={saving.busy} onClick={save("csv", "decisions.csv")}>
              Export CSV
            </button>
            {me.roles.some((role) => role === "auditor" || role === "operator") && (
              <button type="button" disabled={saving.busy} onClick={save("bundle", "bundle.json")}>
                Export bundle
              </button>
            )}
          </div>
        </details>
        {others.map((name) => (
          <a key={name} class="badge wide" href={href("decisions", id, { ...filters, [name]: "" })}>
            {line(`${name}: ${filters[name]}`)} ×
          </a>
        ))}
        <div class="wide" hidden={!saving.error}>
          <Problem error={saving.error} />
        </div>
      </form>
    </search>
  );
}
