/** Codex, after the hook schemas that its program carries. It refuses a hook's `ask`, and attaches no mentioned file. */
import type { Builtin } from "../../../packs/shell/builtin.ts";
import { type Host, type Json, text } from "../event.ts";
import { inward, objectCommon, placeOf, readCommon, reading, resource, schedule, shell, type Tools } from "./common.ts";

function patch(args: Json): Builtin {
  const content = text(args, "command");
  const named = (verbs: string) =>
    [...content.matchAll(new RegExp(String.raw`^[^\S\n]*\*\*\* (?:${verbs}):(.*)$`, "gm"))].map(([, path = ""]) =>
      path.trim(),
    );
  const moves = named("Move to");
  const paths = [...named("Add File|Update File|Delete File"), ...moves];
  return { tool: "write", args: { paths, from: moves.length > 0 ? named("Update File") : [], content } };
}

const TOOLS: Tools = {
  ...inward(`update_plan request_user_input get_goal tool_search spawn_agent send_input send_message wait_agent
    close_agent resume_agent list_agents list_mcp_resources list_mcp_resource_templates`),
  Bash: shell,
  read_mcp_resource: resource,
  apply_patch: patch,
  view_image: reading("path"),
  create_goal: schedule,
};

export const codex: Host = {
  read(input) {
    if (input.hook_event_name !== "UserPromptSubmit") return readCommon(TOOLS, input, false);
    const words = input.agent_id ? undefined : text(input, "prompt");
    return { ...placeOf(input), kind: "prompt", words, attached: [] };
  },
  object: objectCommon,
};
