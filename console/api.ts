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
export const SIGNED_OUT = "mayflow-signed-out";

export async function call<T>(path: string, body?: object, credential?: string): Promise<T> {
  const token = credential ?? localStorage.getItem(STORED);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(20_000),
  }).catch(() => {
    throw new Error("The service cannot be reached. What is shown may be out of date.");
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  if (response.status === 401 && !credential) forget();
  throw new Error(answer?.error?.message ?? `The service answered ${response.status}.`);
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

export interface Action {
  readonly error?: string;
  run<T>(path: string, body: object, then: (answer: T) => void): Promise<void>;
}

/** A POST that a second click does not repeat. */
export function useAction(): Action {
  const busy = useRef(false);
  const [error, setError] = useState<string>();
  async function run<T>(path: string, body: object, then: (answer: T) => void): Promise<void> {
    if (busy.current) return;
    busy.current = true;
    setError(undefined);
    await call<T>(path, body).then(then, (failure: Error) => setError(failure.message));
    busy.current = false;
  }
  return { error, run };
}
