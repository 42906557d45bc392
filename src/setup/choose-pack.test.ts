import { expect, test } from "vitest";
import { choosePack } from "./choose-pack.ts";

test.each([
  ["npx -y @modelcontextprotocol/server-filesystem@2026.8.31 /srv/mcp-server-git", "filesystem"],
  ["npx @playwright/mcp@latest", "playwright"],
  ["uvx mcp-server-fetch==2025.4.7", "fetch"],
  ["python -m mcp_server_git", "git"],
  ["/usr/local/bin/github-mcp-server stdio", "github"],
  ["docker run -i --rm ghcr.io/github/github-mcp-server:v1", "github"],
  ["docker run -i --rm mcp/filesystem /projects", undefined],
  ["npx @other/slack-mcp-server", undefined],
  ["npx mcp-server-git-plus", undefined],
])("%s gets the pack %s", (line, pack) => {
  const [command, ...args] = line.split(" ");
  expect(choosePack({ command, args })).toBe(pack);
});

test("a remote server is known by its origin", () => {
  expect(choosePack({ url: "https://api.githubcopilot.com/mcp/" })).toBe("github");
  expect(choosePack({ url: "https://api.githubcopilot.com.example.net/mcp/" })).toBeUndefined();
});
