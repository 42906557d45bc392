/** Codex, after the hook schemas that its program carries. It refuses a hook's `ask`, and attaches no mentioned file. */
import type { Builtin } from "../../../packs/shell/builtin.ts";
import { type Host, type Json, optionalText, type Tools, text } from "../event.ts";
import { instructionsOf, objectCommon, placeOf, readCommon } from "./common.ts";
import * as means from "./meanings.ts";

function patch(args: Json): Builtin {
  const content = text(args, "command");
  // Codex ends a line only at a line feed, and trims all that Unicode calls white space.
  const lines = content.split("\n").map((line) => line.replaceAll("\x85", " ").trim());
  const named = (header: RegExp) => lines.flatMap((line) => header.exec(line)?.[1]?.trim() ?? []);
  const paths = named(/^\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)/s);
  return { tool: "write", args: { paths, from: named(/^\*\*\* Update File:(.*)/s), content } };
}

/** A sub-agent's calls come through this same hook. */
const AGENT_TOOLS =
  "spawn_agent send_input send_message followup_task interrupt_agent wait_agent close_agent resume_agent list_agents".split(
    " ",
  );

/** In a hook's event, a tool's namespace and its name run together. */
export const TOOLS: Tools = {
  ...means.inward(`update_plan request_user_input request_user_input_async send_message_to_user_async get_goal update_goal
    tool_search list_agent_models clocksleep clockcurr_time`),
  ...means.inward(AGENT_TOOLS.flatMap((name) => [name, `collaboration${name}`, `multi_agent_v1${name}`]).join(" ")),
  Bash: means.shell,
  list_mcp_resources: means.resources("list"),
  list_mcp_resource_templates: means.resources("templates/list"),
  read_mcp_resource: means.resources("read"),
  apply_patch: patch,
  view_image: means.reading("path"),
  create_goal: means.schedule,
};

export const codex: Host = {
  read(input) {
    if (input.hook_event_name !== "UserPromptSubmit") {
      const event = readCommon(TOOLS, input, false);
      if (event?.kind === "start") return { ...event, loaded: instructionsOf(".codex", "AGENTS.md") };
      return event && { ...event, transcript: optionalText(input, "transcript_path") };
    }
    const words = input.agent_id ? undefined : text(input, "prompt");
    return { ...placeOf(input), kind: "prompt", words, attached: [] };
  },
  object: objectCommon,
};
