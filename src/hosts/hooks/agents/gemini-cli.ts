/** Gemini CLI, after the hook and tool references in `@google/gemini-cli`. */
import { isRecord } from "../../../policy/evaluate.ts";
import { type Host, type HostCall, idOf, type Json, object, optionalText, type Tools, text } from "../event.ts";
import { startOf } from "../mentions.ts";
import { attachments, hostCall, instructionsOf, placeOf } from "./common.ts";
import * as means from "./meanings.ts";

export const TOOLS: Tools = {
  ...means.inward(`glob list_directory write_todos update_topic ask_user enter_plan_mode exit_plan_mode activate_skill
    invoke_agent complete_task get_internal_docs list_background_processes read_background_output
    tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`),
  list_mcp_resources: means.resources("list"),
  read_mcp_resource: means.resources("read"),
  read_file: means.reading("file_path"),
  read_many_files: ({ include }) => ({
    tool: "read",
    args: { paths: [include].flat().map((each) => startOf(String(each))) },
  }),
  write_file: means.writing("file_path"),
  replace: means.editing,
  grep_search: (args) =>
    means.searching(args, "dir_path", optionalText(args, "include_pattern") ?? (args.no_ignore ? "*" : undefined)),
  run_shell_command: (args) => means.shellIn(optionalText(args, "dir_path"), args),
  web_fetch: (args) => {
    const words = [args.url, args.prompt].flatMap((each) => (typeof each === "string" ? each.split(/\s+/) : []));
    return { tool: "fetch", args: { urls: words.filter((word) => word.includes("://")) } };
  },
  google_web_search: means.webSearch,
};

/** The host appends mentioned files to the prompt after this line. They are not the person's words. */
const ATTACHED = "\n--- Content from referenced files ---";

function callOf(input: Json): HostCall {
  const args = object(input, "tool_input");
  const mcp = input.mcp_context;
  if (isRecord(mcp)) return { server: text(mcp, "server_name"), tool: text(mcp, "tool_name"), args };
  return hostCall(TOOLS, text(input, "tool_name"), args);
}

export const geminiCli: Host = {
  read(input) {
    switch (text(input, "hook_event_name")) {
      case "SessionStart":
        return {
          ...placeOf(input),
          kind: "start",
          hasHistory: input.source === "resume",
          loaded: instructionsOf(".gemini", "GEMINI.md"),
        };
      case "BeforeAgent": {
        const [place, prompt] = [placeOf(input), text(input, "prompt")];
        const [words = ""] = prompt.split(ATTACHED);
        // The host also finds a file by part of its name, and says which one it took.
        const taken = [...prompt.slice(words.length).matchAll(/^Content from @(.+):$/gm)].map(
          ([, path]) => `@"${path}"`,
        );
        const attached = attachments(TOOLS, "read_file", [words, ...taken].join(" "), place.cwd);
        return { ...place, kind: "prompt", words, attached };
      }
      case "BeforeTool":
        return { ...placeOf(input), kind: "call", call: callOf(input), id: idOf(input), canAsk: false };
      case "AfterTool": {
        const { error, llmContent } = object(input, "tool_response");
        return {
          ...placeOf(input),
          kind: "result",
          id: idOf(input),
          call: callOf(input),
          outcome: error ? { error } : { value: llmContent },
        };
      }
      default:
        return undefined;
    }
  },
  object: (input, { reason }) =>
    input.hook_event_name === "SessionStart" ? { systemMessage: reason } : { decision: "deny", reason },
};
