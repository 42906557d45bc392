/** The small pieces that the views share. Text from elsewhere goes through `line` or `Data`, so that none of it can hide. */
import type { ComponentChildren, JSX } from "preact";
import type { Act } from "../src/audit/events.ts";
import { visibleLine, visibleText } from "../src/evidence/visible.ts";
import { href, type Place } from "./place.ts";

type Children = { readonly children?: ComponentChildren };

export const line = visibleLine;

/** A name, as a sentence says it. A stranger whom a refused call named is a digest to those who may not know. */
export function named(id: string): string {
  if (id === "anyone") return "the public";
  return line(id.replace(/^group:/, "").replace(/^\w+:(#[0-9a-f]{6})[0-9a-f]{10}$/, "unnamed $1"));
}

/** A contract's key. A channel's starts with `#`. */
export const toolOf = (key: string): string => line(key.replace("#", ""));

export const count = (n: number, noun: string): string => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** For a row, which has room for one name. */
export function goesTo([first, ...rest]: readonly string[]): string {
  return first === undefined ? "" : ` → ${rest.length > 0 ? count(rest.length + 1, "recipient") : named(first)}`;
}

export const sentence = (text: string): string => line(text.replace(/\.?$/, "."));

const ICONS = {
  flow: "M3 6c8 0 5 6 11 6h7M3 18c8 0 5-6 11-6",
  inbox: "M3 13h5l2 3h4l2-3h5M3 13l3-8h12l3 8v6H3z",
  context: "M4 5h16v11H10l-4 4v-4H4z",
  permission: "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4",
  change: "M4 8h15l-4-4M20 16H5l4 4",
  rules: "M4 6h16M4 12h11M4 18h6",
  table: "M4 5h16v14H4zM4 10h16M10 5v14",
  pass: "M5 12.5l4.5 4.5L19 7.5",
  fail: "M6.5 6.5l11 11M17.5 6.5l-11 11",
  unknown: "M9 9a3 3 0 1 1 4.5 2.6c-1 .6-1.5 1.2-1.5 2.4M12 18v.1",
  back: "M14 6l-6 6 6 6",
};
export type IconName = keyof typeof ICONS;

export const Icon = ({ name }: { readonly name: IconName }): JSX.Element => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={ICONS[name]} />
  </svg>
);

export const Brand = (): JSX.Element => (
  <span class="brand">
    <Icon name="flow" />
    mayflow
  </span>
);

const VERDICTS = { allow: "Allowed", ask: "Asked", deny: "Denied" };

export const Verdict = (props: {
  readonly verdict: keyof typeof VERDICTS;
  readonly observed?: boolean;
}): JSX.Element => (
  <span class={`badge ${props.verdict}`}>
    {props.observed ? `Ran; would ${props.verdict}` : VERDICTS[props.verdict]}
  </span>
);

export const Trust = ({ trust }: { readonly trust: string }): JSX.Element => (
  <span class={`badge ${trust === "external" || trust === "untrusted" ? "ask" : ""}`}>{trust}</span>
);

export function Time({ at }: { readonly at: number }): JSX.Element {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  return <time dateTime={date.toISOString()}>{text}</time>;
}

/** All of a value: nothing is cut short or scrolled out of sight. */
export const Data = ({ value }: { readonly value: unknown }): JSX.Element => (
  <pre>{visibleText(typeof value === "string" ? value : JSON.stringify(value ?? null, null, 1))}</pre>
);

export const Empty = ({ icon, title, children }: { icon: IconName; title: string } & Children): JSX.Element => (
  <div class="empty">
    <Icon name={icon} />
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

export const Problem = ({ error }: { readonly error?: string }): JSX.Element | null =>
  error ? (
    <p class="note deny" role="alert">
      {line(error)}
    </p>
  ) : null;

/** The links to a list's first page and its next, if it has them. */
export function OtherPages({ place: { page, id, filters }, next }: { place: Place; next?: string }): JSX.Element {
  return (
    <p class="more">
      {filters.after && <a href={href(page, id, { ...filters, after: undefined })}>First page</a>}
      {next && <a href={href(page, id, { ...filters, after: next })}>Next page</a>}
    </p>
  );
}

/** The first few, and the rest behind a line that counts them. */
export function Folded({ items, first, noun }: { items: JSX.Element[]; first: number; noun: string }): JSX.Element {
  const rest = items.length > first + 1 ? items.slice(first) : [];
  return (
    <>
      {items.slice(0, items.length - rest.length)}
      {rest.length > 0 && (
        <details>
          <summary>{count(rest.length, `more ${noun}`)}</summary>
          {rest}
        </details>
      )}
    </>
  );
}

const ACTS = { approve: "approved it", reject: "rejected it", revoke: "revoked what stood", reset: "reset it" };

export const actsText = (acts: readonly Act[]): string =>
  acts.map(({ act, by }) => `${named(by)} ${ACTS[act]}`).join(", then ");

export const Fact = ({ name, children }: { readonly name: string } & Children): JSX.Element => (
  <div>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </div>
);

/** One of several choices. */
export function Segments(props: { titles: object; chosen: string; choose(key: string): void }): JSX.Element {
  return (
    <div class="segments">
      {Object.entries(props.titles).map(([key, title]) => (
        <button key={key} type="button" aria-pressed={key === props.chosen} onClick={() => props.choose(key)}>
          {title}
        </button>
      ))}
    </div>
  );
}

export const SearchField = ({ title, ...rest }: { title: string } & JSX.IntrinsicElements["input"]): JSX.Element => (
  <input {...(rest as object)} type="search" aria-label={title} placeholder={title} />
);

export const Page = ({ title, about, children }: { title: string; about: string } & Children): JSX.Element => (
  <main class="page">
    <h1>{title}</h1>
    <p class="quiet">{about}</p>
    {children}
  </main>
);
