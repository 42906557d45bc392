import { expect, it } from "vitest";
import { mockServer, text } from "../mcp/mock-server.ts";
import { gatewayFor, INSIDER, policy, textIn, usualTools } from "../mcp/support.ts";
import { CANARY } from "../support/world.ts";

it("still shows the result of a plan that waited for the person's approval", async () => {
  const s = await mockServer({ tools: { ...usualTools(), secret: () => text(CANARY) } });
  const handlers = { "elicitation/create": () => ({ action: "accept", content: { approve: true } }) };
  const client = { capabilities: { elicitation: {} }, handlers, plans: true };
  const { call } = await gatewayFor(policy({ top: "ask: principal" }), { s }, client);
  await call("page");
  const code = `await tools.send({ to: "${INSIDER.to}", body: "hi" }); return await tools.secret({});`;
  expect(textIn(await call("run_plan", { code, show: true }))).toBe(CANARY);
  expect(s.ran()).toEqual(["page", "send", "secret"]);
});
