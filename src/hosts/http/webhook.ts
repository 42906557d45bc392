/**
 * Tells a URL of each request that waits for a person, signed as Standard Webhooks specifies. It names the request and
 * carries none of its data. The store is watched, so a request counts wherever it was made; a row says which node is
 * sending, so that one does at a time, and another takes over if it dies.
 */

import { createHmac } from "node:crypto";
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { MayflowError } from "../../core/errors.ts";
import { collect, type Kernel, type RequestRow, type Table } from "../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import { secureUrl } from "./jwt.ts";
import type { Metrics } from "./metrics.ts";

export interface Webhook {
  readonly url: URL;
  readonly key: Buffer;
}

interface Notice {
  readonly attempts: number;
  /** When any node may send it next. Absent once it has been delivered. */
  readonly due?: number;
  readonly expires: number;
}

const TIMEOUT = 10_000;
const GONE = 410;
const AT_ONCE = 16;

const backoff = (attempts: number): number => Math.min(1000 * 4 ** (attempts - 1), 600_000);

export function webhookOf(url: string, secret = ""): Webhook {
  const key = Buffer.from(/^whsec_([A-Za-z0-9+/]+=*)$/.exec(secret.trim())?.[1] ?? "", "base64");
  if (key.length >= 24) return { url: secureUrl(url, "The webhook"), key };
  throw new MayflowError(
    "misuse",
    'A webhook needs MAYFLOW_WEBHOOK_SECRET: "whsec_" and then the output of "openssl rand -base64 32".',
  );
}

/** Gives the status of the answer, or 0 if there is none. */
async function send({ url, key }: Webhook, row: RequestRow, consoleUrl: string, stop: AbortSignal): Promise<number> {
  const { id, tool, principal, needs, created, expires } = row;
  const approvers = [...new Set(needs.map(({ authority }) => authority.by.id))];
  const link = new URL(`/#/inbox/${id}`, consoleUrl).href;
  const body = JSON.stringify({
    type: "request.pending",
    timestamp: new Date(created).toISOString(),
    data: { id, tool, principal, approvers, expires, url: link },
  });
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };
  const call = new AbortController();
  const abort = (): void => call.abort();
  const timer = setTimeout(abort, TIMEOUT);
  stop.addEventListener("abort", abort);
  try {
    return (await fetch(url, { method: "POST", headers, body, redirect: "error", signal: call.signal })).status;
  } catch {
    return 0;
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", abort);
    abort();
  }
}

const isDue = (notice: Notice | undefined): boolean =>
  !notice || (notice.due !== undefined && notice.due <= Date.now());

const noticesOf = (kernel: Kernel): Table<Notice> => kernel.table("notice/");

/** Takes the notice for this node, unless another has just done so. */
function claim(kernel: Kernel, { id, expires }: RequestRow): Promise<Notice | undefined> {
  return noticesOf(kernel).change(async (rows) => {
    const last = await rows.read(id);
    if (!isDue(last)) return undefined;
    const notice = { attempts: (last?.attempts ?? 0) + 1, due: Date.now() + 2 * TIMEOUT, expires };
    rows.write(id, notice);
    return notice;
  });
}

/** The open requests of which a notice is due. Those of expired ones are cleared out on the way. */
async function* dueRequests(kernel: Kernel): AsyncGenerator<RequestRow> {
  const notices = new Map(await collect(noticesOf(kernel).entries()));
  await noticesOf(kernel).change(async (rows) => {
    for (const [key, { expires }] of notices) if (expires < Date.now()) rows.write(key, undefined);
  });
  yield* UNSAFE_actForPeople(kernel).pending({ only: ({ id }) => isDue(notices.get(id)) });
}

/** Runs until `stop`, or until the receiver says that it is gone for good. */
export async function notify(
  { kernel, metrics, url }: { readonly kernel: Kernel; readonly metrics: Metrics; readonly url: string },
  webhook: Webhook,
  stop: AbortSignal,
): Promise<void> {
  setMaxListeners(AT_ONCE + 1, stop);
  let isGone = false;
  async function deliver(row: RequestRow): Promise<void> {
    const notice = await claim(kernel, row);
    if (!notice) return;
    const status = stop.aborted ? 0 : await send(webhook, row, url, stop);
    const delivered = status >= 200 && status < 300;
    isGone ||= status === GONE;
    metrics.webhooks[delivered ? "delivered" : "failed"]++;
    const due = delivered ? undefined : Date.now() + backoff(notice.attempts);
    await noticesOf(kernel).put(row.id, { ...notice, due });
  }

  async function deliverAll(): Promise<void> {
    const rows: RequestRow[] = [];
    for await (const row of dueRequests(kernel)) {
      if (stop.aborted || isGone) return;
      if (rows.push(row) === AT_ONCE) await Promise.allSettled(rows.splice(0).map(deliver));
    }
    await Promise.allSettled(rows.map(deliver));
  }

  while (!stop.aborted) {
    // While the store is down there is nothing to do but wait, and the health check says so.
    await deliverAll().catch(() => {});
    if (isGone) {
      process.stderr.write("mayflow: The webhook answered 410 Gone, so it is off. Restart with another --webhook.\n");
      return;
    }
    await sleep(1000, undefined, { signal: stop }).catch(() => {});
  }
}
