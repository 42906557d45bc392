// A model can pass on handles that it has never opened. Whether that succeeds must not be a free probe of them.
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

const POLICY = `
version: 1
principal: mia@corp.example
tools:
  secret: { returns: { readers: [principal, bob@corp.example], trust: record } }
  find: { effect: false, recipients: principal, returns: { readers: [principal, "\${result.owner}"], trust: record } }
  post: { payload: all, returns: status }`;

test("a parent whose fork cannot return what a secret fetched takes the secret's label", async () => {
  const results = { secret: "eve@corp.example", find: ({ id }) => ({ owner: id }), post: "ok" };
  const parent = await (await world(POLICY, results)).start();
  const found = await parent.find.hidden({ id: (await parent.secret.hidden()).value });
  expect((await parent.post({})).ok).toBe(true);
  const returned = await parent.task.fork(() => found.value, { hide: true, audience: ["bob@corp.example"] });
  expect([returned.ok, (await parent.post({ text: "it is not Bob" })).ok]).toEqual([false, false]);
});

test("a parent whose fork returns too many copies of a handle takes its label, since that tells its size", async () => {
  const parent = await (await world(POLICY, { secret: "x".repeat(100_000), post: "ok" })).start();
  const { value: handle } = await parent.secret.hidden();
  expect((await parent.task.fork(() => [handle, handle], { hide: true })).ok).toBe(true);
  expect((await parent.post({})).ok).toBe(true);
  await expect(parent.task.fork(() => Array(1000).fill(handle), { hide: true })).rejects.toThrow("64 MB");
  expect((await parent.post({ text: "it is long" })).ok).toBe(false);
});

const wrapped = (handle, depth) => (depth === 0 ? handle : [wrapped(handle, depth - 1)]);

test.each([
  ["a fork", (task, value) => task.fork(() => value, { hide: true })],
  ["a call", (task, value) => task.derive([value], (filled) => filled)],
])("%s whose result nests too deep to be kept brings the label of the handle in it", async (_, passOn) => {
  const parent = await (await world(POLICY, { secret: wrapped("x", 20), post: "ok" })).start();
  const { value: handle } = await parent.secret.hidden();
  expect((await passOn(parent.task, wrapped(handle, 70))).ok).toBe(true);
  expect((await parent.post({})).ok).toBe(true);
  await expect(passOn(parent.task, wrapped(handle, 90))).rejects.toThrow("100 levels");
  expect((await parent.post({ text: "it is deep" })).ok).toBe(false);
});
