import { expect, test } from "vitest";
import { parse } from "yaml";
import { draftPolicy } from "./draft.ts";

const NO_ANSWERS = { principal: "ann@example.com", cleared: [], trustHints: [], colleagues: [] };

function settingsOf(pack, launch) {
  const policy = draftPolicy({ file: "mayflow.yaml" }, [{ name: "s", pack, launch, tools: [] }], NO_ANSWERS);
  return parse(policy).servers.s.with ?? {};
}

test.each([
  ["--isolated", {}, true],
  ["--isolated --headless --browser=firefox --viewport-size 800x600", { DISPLAY: ":1" }, true],
  ["--headless", {}, false],
  ["--isolated --storage-state=state.json", {}, false],
  ["--isolated --endpoint ws://localhost:3000", {}, false],
  ["--isolated --init-page sign-in.ts", {}, false],
  ["--isolated", { PLAYWRIGHT_MCP_STORAGE_STATE: "state.json" }, false],
])("a browser started with %s and %j is anonymous: %s", (options, env, isAnonymous) => {
  const launch = { command: "npx", args: ["-y", "@playwright/mcp", ...options.split(" ")], env };
  expect(settingsOf("playwright", launch).anonymous ?? false).toBe(isAnonymous);
});

test.each([
  [{ command: "npx", args: ["-y", "@upstash/context7-mcp"] }, true],
  [{ url: "https://mcp.context7.com/mcp", headers: {} }, true],
  [{ command: "npx", args: ["-y", "@upstash/context7-mcp", "--api-key", "k"] }, false],
  [{ command: "docker", args: ["run", "-i", "--rm", "--env-file", ".env", "mcp/context7"] }, false],
  [{ url: "https://mcp.context7.com/mcp/oauth" }, false],
  [{ url: "https://mcp.context7.com/mcp", headers: { CONTEXT7_API_KEY: "k" } }, false],
])("context7 started as %j is public: %s", (launch, isPublic) => {
  expect(settingsOf("context7", launch).public ?? false).toBe(isPublic);
});
