/**
 * The console's calls to the service. Its token is kept for this origin alone and sent by script, never as a cookie,
 * which every other port of the same host would be sent too.
 */
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import type { Principal } from "../src/kernel/types.ts";

/** Who is signed in. */
export interface Me {
  readonly principal: Principal;
  readonly roles: readonly string[];
}

const STORED = "mayflow";
export const SEARCH = "/v1/decisions/search";
export const SIGNED_OUT = "mayflow-signed-out";

let shown: Me | undefined;

/** Each call says whom the page shows, so that the service refuses it if the credential is now another person's. */
export function actAs(me: Me | undefined): void {
  shown = me;
}

async function send(path: string, body?: object, credential?: string): Promise<string> {
  const token = credential ?? localStorage.getItem(STORED);
  const who = shown && !credential && JSON.stringify([shown.principal.id, shown.principal.tenant]);
  const unreached = (): never => {
    const doubt = body && path !== SEARCH ? "It may or may not have got this." : "What is shown may be out of date.";
    throw new Error(`The service cannot be reached. ${doubt}`);
  };
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
      ...(who && { "mayflow-signed-in": encodeURIComponent(who) }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
  }).catch(unreached);
  if (response.ok) return response.text().catch(unreached);
  if (response.status === 401 && !credential && token === localStorage.getItem(STORED)) forget();
  const answer = await response.json().catch(() => undefined);
  throw new Error(answer?.error?.message ?? `The service answered ${response.status}.`);
}

export const call = async <T>(path: string, body?: object, credential?: string): Promise<T> =>
  JSON.parse(await send(path, body, credential));

export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(new Blob([await send(path)]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function signIn(credential: string): Promise<void> {
  if (!/^[\w.-]+$/.test(credential)) throw new Error("That is not a sign-in link, a key or a JWT.");
  localStorage.setItem(STORED, (await call<{ token: string }>("/v1/sign-in", {}, credential)).token);
}

function forget(): void {
  localStorage.removeItem(STORED);
  dispatchEvent(new Event(SIGNED_OUT));
}

export const signOut = (): Promise<void> => call("/v1/sign-out", {}).then(forget);

export const query = (fields: Record<string, string | undefined>): string =>
  `?${new URLSearchParams(Object.entries(fields).filter((each): each is [string, string] => Boolean(each[1])))}`;

/** Runs `work` now, and again each time that it has been done for `every` milliseconds. Gives the function that stops it. */
export function repeat(every: number | undefined, work: (isCurrent: () => boolean) => Promise<void>): () => void {
  let timer: number | undefined;
  let current = true;
  const run = async (): Promise<void> => {
    await work(() => current);
    if (current && every) timer = window.setTimeout(run, document.hidden ? every * 5 : every);
  };
  void run();
  return () => {
    current = false;
    clearTimeout(timer);
  };
}

export interface Loaded<T> {
  readonly data?: T;
  readonly error?: string;
  reload(): void;
}

/** What a path gives, kept up to date. It never gives the data of an earlier path. */
export function useData<T>(path: string | undefined, every?: number): Loaded<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: string }>({});
  const [version, setVersion] = useState(0);
  useEffect(() => {
    if (!path) return;
    return repeat(every, async (isCurrent) => {
      const next = await call<T>(path).then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error: error.message }),
      );
      if (isCurrent()) setState((last) => ({ ...(last.path === path && last), ...next, path }));
    });
  }, [path, every, version]);
  return { ...(state.path === path && state), reload: useCallback(() => setVersion((n) => n + 1), []) };
}

/** Work that a second click does not repeat. */
export function useAction() {
  const running = useRef(false);
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await work().then(
      () => undefined,
      (failure: Error) => failure.message,
    );
    running.current = false;
    setState({ busy: false, error });
  }
  return { ...state, run };
}

const SETTLES = 700;

/** Whether what `shown` names has been on screen for a moment. A press that was meant for something else must not land on it. */
export function useSettled(shown: string | undefined): boolean {
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    setSettled(undefined);
    const timer = setTimeout(() => setSettled(shown), SETTLES);
    return () => clearTimeout(timer);
  }, [shown]);
  return shown !== undefined && settled === shown;
}
