import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { resultText } from "../../src/index.ts";
import { operator } from "../../src/kernel/port.ts";
import { CANARY, scratch, world } from "../support/world.ts";

const policy = (top) => `
version: 1
${top}
tools:
  secret: { returns: { readers: principal, trust: record } }
  post: { payload: all, returns: status }
  mail: { recipients: principal, payload: [text, files], returns: status }
  check: { effect: false, recipients: principal, returns: { readers: anyone, trust: record, fields: { notes: { readers: principal, optional: true } } } }
  pay: { recipients: principal, after: check, returns: status }`;
const RESULTS = { secret: CANARY, post: "ok", mail: ({ text }) => `Sent ${text}`, pay: "ok" };
const MIA = "mia@corp.example";

test.each([
  ["a principal is added", ["", operator()], [`principal: ${MIA}`, undefined]],
  ["the principal is changed", [`principal: ${MIA}`, undefined], ["principal: mia@new.example", undefined]],
  ["an alias is put first", ["", MIA], [`people: { mia@new.example: [${MIA}] }`, MIA]],
  ["an alias is taken away", [`people: { mia@new.example: [${MIA}] }`, MIA], ["", MIA]],
])("a running conversation keeps its label when %s", async (_, [before, first], [after, second]) => {
  const state = scratch();
  await (await (await world(policy(before), RESULTS, { state })).start({ principal: first })).secret();
  const { start, flow } = await world(policy(after), RESULTS, { state });
  const posts = async (conversation) => (await (await start({ principal: second, conversation })).post({})).ok;
  expect([await posts("chat-1"), await posts("another")]).toEqual([false, true]);
  await flow.reset({ principal: second, conversation: "chat-1", by: MIA });
  expect(await posts("chat-1")).toBe(true);
});

test("the policy's own file is out of reach at any depth, in a key, in a payload's parts and as a URL", async () => {
  const path = join(scratch(), "rules.yaml");
  writeFileSync(path, policy(`principal: ${MIA}`));
  const { start, calls } = await world(path, RESULTS);
  const { mail, post } = await start();
  const tries = [
    mail({ attach: [{ path }] }),
    mail({ files: [{ path }] }),
    mail({ edits: { [path]: "" } }),
    mail({ attach: `file://localhost${path.replace("rules", "%72ules")}` }),
    post({ path }),
    post({ path: path.replace("rules", `${"./".repeat(5000)}rules`) }),
  ];
  expect((await Promise.all(tries)).map((each) => each.refusal?.code)).toEqual(Array(6).fill("protected"));
  expect(calls).toEqual([]);
  expect((await mail({ text: path })).ok).toBe(true);
});

test("a result that reports an error satisfies no after, however it is settled, and keeps its fields' labels", async () => {
  const failure = { isError: true, notes: CANARY };
  const { start } = await world(policy(`principal: ${MIA}`), { ...RESULTS, check: failure });
  const { task, check, pay, post } = await start();
  await task.settle((await task.admit({ tool: "check" })).ticket, { value: { isError: true } });
  expect((await check()).value).toEqual(failure);
  expect([(await pay()).refusal?.code, (await post({})).refusal?.code]).toEqual(["after", "not_a_reader"]);
});

test("an acknowledgement that could repeat a handle says done, with no handle for a model to open", async () => {
  const { start } = await world(policy(`principal: ${MIA}`), RESULTS);
  const { task, secret, mail, post } = await start();
  const sent = await mail({ text: (await secret.hidden()).value });
  expect(resultText(sent)).toMatch(/^done\n\nThe call ran/);
  expect(resultText(sent)).not.toMatch(new RegExp(`mfh_|${CANARY}`));
  expect((await post({})).ok).toBe(true);
  expect((await task.open(sent.hidden[0].handle)).value).toBe(`Sent ${CANARY}`);
});

test("a misspelt tool is found when it is guarded, and one that is merely unlisted when it is called", async () => {
  const { task } = await (await world(policy(`principal: ${MIA}`), RESULTS)).start();
  expect(() => task.guard({ secert() {} })).toThrow('Did you mean "secret"?');
  expect((await task.guard({ translate() {} }).translate()).refusal.code).toBe("unlisted");
});
