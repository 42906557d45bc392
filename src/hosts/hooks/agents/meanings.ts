/** Says the built-in tools that several hosts share in the coding pack's words. */
import type { Builtin } from "../../../packs/shell/builtin.ts";
import { type Json, type Meaning, optionalText, type Tools, text } from "../event.ts";

export const inward = (names: string): Tools =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, () => "inward"]));

export const other = (tool: string, args: Json): Builtin => ({ tool: "other", args: { tool, args } });

/** Known tools that get no more credit than unknown ones. */
export const outward = (names: string): Tools =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, (args) => other(name, args)]));

export const reading =
  (key: string) =>
  (args: Json): Builtin => ({ tool: "read", args: { paths: [text(args, key)] } });

export const writing =
  (key: string) =>
  (args: Json): Builtin => ({ tool: "write", args: { paths: [text(args, key)], content: args } });

/** An edit shows the text around it, and whether it succeeds tells what the file holds. */
export function editing(args: Json, key = "file_path"): Builtin {
  const paths = [text(args, key)];
  return { tool: "write", args: { paths, from: paths, content: args } };
}

export const shell = (args: Json): Builtin => ({ tool: "shell", args: { command: text(args, "command") } });

/** For a host that names the working folder, and on Windows runs another shell. */
export const shellIn = (folder: string | undefined, args: Json): Builtin => ({
  tool: "shell",
  args: { command: text(args, "command"), folder, foreign: process.platform === "win32" },
});

export const fetching = (args: Json): Builtin => ({ tool: "fetch", args: { urls: [text(args, "url")] } });
export const webSearch = (args: Json): Builtin => ({ tool: "web_search", args: { query: text(args, "query") } });
export const schedule = (args: Json): Builtin => ({ tool: "schedule", args: { content: args } });

export const searching = (args: Json, pathKey: string, names: string | undefined): Builtin => ({
  tool: "search",
  args: { path: optionalText(args, pathKey) ?? ".", pattern: text(args, "pattern"), names },
});

export const resources =
  (action: "read" | "list" | "templates/list") =>
  (args: Json): Meaning => ({
    server: optionalText(args, "server") ?? "unnamed",
    channel: "resources",
    args: { ...args, method: `resources/${action}` },
  });
