import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { CANARY, world } from "../../../test/support/world.ts";
import { guardFetch } from "./index.ts";

const policy = (fetch = "{}") => `
version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example", "host:127.0.0.1"]
channels:
  fetch: ${fetch}
tools:
  read_prices: { returns: { readers: staff, trust: record } }
`;
const ANY_LOCAL = '{ steering: { url: { within: { hosts: ["127.0.0.1", localhost] } } } }';

/** One server on loopback. As `127.0.0.1` it is a reader, and as `localhost` an outsider. */
async function setUp(contract) {
  const received = [];
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    received.push({ path: pathname, method: request.method, body: await text(request), key: request.headers["x-key"] });
    if (pathname === "/loop") return response.writeHead(302, { location: "/loop" }).end();
    if (pathname === "/go")
      return response.writeHead(Number(searchParams.get("status")), { location: searchParams.get("to") }).end();
    if (pathname === "/odd") return response.writeHead(999, "Request denied").end();
    if (pathname === "/cookies") response.setHeader("set-cookie", ["a=1", "b=2"]);
    response.end(pathname === "/bytes" ? Buffer.from([255, 0, 254]) : "\uFEFFpage");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const [inside, outside] = ["127.0.0.1", "localhost"].map((host) => `http://${host}:${server.address().port}`);
  const { start } = await world(policy(contract), { read_prices: CANARY });
  const begin = async () => {
    const tools = await start();
    return { ...tools, fetch: guardFetch(tools.task) };
  };
  const via = (to, status = 307) => `${inside}/go?status=${status}&to=${encodeURIComponent(to)}`;
  return { received, inside, outside, via, begin, ...(await begin()) };
}

test("private data goes to a host that may read it, and to no other", async () => {
  const { fetch, read_prices, inside, outside, received, task } = await setUp();
  const body = (await read_prices()).value;
  await expect(fetch(`${outside}/?d=${body}`)).rejects.toMatchObject({ refusal: { code: "not_a_reader" } });
  expect(received).toEqual([]);
  const response = await fetch(new Request(`${inside}/bytes`, { method: "POST", body }));
  expect([...new Uint8Array(await response.arrayBuffer())]).toEqual([255, 0, 254]);
  expect(received).toMatchObject([{ method: "POST", body: CANARY }]);
  expect((await task.status()).trust).toBe("external");
});

test("a redirect within the site is followed, as fetch would", async () => {
  const { fetch, via, inside, received, begin } = await setUp();
  const response = await fetch(via("/end", 303), { method: "POST", body: "form", headers: { "x-key": "k" } });
  expect([response.url, response.redirected, await response.text()]).toEqual([`${inside}/end`, true, "page"]);
  expect(received[1]).toEqual({ path: "/end", method: "GET", body: "", key: "k" });
  expect((await (await begin()).fetch(via("/end"), { redirect: "manual" })).status).toBe(307);
  await expect((await begin()).fetch(`${inside}/loop`)).rejects.toThrow(/at most 20 redirects/);
});

test("a redirect to another site is steering by the server", async () => {
  const strict = await setUp();
  await expect(strict.fetch(strict.via(`${strict.outside}/end`))).rejects.toMatchObject({
    refusal: { code: "untrusted" },
  });
  expect(strict.received).toHaveLength(1);
  const { fetch, via, outside, received } = await setUp(ANY_LOCAL);
  await fetch(via(`${outside}/end`), { headers: { "x-key": "k" } });
  expect(received[1]).toMatchObject({ path: "/end", key: undefined });
});

test("a redirect takes no body, seen or behind a handle, to a host that may not read it", async () => {
  const { begin, via, outside, received } = await setUp(ANY_LOCAL);
  for (const hidden of [false, true]) {
    const { fetch, read_prices } = await begin();
    const { value: body } = await (hidden ? read_prices.hidden() : read_prices());
    await expect(fetch(via(`${outside}/end`), { method: "PUT", body })).rejects.toMatchObject({
      refusal: { code: "not_a_reader" },
    });
  }
  expect(received).toMatchObject(Array(2).fill({ path: "/go", body: CANARY }));
});

test("a redirect cannot leave HTTP, or name a handle", async () => {
  const { begin, via, received } = await setUp();
  await expect((await begin()).fetch(via("data:,x"))).rejects.toThrow(/Only http and https/);
  const named = via("/mfh_000000000000000000000000").replace("mfh_", "mfh%5F");
  await expect((await begin()).fetch(named)).rejects.toMatchObject({ code: "bad_redirect" });
  expect(received).toHaveLength(2);
});

test("every cookie of a response arrives", async () => {
  const { fetch, inside } = await setUp();
  expect((await fetch(`${inside}/cookies`)).headers.getSetCookie()).toEqual(["a=1", "b=2"]);
});

test("a response keeps its status and the words for it, however odd", async () => {
  const { fetch, inside } = await setUp();
  const { status, statusText, ok } = await fetch(`${inside}/odd`);
  expect([status, statusText, ok]).toEqual([999, "Request denied", false]);
});

test("a redirect in a hidden response is steering by the server too", async () => {
  const { fetch, via, outside, received } = await setUp(
    "{ returns: { readers: principal, trust: external, hide: true } }",
  );
  expect(await (await fetch(via("/end"))).text()).toMatch(/^mfh_/);
  await expect(fetch(via(`${outside}/end`))).rejects.toMatchObject({ refusal: { code: "untrusted" } });
  expect(received.map(({ path }) => path)).toEqual(["/go", "/end", "/go"]);
});
