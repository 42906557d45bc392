import { expect, onTestFinished, test, vi } from "vitest";
import { BOTTOM, label } from "../../core/label.ts";
import { Quotes } from "./quotes.ts";
import { PAUSE, streamTo } from "./streamed.ts";

const SENTENCE = "belongs to the account that directors opened abroad ";

function setUp(commit = async () => {}) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const steps = [];
  const rows = { raise() {}, commit: () => commit().then(() => steps.push("commit")) };
  const stream = streamTo(async ({ text }) => steps.push(text), { rows, quotes: new Quotes(rows, []) });
  return { steps, stream, add: (text, under = label("external")) => stream.add({ kind: "delta", text }, under) };
}

test("text with no label, and an everyday opening, are shown at once", async () => {
  const { steps, add } = setUp();
  await add(SENTENCE, BOTTOM);
  await add("I found ");
  expect(steps).toEqual([SENTENCE, "I found "]);
});

test("an opening with a figure waits for a passage, and that for its commit", async () => {
  const { steps, add } = setUp();
  await add("PIN: 4921 ");
  await vi.advanceTimersByTimeAsync(10 * PAUSE);
  await add(SENTENCE);
  expect(steps).toEqual(["commit", "PIN: 4921 ", SENTENCE]);
});

test("the first words wait for their commit alone, and later ones for a pause", async () => {
  const { steps, stream, add } = setUp();
  await stream.add({ kind: "whole", entry: { part: { kind: "reasoning", text: "Hm." } } }, label("external"));
  await add(SENTENCE);
  await add("without telling their auditors ");
  expect(steps.splice(0)).toEqual(["commit", undefined, "commit", SENTENCE]);
  await vi.advanceTimersByTimeAsync(PAUSE);
  expect(steps).toEqual(["commit", "without telling their auditors "]);
});

test("text whose commit fails is not shown, and the stream fails", async () => {
  const { steps, stream, add } = setUp(() => Promise.reject(new Error("The disk is full.")));
  await add("It ");
  await add(SENTENCE);
  await vi.advanceTimersByTimeAsync(PAUSE);
  await expect(add("More ")).rejects.toThrow("full");
  await expect(stream.stop()).rejects.toThrow("full");
  expect(steps).toEqual(["It "]);
});
