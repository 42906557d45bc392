/** Cursor. It accepts a hook's `ask` without enforcing it, and names an MCP tool's server in one event only. */
import { isRecord } from "../../../policy/evaluate.ts";
import type { HookEvent, Host, HostCall, Json, Tools } from "../event.ts";
import { badEvent, conversationOf, object, optionalText, text } from "../event.ts";
import { attachments, hostCall, instructionsOf } from "./common.ts";
import * as means from "./meanings.ts";

const pathKey = (args: Json): string => ("file_path" in args ? "file_path" : "path");
const write: Tools[string] = (args) => means.writing(pathKey(args))(args);

const TOOLS: Tools = {
  ...means.inward("Task List Glob TodoWrite ReadLints"),
  Read: (args) => means.reading(pathKey(args))(args),
  Write: write,
  Delete: write,
  // A search for file names comes as a search with no pattern.
  Grep: (args) =>
    args.pattern === "" && args.output_mode === "files_with_matches"
      ? "inward"
      : means.searching(args, pathKey(args), optionalText(args, "glob")),
  Shell: (args) => means.shellIn(optionalText(args, "cwd") ?? optionalText(args, "working_directory"), args),
  Fetch: means.fetching,
  WebFetch: means.fetching,
  WebSearch: (args) => ({ tool: "web_search", args: { query: text(args, "query" in args ? "query" : "search_term") } }),
};

function mcpCall(input: Json): HostCall {
  const args: unknown = typeof input.tool_input === "string" ? JSON.parse(input.tool_input) : input.tool_input;
  if (!isRecord(args)) throw badEvent('has no object under "tool_input"');
  return { server: text(input, "mcp_server_name"), tool: text(input, "tool_name"), args };
}

function read(input: Json): HookEvent | undefined {
  const name = text(input, "hook_event_name");
  const [root] = [input.workspace_roots].flat();
  const place = {
    conversation: conversationOf(input, "conversation_id"),
    cwd: typeof root === "string" ? root : process.cwd(),
  };
  const before = (call: HostCall): HookEvent => ({ ...place, kind: "call", call, id: undefined, canAsk: false });
  switch (name) {
    case "beforeSubmitPrompt": {
      const words = text(input, "prompt");
      const files = [input.attachments]
        .flat()
        .filter(isRecord)
        .map((each) => String(each.file_path ?? each.filePath));
      return {
        ...place,
        kind: "prompt",
        words,
        loaded: instructionsOf(".cursor", ".cursorrules"),
        attached: attachments(TOOLS, "Read", words, place.cwd, files),
      };
    }
    case "preToolUse": {
      const tool = text(input, "tool_name");
      return tool.startsWith("MCP:") ? undefined : before(hostCall(TOOLS, tool, object(input, "tool_input")));
    }
    case "beforeMCPExecution":
      return before(mcpCall(input));
    case "beforeShellExecution":
      return before(hostCall(TOOLS, "Shell", { command: input.command, cwd: input.cwd }));
    case "beforeReadFile":
      return before(hostCall(TOOLS, "Read", { file_path: input.file_path }));
    default:
      return undefined;
  }
}

export const cursor: Host = {
  read,
  object: (input, { reason }) =>
    input.hook_event_name === "beforeSubmitPrompt"
      ? { continue: false, user_message: reason }
      : { permission: "deny", user_message: reason, agent_message: reason },
};
