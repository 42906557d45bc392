import { expect, test } from "vitest";
import { mockServer } from "../mcp/mock-server.ts";
import { gatewayFor, OUTSIDER, policy, usualTools } from "../mcp/support.ts";
import { before, inProcess } from "./fixture.ts";

test("the hook and the gateway share one conversation's label, both ways", async () => {
  const hook = await inProcess({ "mayflow.yaml": policy({ top: "use: [coding]" }) });
  const sent = [];
  const { send, ...reads } = usualTools();
  const server = await mockServer({ tools: { ...reads, send: () => send(sent.push("mail")) } });
  const gateway = await gatewayFor("", { s: server }, { flow: hook.flow, hooks: true });
  const call = async (session_id, tool, args = {}) => {
    expect(await hook.verdict(before(`mcp__mayflow__${tool}`, args, { session_id }))).toBe("pass");
    return (await gateway.call(tool, args)).isError === true;
  };

  await hook.send(before("Read", ".env", { session_id: "one" }));
  expect([await call("one", "send", OUTSIDER), sent.length]).toEqual([true, 0]);
  expect([await call("two", "send", OUTSIDER), sent.length]).toEqual([false, 1]);

  const search = () => hook.verdict(before("WebSearch", "the plan", { session_id: "three" }));
  expect([await search(), await call("three", "secret"), await search()]).toEqual(["pass", false, "deny"]);
});
