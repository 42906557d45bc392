/** A list beside the item that is chosen from it. A narrow screen shows one or the other. */
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./parts.tsx";
import { href, type Place, useKeptPlace, useListKeys } from "./place.ts";

interface ListPageProps {
  readonly place: Place;
  readonly title: string;
  /** What stands beside the title, between it and the rows, and after the rows. */
  readonly beside?: ComponentChildren;
  readonly above?: ComponentChildren;
  readonly below: ComponentChildren;
  readonly rows: readonly (readonly [id: string, cells: JSX.Element])[];
  /** The item that is chosen. */
  readonly children: ComponentChildren;
}

export function ListPage({ place, title, beside, above, below, rows, children }: ListPageProps): JSX.Element {
  const { page, id: chosen, filters } = place;
  const detail = useRef<HTMLElement>(null);
  const ids = rows.map(([id]) => id);
  useListKeys(ids, place);
  // The arrow keys and the space bar scroll whatever has the focus.
  useLayoutEffect(() => {
    if (chosen) detail.current?.focus();
  }, [chosen]);
  return (
    <main class={`split ${chosen ? "chosen" : ""}`}>
      <section class="list">
        <div class="heading">
          <h1>{title}</h1>
          {beside}
        </div>
        {above}
        <div class="rows" {...useKeptPlace(place)}>
          {rows.map(([id, cells]) => (
            <a key={id} data-id={id} class="row" href={href(page, id, filters)} aria-current={id === chosen}>
              {cells}
            </a>
          ))}
          {below}
        </div>
      </section>
      <section key={chosen} class="detail" ref={detail} tabIndex={-1}>
        <a class="back" href={href(page, undefined, filters)}>
          <Icon name="back" />
          Back
        </a>
        {children}
      </section>
    </main>
  );
}
