// Damaged messages, and claims that a listed peer has signed but that make no sense. Each is either taken in with the
// label that the honest message had, or treated exactly as an unsigned one.
import fc from "fast-check";
import { expect, test } from "vitest";
import { READ, setUp, wire } from "../../../test/support/peers.ts";
import { CANARY } from "../../../test/support/world.ts";
import { kernelOf } from "../../api/flow.ts";
import { portOf } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { signerOf } from "./envelope-keys.ts";
import { askAgent, receive } from "./index.ts";

const RUNS = { seed: 41, numRuns: Number(process.env.RUNS ?? 250) };
const DEEP = JSON.parse(`${"[".repeat(50_000)}${"]".repeat(50_000)}`);
const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(undefined, null, "", "task", "anyone", [], {}, 1e99),
);

const claimsOf = (envelope) => JSON.parse(Buffer.from(envelope.split(".")[1], "base64url").toString());
const isLike = (a, b) =>
  typeof a === typeof b && Array.isArray(a) === Array.isArray(b) && (a === null) === (b === null);
const PLACES = [
  ...["iss", "aud", "exp", "jti", "principal", "principal.id", "context", "digest", "label"],
  ...["trust", "restrictions", "restrictions.0"].map((path) => `label.${path}`),
  ...["owner", "readers", "readers.0", "purposes", "sealed", "released", "later"].map(
    (key) => `label.restrictions.0.${key}`,
  ),
];

/** A peer may state any label, so a claim is replaced only by what is no value of its kind. */
function spoilt(claims, place, value) {
  const keys = place.split(".");
  const holder = keys.slice(0, -1).reduce((part, key) => part[key], claims);
  const optional = { purposes: [], sealed: true, released: [] }[keys.at(-1)];
  const isValid = isLike(value, holder[keys.at(-1)] ?? optional) && !(place === "label.trust" && value !== "task");
  if (isValid || (value === undefined && optional)) claims.digest = "none";
  else holder[keys.at(-1)] = value;
  return claims;
}

const damage = fc.oneof(
  junk.map((value) => () => value),
  fc.tuple(fc.constantFrom("payload", "envelope"), fc.oneof(junk, fc.constant("deep"))).map(([key, value]) => {
    return (message) => ({ ...message, [key]: value === "deep" ? DEEP : value });
  }),
  fc.tuple(fc.nat(), fc.nat(3), fc.string({ unit: "binary", maxLength: 3 })).map(([at, cut, text]) => {
    return ({ payload, envelope }) => ({
      payload,
      envelope: [...envelope].toSpliced(at % envelope.length, cut, text).join(""),
    });
  }),
  fc.array(fc.nat(2), { maxLength: 4 }).map((order) => {
    return ({ payload, envelope }) => ({ payload, envelope: order.map((i) => envelope.split(".")[i]).join(".") });
  }),
  {
    weight: 4,
    arbitrary: fc.tuple(fc.constantFrom(...PLACES), junk).map(([place, value]) => {
      return ({ payload, envelope }, keys) => ({
        payload,
        envelope: keys.sign("mayflow-envelope", spoilt(claimsOf(envelope), place, value)),
      });
    }),
  },
);

const labelIn = async (task) => wire((await portOf(task).turn()).label);

test("a damaged request starts nothing, or starts what the honest one would", async () => {
  const { front, back, capture } = await setUp();
  const keys = await signerOf(kernelOf(front));
  let [chats, refused] = [0, 0];
  const request = async () => {
    const task = await front.task({ principal: "fran@corp.example", conversation: `chat-${chats++}` });
    await task.call(READ, () => CANARY);
    return capture(task, { total: CANARY });
  };
  const seen = async ({ task, payload }) => [await labelIn(task), task.principal, payload];
  const honest = await seen(await receive(back, await request()));
  const property = fc.asyncProperty(damage, async (spoil) => {
    const outcome = await receive(back, spoil(await request(), keys)).then(seen, (error) => error);
    if (!(outcome instanceof MayflowError)) return void expect(outcome).toEqual(honest);
    expect(outcome).toMatchObject({ code: "bad_envelope", message: expect.not.stringContaining(CANARY) });
    refused++;
  });
  await fc.assert(property, RUNS);
  expect(refused).toBeGreaterThan(RUNS.numRuns / 2);
});

test("a damaged reply is withheld, or labelled as the honest one would be", async () => {
  const { front, back, serve } = await setUp();
  const keys = await signerOf(kernelOf(back));
  const answer = serve(async ({ task }) => (await task.call(READ, () => CANARY)).value);
  let [chats, refused] = [0, 0];
  const ask = async (spoil) => {
    const task = await front.task({ principal: "fran@corp.example", conversation: `chat-${chats++}` });
    const result = await askAgent(task, "back", "Total?", async (message) => spoil(await answer(message), keys));
    return [result.value, result.refusal?.code, await labelIn(task)];
  };
  const [honest, unsigned] = [await ask((message) => message), await ask(({ payload }) => ({ payload }))];
  expect([honest[0], unsigned[0]]).toEqual([CANARY, undefined]);
  const property = fc.asyncProperty(damage, async (spoil) => {
    const outcome = await ask(spoil);
    expect(outcome).toEqual(outcome[1] ? unsigned : honest);
    if (outcome[1]) refused++;
  });
  await fc.assert(property, RUNS);
  expect(refused).toBeGreaterThan(RUNS.numRuns / 2);
});
