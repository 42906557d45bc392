/** Where the viewer is, as `#/PAGE/ID?FILTERS`, and moving by keyboard. */
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { query } from "./api.ts";

export interface Place {
  readonly page: string;
  readonly id?: string;
  readonly filters: Readonly<Record<string, string | undefined>>;
}

export function current(): Place {
  const [path = "", search] = location.hash.slice(1).split("?");
  const [, page = "", id] = path.split("/");
  // An id goes into a path of the API, so a link must not be able to make it anything else.
  return { page, id: /^\w[\w-]*$/.exec(id ?? "")?.[0], filters: Object.fromEntries(new URLSearchParams(search)) };
}

export const href = (page: string, id?: string, filters: Place["filters"] = {}): string =>
  `#/${page}${id ? `/${id}` : ""}${query(filters).replace(/^\?$/, "")}`;

export function usePlace(): Place {
  const [place, setPlace] = useState(current);
  useLayoutEffect(() => {
    const moved = (): void => setPlace(current());
    addEventListener("hashchange", moved);
    return () => removeEventListener("hashchange", moved);
  }, []);
  return place;
}

/** Single keys, except while typing. A key that is held down counts once. */
export function useKeys(keys: Readonly<Record<string, (() => void) | undefined>>): void {
  useLayoutEffect(() => {
    function pressed(event: KeyboardEvent): void {
      const typing = (event.target as Element).matches("input:not([type=checkbox]), textarea");
      if (!typing && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey)
        keys[event.key.toLowerCase()]?.();
    }
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  });
}

/** Gives the rows after or before one, the nearest first. If that row has left the list, they are those that it had. */
export function useNeighbours(ids: readonly string[], id: string | undefined): (way: 1 | -1) => string[] {
  const known = useRef(ids);
  if (id === undefined || ids.includes(id) || !known.current.includes(id)) known.current = ids;
  const [order, place] = [known.current, known.current.indexOf(id ?? "")];
  return (way) =>
    (way > 0 ? order.slice(place + 1) : order.slice(0, Math.max(0, place)).reverse()).filter((each) =>
      ids.includes(each),
    );
}

/** `j` and `k` move through a list. */
export function useListKeys(ids: readonly string[], { page, id, filters }: Place): void {
  const neighbours = useNeighbours(ids, id);
  const step = (way: 1 | -1) => () => {
    const [next] = neighbours(way);
    if (next) location.replace(href(page, next, filters));
  };
  useKeys({ j: step(1), k: step(-1) });
  useEffect(() => void document.querySelector(".row[aria-current=true]")?.scrollIntoView({ block: "nearest" }), [id]);
}

/** The first row in sight of a list that has been scrolled, and how far below the list's top it is. */
type Anchor = readonly [id: string, offset: number];

const anchorKey = ({ page, filters }: Place): string => `place ${href(page, undefined, filters)}`;
export const anchorOf = (place: Place): Anchor | undefined =>
  JSON.parse(sessionStorage.getItem(anchorKey(place)) ?? "null") ?? undefined;

/** Keeps a list where the viewer left it: as rows come and go, after Back, and after a reload. */
export function useKeptPlace(place: Place): { ref: { current: HTMLDivElement | null }; onScroll(): void } {
  const ref = useRef<HTMLDivElement>(null);
  const rows = (): HTMLElement[] => [...(ref.current?.querySelectorAll<HTMLElement>("[data-id]") ?? [])];
  const offsetOf = (row: HTMLElement): number => row.offsetTop - (ref.current?.scrollTop ?? 0);
  const placed = useRef<number | undefined>(undefined);
  function onScroll(): void {
    // A list that is hidden, or still loading, was not scrolled by the viewer.
    const row = ref.current?.offsetParent && rows().find((each) => offsetOf(each) + each.offsetHeight > 0);
    if (!row || ref.current?.scrollTop === placed.current) return;
    placed.current = ref.current?.scrollTop;
    sessionStorage.setItem(anchorKey(place), JSON.stringify(placed.current ? [row.dataset.id, offsetOf(row)] : null));
  }
  useLayoutEffect(() => {
    const [id, offset = 0] = anchorOf(place) ?? [];
    const row = rows().find(({ dataset }) => dataset.id === id);
    if (ref.current && row) ref.current.scrollTop = row.offsetTop - offset;
    if (row || id) placed.current = ref.current?.scrollTop;
  });
  return { ref, onScroll };
}
