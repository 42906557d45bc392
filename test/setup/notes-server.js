// A small server with no pack. It gains a tool if EXTRA is set, and tells whether it was given its token.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "notes", version: "1" });
const add = (name, annotations, inputSchema = {}) =>
  server.registerTool(name, { annotations, inputSchema }, () => ({
    content: [{ type: "text", text: `${process.env.TOKEN} ${process.argv[2]}` }],
  }));

add("search", { readOnlyHint: true }, { query: z.string().optional() });
add("share", { readOnlyHint: false }, { to: z.string().optional(), text: z.string().optional() });
if (process.env.EXTRA) add("export\u001b[2J", {});
await server.connect(new StdioServerTransport());
