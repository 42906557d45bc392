// What an agent stored keeps its label, however and whenever it is read back.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { CANARY, scratch, world } from "../support/world.ts";

const policyFor = (place) => `
version: 1
principal: mia@corp.example
purpose: support
groups: { staff: ["*@corp.example"] }
tools:
  secret: { returns: { readers: staff, trust: record } }
  save: { recipients: principal, payload: [data], keeps: "${place}", returns: status }
  load: { recalls: "${place}", recipients: nobody, returns: { readers: anyone, trust: record } }
  attach: { recalls: "${place}", recipients: anyone, returns: status }
  post: { payload: all, returns: status }
releases:
  title: { owner: staff, to: anyone, purpose: support, from: [secret], keep: [title] }`;

async function withNotes(more = {}, options = {}) {
  const notes = {};
  const save = ({ at, data }) => void Object.assign(notes, { [at ?? "draft"]: data });
  const load = ({ at }) => notes[at ?? "draft"];
  const tools = { secret: { title: "Outage", key: CANARY }, save, load, attach: load, post: "ok", ...more };
  return { notes, ...(await world(policyFor("note:${args.at}"), tools, options)) };
}

test("a release takes what a source gave, but not what a model stored in that shape", async () => {
  const { start } = await withNotes();
  const [writer, reader] = [await start(), await start()];
  await writer.save({ at: "a", data: { title: (await writer.secret()).value.key } });
  expect((await reader.task.release("title", (await reader.load.hidden({ at: "a" })).value)).ok).toBe(false);
  expect((await reader.task.release("title", (await reader.secret.hidden()).value)).ok).toBe(true);
});

test("a record stays releasable after a trusted agent that knew no secret has changed its place", async () => {
  const policy = policyFor("note:${args.at}")
    .replace("secret: {", 'secret: { recalls: "note:${args.at}",')
    .replace("  post:", "  news: { returns: { readers: anyone, trust: record } }\n  post:");
  const { start } = await world(policy, { secret: { title: "Outage" }, news: "", save: "ok" });
  const { task, secret, news, save } = await start();
  await news();
  await save({ at: "a", data: "closed" });
  expect((await task.release("title", (await secret.hidden({ at: "a" })).value)).ok).toBe(true);
});

test.each([[null], [[]]])("a place of %j could be any, so only an attachment may be left so", async (at) => {
  const { start } = await withNotes();
  const [writer, reader] = [await start(), await start()];
  expect((await reader.attach({ at })).ok).toBe(true);
  const data = (await writer.secret()).value;
  expect((await writer.save({ at, data })).ok).toBe(false);
  expect((await writer.save({ at: "draft", data })).ok).toBe(true);
  expect((await reader.load({ at })).ok).toBe(false);
});

test.each([
  ["a link to a file that is not there yet", "dangling"],
  ["a link behind a folder that is not there", "none/../link/file"],
  ["a link behind another link's dots", "deep/../link/file"],
])("a file keeps its label when it is written through %s", async (_, path) => {
  const folder = scratch();
  mkdirSync(`${folder}/real/below`, { recursive: true });
  symlinkSync("real/file", `${folder}/dangling`);
  symlinkSync("real", `${folder}/link`);
  symlinkSync("real/below", `${folder}/deep`);
  const { start } = await world(policyFor("file:${args.at}"), {
    secret: CANARY,
    save: ({ at, data }) => writeFileSync(resolve(at), data),
    attach: "ok",
  });
  const [writer, reader] = [await start(), await start()];
  await writer.save({ at: `${folder}/${path}`, data: (await writer.secret()).value });
  expect(readFileSync(`${folder}/real/file`, "utf8")).toBe(CANARY);
  expect((await reader.attach({ at: `${folder}/real/file` })).ok).toBe(false);
  expect((await reader.attach({ at: `${folder}/real/other` })).ok).toBe(true);
});

test("a secret is not stored in a place while a call that was allowed without it is sending that place", async () => {
  let finish = (_) => {};
  const mayFinish = new Promise((done) => {
    finish = done;
  });
  const { start, notes } = await withNotes({ attach: () => mayFinish });
  const { secret, save, attach } = await start();
  const data = (await secret.hidden()).value;
  const sending = attach({ at: "out" });
  await Promise.allSettled([save({ at: "out/a", data }), save({ at: "outer", data })]);
  expect(Object.keys(notes)).toEqual(["outer"]);
  finish("ok");
  expect((await sending).ok).toBe(true);
  expect((await save({ at: "out/a", data })).ok).toBe(true);
});

/** Two flows on one store, as two gateways are. The second holds a secret behind a handle. */
async function senderAndWriter(tools = {}) {
  const state = scratch();
  const sender = await (await withNotes(tools, { state })).start({ conversation: "sends" });
  const writer = await (await withNotes({}, { state })).start({ conversation: "writes" });
  return { sender, writer, data: (await writer.secret.hidden()).value };
}

test("nor by another process, or through a hook, and the refusal says to wait", async () => {
  const { sender, writer, data } = await senderAndWriter();
  const { ticket } = await sender.task.admit({ tool: "attach", args: { at: "out" } });
  const { refusal } = await writer.save({ at: "out/a", data });
  expect([refusal.code, refusal.remedies[0].kind]).toEqual(["in_use", "wait"]);
  expect((await writer.task.admit({ tool: "save", args: { at: "out", data }, blind: true })).ok).toBe(false);
  expect((await writer.save({ at: "out/b", data: "public" })).ok).toBe(true);
  await sender.task.settle(ticket, { error: "bounced" });
  expect((await writer.save({ at: "out/a", data })).ok).toBe(true);
});

test("of a send and a stricter write that two processes admit at once, only one goes ahead", async () => {
  const { sender, writer, data } = await senderAndWriter();
  const both = [sender.task.admit({ tool: "attach", args: { at: "out" } }), writer.save({ at: "out", data })];
  expect((await Promise.all(both)).filter(({ ok }) => ok)).toHaveLength(1);
});

test("a send that is never settled holds its place for ten minutes, and one that is run here until it ends", async () => {
  let [hasBegun, finish] = [false, (_) => {}];
  const attach = () =>
    new Promise((done) => {
      [hasBegun, finish] = [true, done];
    });
  const { sender, writer, data } = await senderAndWriter({ attach });
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  await sender.task.admit({ tool: "attach", args: { at: "forgotten" } });
  const sending = sender.attach({ at: "slow" });
  while (!hasBegun) await setImmediate();
  await vi.advanceTimersByTimeAsync(11 * 60_000);
  expect((await writer.save({ at: "forgotten", data })).ok).toBe(true);
  expect((await writer.save({ at: "slow", data })).ok).toBe(false);
  finish("ok");
  await sending;
});
