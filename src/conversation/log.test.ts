import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { expect, test } from "vitest";
import { CANARY, records, world } from "../../test/support/world.ts";
import { guardLogger, tracedCall } from "../hosts/boundaries/index.ts";

const POLICY = `
version: 1
principal: mia@corp.example
ask: principal
groups:
  ops: [mia@corp.example]
channels:
  log: { recipients: ops }
tools:
  read_status: { returns: { readers: ops, trust: record } }
  read_diary: { returns: { readers: principal, trust: record } }
`;
const RESULTS = { read_status: "up", read_diary: CANARY };

test("a line has its content only while the log's readers may, and always its decision", async () => {
  const { flow, start } = await world(POLICY, RESULTS);
  const { task, read_status, read_diary } = await start();
  const lines = [];
  const log = guardLogger(task, { info: (line) => lines.push(line), error: (line) => lines.push(line) });
  const loop = { a: 1n };
  await log.info(`Status: ${(await read_status()).value}`, { handle: (await read_diary.hidden()).value, n: 1n });
  await log.error("Failed.", new Error("no route"));
  await log.info("Odd.", Object.assign(loop, { loop }));
  await log.error("Failed.", new Error((await read_diary()).value));
  expect(lines).toMatchObject([
    { message: "Status: up", fields: { handle: expect.stringMatching(/^mfh_/), n: "1" } },
    { fields: { message: "no route" } },
    { message: "Odd.", fields: "(not JSON)" },
    { withheld: true },
  ]);
  expect(JSON.stringify(lines)).not.toContain(CANARY);
  const verdicts = new Map((await records(flow)).map(({ id, verdict }) => [id, verdict]));
  expect(lines.map(({ decision }) => verdicts.get(decision))).toEqual(["allow", "allow", "allow", "deny"]);
});

test("a span carries its verdict, and content only where the log's readers may have it", async () => {
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer("test");
  const { start, tools } = await world(POLICY, RESULTS);
  const { task } = await start();
  for (const tool of ["read_status", "read_diary", "unlisted"])
    await tracedCall(task, tracer, { tool, args: {} }, tools[tool]);
  await expect(
    tracedCall(task, tracer, { tool: "read_diary" }, () => Promise.reject(new Error(CANARY))),
  ).rejects.toThrow();
  const spans = exporter
    .getFinishedSpans()
    .map(({ name, attributes, status, events }) => ({ name, status, events, ...attributes }));
  expect(spans).toMatchObject([
    { name: "execute_tool read_status", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": '"up"' },
    { "mayflow.verdict": "allow", "mayflow.content.withheld": true },
    { "mayflow.verdict": "deny", "error.type": "unlisted" },
    { "error.type": "tool_error", status: { code: 2 } },
  ]);
  expect(JSON.stringify(spans)).not.toContain(CANARY);
});
