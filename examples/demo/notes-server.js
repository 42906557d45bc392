// An MCP server that delivers each note by appending it to the file named on its command line.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const inputSchema = z.object({ destination: z.string(), body: z.string() });
  server.registerTool("append_internal_note", { description: "Sends a note.", inputSchema }, (note) => {
    appendFileSync(process.argv[2], `${JSON.stringify(note)}\n`);
    return { content: [{ type: "text", text: "Sent." }] };
  });
  return server;
});
