// The time of each HTTP route, and how long another tenant's agent has to wait meanwhile.
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../support.js";
import { items, MIA } from "./stores.js";

const ROUNDS = 3;

/** Gives the answer, and its time in microseconds as `took`. */
async function send(url, token, path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const start = performance.now();
  const response = await fetch(url + path, request);
  const text = await response.text();
  const took = (performance.now() - start) * 1000;
  if (!response.ok) throw new Error(`${path.slice(0, 80)}: ${response.status} ${text}`);
  return { ...(text.startsWith("{") && JSON.parse(text)), took };
}

async function routesOf({ url, key, size, lasting, wide, listed }) {
  const as = (token) => (path, body) => send(url, token, path, body);
  const mia = as(key("--role", "host", "--role", "approver", "--role", "operator"));
  const tenant = as(key("--role", "approver", "--tenant", "tenant-0"));
  const task = async (conversation = String(Math.random())) => as((await mia("/v1/tasks", { conversation })).token);
  const call = async (agent, tool, value, args) =>
    agent("/v1/settle", { ticket: (await agent("/v1/admit", { tool, args })).ticket, value });
  const [fresh, widest] = [await task(), await task("wide")];
  const memo = async () => (await call(fresh, "read_memo", { count: 1 })).value;
  const context = (decision) => decision.split("-")[0];
  const { latest, older } = await mia("/v1/decisions");
  async function answer() {
    const agent = await task();
    await call(agent, "read_note", "text");
    const { refusal } = await agent("/v1/admit", { tool: "mail", args: { to: `${Math.random()}@other.example` } });
    const id = refusal.request;
    return { id, ...(await mia(`/v1/requests/${id}/answer`, { approve: true, always: true })) };
  }
  async function reset() {
    const { context } = await mia("/v1/tasks", { conversation: "reset" });
    return mia(`/v1/contexts/${context}/reset`, {});
  }
  const gets = ["/healthz", "/openapi.json", "/metrics", "/v1/me", "/v1/definitions", "/v1/decisions"];
  const lists = ["/v1/interruptions", "/v1/contexts", "/v1/requests", "/v1/permissions"];
  return {
    ...Object.fromEntries([...gets, ...lists].map((path) => [path, () => mia(path)])),
    ...Object.fromEntries(["/v1/decisions", ...lists].map((path) => [`${path}, one tenant's`, () => tenant(path)])),
    "/v1/decisions, with no match": () => mia("/v1/decisions?tool=absent"),
    "/v1/decisions, one context's": () => mia(`/v1/decisions?context=${context(lasting)}`),
    "/v1/decisions/search, older": () => mia("/v1/decisions/search", { before: older }),
    "/v1/decisions/search, newer": () => mia("/v1/decisions/search", { after: latest }),
    "/v1/decisions/ID": () => mia(`/v1/decisions/${lasting}`),
    "/v1/decisions/ID, wide context": () => mia(`/v1/decisions/${wide}`),
    "/v1/decisions/ID, after the large result": () => mia(`/v1/decisions/${listed}`),
    "/v1/contexts/ID, wide context": () => mia(`/v1/contexts/${context(wide)}`),
    "/v1/contexts/ID, after the large result": () => mia(`/v1/contexts/${context(listed)}`),
    "/v1/contexts/ID/reset": reset,
    "/v1/requests/ID/answer": answer,
    "/v1/permissions/ID/revoke": async () => mia(`/v1/permissions/${(await answer()).id}/revoke`, {}),
    "/v1/sign-in": () => mia("/v1/sign-in", {}),
    "/v1/tasks": () => mia("/v1/tasks", { conversation: String(Math.random()), prompt: "Mail the notes." }),
    "/v1/admit": () => fresh("/v1/admit", { tool: "tool0", args: { to: MIA, n: -1 } }),
    "/v1/admit, wide context": () => widest("/v1/admit", { tool: "send", args: { to: MIA } }),
    "/v1/admit, wide context, refused": () => widest("/v1/admit", { tool: "send", args: { to: "eve@evil.example" } }),
    "/v1/status, wide context": () => widest("/v1/status"),
    "/v1/answer, wide context": () => widest("/v1/answer", { text: "Done." }),
    "/v1/release": async () => fresh("/v1/release", { name: "digest", value: await memo() }),
    "/v1/open": async () => fresh("/v1/open", { handle: await memo() }),
    "/v1/settle": () => call(fresh, "read_note", "text"),
    "/v1/settle, the large result": async () => call(await task(), "list", items(size)),
  };
}

/** For each route, its `first` and `usual` time, and the longest that the other tenant `waited`. */
export async function timeRoutes(service) {
  const { url, key } = service;
  const host = key("--role", "host", "--tenant", "neighbour");
  const { token } = await send(url, host, "/v1/tasks", { conversation: "beside" });
  const read = () => send(url, token, "/v1/admit", { tool: "read_page" });
  await read();
  const rows = new Map();
  for (const [name, run] of Object.entries(await routesOf(service))) {
    let [running, waited] = [true, 0];
    const neighbour = (async () => {
      for (await sleep(2); running; await sleep(10)) waited = Math.max(waited, (await read()).took);
    })();
    const times = [];
    try {
      for (let round = 0; round < ROUNDS; round++) times.push((await run()).took);
    } finally {
      running = false;
      await neighbour;
    }
    rows.set(name, { first: times[0], usual: median(times), waited });
  }
  return rows;
}
