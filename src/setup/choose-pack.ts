/** Picks a server's pack by what is launched. Its tools' names would not do: any server can claim those. */
import { isAbsolute } from "node:path";
import type { Launch } from "./launch.ts";

/** A container's paths are not this machine's, so the packs that judge paths name no image. */
const PROGRAMS: Readonly<Record<string, readonly string[]>> = {
  filesystem: ["@modelcontextprotocol/server-filesystem", "mcp-server-filesystem"],
  memory: ["@modelcontextprotocol/server-memory", "mcp-server-memory", "mcp/memory"],
  git: ["mcp-server-git", "mcp_server_git"],
  fetch: ["mcp-server-fetch", "mcp_server_fetch", "mcp/fetch"],
  playwright: ["@playwright/mcp"],
  postgres: ["@modelcontextprotocol/server-postgres", "postgres-mcp", "crystaldba/postgres-mcp", "mcp/postgres"],
  github: [
    "@modelcontextprotocol/server-github",
    "github-mcp-server",
    "ghcr.io/github/github-mcp-server",
    "mcp/github",
  ],
  slack: ["@modelcontextprotocol/server-slack", "slack-mcp-server", "mcp/slack"],
  gmail: ["@gongrzhe/server-gmail-autoauth-mcp"],
  context7: ["@upstash/context7-mcp", "context7-mcp", "mcp/context7"],
};

const ORIGINS = new Map([
  ["https://api.githubcopilot.com", "github"],
  ["https://mcp.context7.com", "context7"],
  ["https://mcp.linear.app", "linear"],
]);

/** These run on this machine and keep nothing elsewhere, so their packs clear them for everything. */
export const LOCAL_PACKS = ["filesystem", "memory", "git", "fetch", "playwright"];

function names(word: string, program: string): boolean {
  if (!isAbsolute(word)) return word.replace(/(?<=.)(@|:|==)[^/]*$/, "") === program;
  const path = word.replaceAll("\\", "/").replace(/\.(exe|cmd)$/, "");
  return path.includes(`/node_modules/${program}/`) || path.endsWith(`/${program}`);
}

export function choosePack(launch: Launch): string | undefined {
  if ("url" in launch) return ORIGINS.get(URL.parse(launch.url)?.origin ?? "");
  const packOf = (word: string) =>
    Object.keys(PROGRAMS).find((pack) => PROGRAMS[pack]?.some((each) => names(word, each)));
  return [launch.command, ...(launch.args ?? [])].map(packOf).find(Boolean);
}
