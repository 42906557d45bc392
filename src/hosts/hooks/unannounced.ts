/** Text that a host gives its model with no tool call before it. It cannot be stopped, but its label can be joined. */
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import type { Args } from "../../kernel/port.ts";
import { UNSAFE_ALREADY_RAN } from "../../kernel/unsafe.ts";
import { importedInstructions } from "../../packs/loaded-files.ts";
import { realPath } from "../../packs/paths.ts";
import { packCall, packOf } from "./calls.ts";
import { type Conversation, rowOf } from "./conversations.ts";
import type { HookEvent } from "./event.ts";

/** Unescaped, so it is a part of the transcript's own structure, and no message can hold it. */
const SEARCH = '"type":"web_search_call"';

/** Calls `join` if a transcript has come to show a search that the provider ran. Each part of it is read once. */
async function findSearch({ port }: Conversation, file: string, join: () => Promise<unknown>): Promise<void> {
  const row = rowOf<number>(port.kernel, `read of ${file} in ${port.context}`);
  const start = (await row.get()) ?? 0;
  const [fd, chunk] = [openSync(file, "r"), Buffer.allocUnsafe(1 << 20)];
  let [at, isFound] = [start, false];
  for (let length = chunk.length; length === chunk.length && !isFound; at += Math.max(0, length - SEARCH.length + 1)) {
    length = readSync(fd, chunk, 0, chunk.length, at);
    isFound = chunk.subarray(0, length).includes(SEARCH);
  }
  closeSync(fd);
  // The place moves past a search only once its label has joined.
  if (isFound) await join();
  if (at !== start) await row.set(at);
}

/** A file brings only the label that an earlier conversation left on it. */
export async function joinUnannounced(
  conversation: Conversation,
  { cwd, loaded = [], transcript }: HookEvent,
): Promise<void> {
  const { port, project } = conversation;
  if (!packOf(port.kernel)) return;
  const join = async (tool: "files" | "web_search", args: Args) =>
    port.admit(await packCall(conversation, tool, args), UNSAFE_ALREADY_RAN, "unchecked");
  const all = loaded.length > 0 ? [...loaded, ...importedInstructions(project)] : [];
  const loads = [...new Set(all.flatMap((path) => [realPath(path, cwd), realPath(path, project)]))].filter(existsSync);
  if (loads.length > 0) await join("files", { loads });
  if (transcript && existsSync(transcript))
    await findSearch(conversation, transcript, () => join("web_search", { query: "" }));
}
