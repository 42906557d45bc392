import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compactVerify, importJWK } from "jose";
import { expect, onTestFinished, test, vi } from "vitest";
import { COMMON, mail, READ, setUp } from "../../../test/support/peers.ts";
import { CANARY, mayflow, openFlow, scratch } from "../../../test/support/world.ts";
import { rotateEnvelopeKeys } from "./envelope-keys.ts";
import { askAgent, receive } from "./index.ts";

test("a label, the principal and the purpose go with a request", async () => {
  const { task, back, capture, frontKeys } = await setUp();
  await task.call(READ, () => CANARY);
  const message = await capture(task, { total: CANARY });
  const received = await receive(back, message);
  expect(received).toMatchObject({
    from: "front",
    payload: { total: CANARY },
    task: { principal: { id: "fran@corp.example" } },
  });
  expect([await mail(received.task, "eve@evil.example"), await mail(received.task, "mia@corp.example")]).toEqual([
    "not_a_reader",
    undefined,
  ]);

  const { payload } = await compactVerify(
    message.envelope,
    await importJWK({ kty: "OKP", crv: "Ed25519", x: frontKeys[0] }, "EdDSA"),
  );
  const claims = Buffer.from(payload).toString();
  expect(JSON.parse(claims)).toMatchObject({
    iss: "front",
    aud: "back",
    purpose: "support",
    policy: expect.any(String),
  });
  expect(claims).not.toContain(CANARY);
});

test("a reply brings its label, in place of the default", async () => {
  const { task, serve } = await setUp();
  expect(
    (
      await askAgent(
        task,
        "back",
        "Hi.",
        serve(() => "Hello."),
      )
    ).value,
  ).toBe("Hello.");
  expect(await task.status()).toMatchObject({ trust: "verified", restrictions: 0 });
  const hidden = serve(async (received) => (await received.task.call({ ...READ, hide: true }, () => CANARY)).value);
  expect((await askAgent(task, "back", "Total?", hidden)).value).toBe(CANARY);
  expect([await mail(task, "eve@evil.example"), await mail(task, "mia@corp.example")]).toEqual([
    "not_a_reader",
    undefined,
  ]);
  await askAgent(
    task,
    "back",
    "News?",
    serve((received) => received.task.call({ tool: "read_page" }, () => "News.")),
  );
  expect(await mail(task, "mia@corp.example")).toBe("untrusted");
});

test("a foreign restriction does not pass for what a local server of the same name yielded", async () => {
  const { front, task, serve } = await setUp();
  const note = async (each) =>
    (await each.call({ server: "ledger", tool: "note", args: {} }, () => "noted")).refusal?.code;
  await askAgent(
    task,
    "back",
    "Total?",
    serve((received) => received.task.call(READ, () => CANARY)),
  );
  expect(await note(task)).toBe("not_a_reader");
  const local = await front.task({ conversation: "local" });
  await local.call(READ, () => CANARY);
  expect(await note(local)).toBeUndefined();
});

test("a peer that is not cleared is sent nothing private", async () => {
  const { task } = await setUp({ cleared: "[]" });
  await task.call(READ, () => CANARY);
  const transport = vi.fn();
  expect((await askAgent(task, "back", CANARY, transport)).refusal.code).toBe("not_a_reader");
  expect(transport).not.toHaveBeenCalled();
});

const loosened = (envelope) => {
  const [header, claims, signature] = envelope.split(".");
  const changed = {
    ...JSON.parse(Buffer.from(claims, "base64url").toString()),
    label: { trust: "task", restrictions: [] },
  };
  return [
    header,
    Buffer.from(JSON.stringify({ ...changed, exp: changed.exp + 1 })).toString("base64url"),
    signature,
  ].join(".");
};

const DAMAGE = {
  "is missing": ({ payload }) => ({ payload }),
  "belongs to another payload": (message) => ({ ...message, payload: "Another." }),
  "is not signed by a key": (message) => ({ ...message, envelope: loosened(message.envelope) }),
  "is not signed": (message) => ({ ...message, envelope: "not.a.jws" }),
};

test.each(Object.entries(DAMAGE))("a request or a reply whose envelope %s is not taken in", async (why, damage) => {
  const { task, back, serve, capture } = await setUp();
  await expect(receive(back, damage(await capture(task)))).rejects.toMatchObject({
    code: "bad_envelope",
    message: expect.stringContaining(why),
  });
  const result = await askAgent(task, "back", "Hi.", async (message) => damage(await serve(() => CANARY)(message)));
  expect(result).toMatchObject({ ok: false, refusal: { code: "unreadable_result" } });
});

test("an envelope is good for one audience, one exchange and five minutes", async () => {
  const { task, back, serve, capture, frontKeys, policy } = await setUp();
  const message = await capture(task);
  await expect(receive(await openFlow(policy("third", "callers", "front", frontKeys)), message)).rejects.toThrow(
    /another service/,
  );
  await expect(receive(back, await capture((await setUp()).task))).rejects.toThrow(/not signed by a key/);
  const earlier = await serve(() => "An earlier reply.")(message);
  expect((await askAgent(task, "back", "Hello.", async () => earlier)).ok).toBe(false);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 301_000 });
  onTestFinished(() => vi.useRealTimers());
  await expect(receive(back, message)).rejects.toThrow(/has expired/);
});

test("a rotation needs no change by a peer, and a second one does", async () => {
  const { front, task, back, capture, frontKeys } = await setUp();
  const rotated = await rotateEnvelopeKeys(front);
  expect(rotated[0]).toBe(frontKeys[1]);
  expect((await receive(back, await capture(task))).payload).toBe("Hello.");
  const file = join(scratch(), "mayflow.yaml");
  writeFileSync(file, COMMON);
  expect(mayflow(["keys", "envelope", "--rotate", "--policy", file, "--state", front.state]).stdout).toContain(
    `keys: ["${rotated[1]}",`,
  );
  await expect(receive(back, await capture(task))).rejects.toThrow(/not signed by a key/);
});

test("a service that the policy does not list gets no envelope, and its reply is private and untrusted", async () => {
  const { task } = await setUp();
  const reply = await askAgent(task, "stranger", "Hi.", async (message) => ({ payload: [message.envelope ?? "none"] }));
  expect(reply.value).toEqual(["none"]);
  expect(await task.status()).toMatchObject({ trust: "external", restrictions: 1 });
});

test("a request is taken once, however many copies of it arrive together", async () => {
  const { task, back, capture } = await setUp();
  const message = await capture(task);
  const copies = await Promise.allSettled([1, 2, 3].map(() => receive(back, message)));
  expect(copies.map(({ reason }) => reason?.message.includes("has been used already"))).toEqual([
    undefined,
    true,
    true,
  ]);
  expect((await receive(back, await capture(task))).payload).toBe("Hello.");
});
