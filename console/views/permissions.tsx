/** Standing permissions, and ending them. */
import type { JSX } from "preact";
import type { Permission } from "../../src/kernel/grants/standing.ts";
import { query, useAction, useData } from "../api.ts";
import { Empty, line, NextPage, named, Page, Problem, Time, toolOf } from "../parts.tsx";
import type { Place } from "../place.ts";

function scopeOf({ source = "", recipient, argument }: Permission): string {
  if (recipient) return `may send data from ${toolOf(source)} to ${named(recipient)}`;
  return argument ? `may use the approved “${line(argument)}”` : "may run, in one conversation";
}

export function Permissions({ place }: { readonly place: Place }): JSX.Element {
  const { data, error, reload } = useData<{ permissions: (Permission & { mayRevoke: boolean })[]; next?: string }>(
    `/v1/permissions${query({ after: place.filters.after })}`,
    5000,
  );
  const action = useAction();
  return (
    <Page title="Standing permissions" about="Approvals that somebody let stand. Within one, nobody is asked again.">
      <Problem error={action.error ?? error} />
      <div class="card">
        {data?.permissions.map((each) => (
          <div key={each.key} class="item">
            <div>
              <strong class="tool">{toolOf(each.tool)}</strong> {scopeOf(each)}
              <p class="quiet">
                For {named(each.principal)}, by {each.by.map(named).join(", ")}, until <Time at={each.expires} />
              </p>
            </div>
            {each.mayRevoke && (
              <button
                type="button"
                class="danger"
                onClick={() => action.run(`/v1/permissions/${each.id}/revoke`, {}, reload)}
              >
                Revoke
              </button>
            )}
          </div>
        ))}
        {data?.permissions.length === 0 && (
          <Empty icon="permission" title="None stands">
            Tick “Do not ask again” as you approve a request, and it is listed here for thirty days.
          </Empty>
        )}
        <NextPage place={place} after={data?.next} />
      </div>
    </Page>
  );
}
