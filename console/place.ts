/** Where the viewer is, as `#/PAGE/ID?FILTERS`, and moving by keyboard. */
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { query } from "./api.ts";

export interface Place {
  readonly page: string;
  readonly id?: string;
  readonly filters: Readonly<Record<string, string | undefined>>;
}

function current(): Place {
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

/** `j` and `k` move through a list. */
export function useListKeys(ids: readonly string[], { page, id, filters }: Place): void {
  const step = (by: number) => () => {
    const next = ids[Math.max(0, ids.indexOf(id ?? "") + by)];
    if (next) location.replace(href(page, next, filters));
  };
  useKeys({ j: step(1), k: step(-1) });
  useEffect(() => void document.querySelector(".row[aria-current=true]")?.scrollIntoView({ block: "nearest" }), [id]);
}
