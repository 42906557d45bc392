/** Standing permissions, and ending them. All that one approval left is one item, since it is revoked as one. */
import type { JSX } from "preact";
import type { Permission } from "../../src/kernel/grants/standing.ts";
import { call, query, useAction, useData, useSettled } from "../api.ts";
import { Empty, line, named, OtherPages, Page, Problem, Time, toolOf } from "../parts.tsx";
import type { Place } from "../place.ts";

type Listed = Omit<Permission, "value"> & { readonly value?: unknown; readonly mayRevoke: boolean };

function scopeOf({ tool, source = "", recipient, argument, value, sites, automatic }: Listed): string {
  const by = automatic ? toolOf(tool) : "Any tool";
  if (recipient) return `${by} may send data from ${toolOf(source)} to ${named(recipient)}`;
  if (sites) return `Any page of ${line(sites.join(" or "))} may be used`;
  if (!argument) return `${toolOf(tool)} may run`;
  const which = automatic ? "any value" : value === undefined ? "the value that was approved" : JSON.stringify(value);
  return `${toolOf(tool)} may use ${line(which)} as “${line(argument)}”`;
}

export function Permissions({ place }: { readonly place: Place }): JSX.Element {
  const { after } = place.filters;
  const { data, error, reload } = useData<{ permissions: Listed[]; next?: string }>(
    `/v1/permissions${query({ after })}`,
    5000,
  );
  const ids = [...new Set(data?.permissions.map(({ id }) => id))];
  const action = useAction();
  const settled = useSettled(action.busy ? undefined : ids.join());
  const revoke = (id: string): Promise<void> => action.run(() => call(`/v1/permissions/${id}/revoke`, {}).then(reload));
  return (
    <Page title="Standing permissions" about="Approvals that somebody let stand. Within one, nobody is asked again.">
      <Problem error={action.error ?? error} />
      <div class="card">
        {ids.map((id) => {
          const all = data?.permissions.filter((each) => each.id === id) as [Listed];
          const [{ principal, by, expires, mayRevoke }] = all;
          return (
            <div key={id} class="item">
              <div>
                {all.map((each) => (
                  <p key={each.key}>
                    <strong>{scopeOf(each)}</strong>
                    {(each.automatic || each.forConversation) && ", in one conversation"}
                  </p>
                ))}
                <p class="quiet">
                  For {named(principal)}, by {by.map(named).join(", ")}, until <Time at={expires} /> · <code>{id}</code>
                </p>
              </div>
              {mayRevoke && (
                <button type="button" class="danger" disabled={!settled} onClick={() => revoke(id)}>
                  Revoke{all.length > 1 && ` all ${all.length}`}
                </button>
              )}
            </div>
          );
        })}
        {data && ids.length === 0 && !error && (
          <Empty icon="permission" title={after ? "None on this page" : "None stands"}>
            Let an approval stand as you give it, and it is listed here.
          </Empty>
        )}
      </div>
      <OtherPages place={place} next={data?.next} />
    </Page>
  );
}
