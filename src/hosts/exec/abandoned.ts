/** A killed supervisor leaves its commands' changes as they are. Whoever finds them does what their end would have done. */
import type { Conversation } from "../hooks/conversations.ts";
import { Confinement } from "./confinement.ts";
import { joinRunning, ownerOf, runningIn, setRunning, supervisorOf, type Tracked } from "./running.ts";

/** Call this before anything in the project is read. If it throws, the next call tries again. */
export async function finishAbandoned(conversation: Conversation): Promise<void> {
  for (const row of await runningIn(conversation)) {
    if ((await supervisorOf(conversation, row.conversation))?.end()) continue;
    // The host may have loaded a planted file before it told us of anything.
    await joinRunning(conversation);
    const tracked = conversation.port.kernel.unseal<Tracked>(row.sealed);
    const command = { ...row, ...tracked, line: "", isInstalling: false, hosts: new Map(), tell: () => false };
    const confinement = new Confinement(ownerOf(conversation, row));
    confinement.live.add(command);
    confinement.values.learn(tracked.holds, true);
    const { trackChanges } = await import("./changes.ts");
    // Nobody knows any more which folders were there, so all count as moved, and take the label.
    await trackChanges(confinement, command, new Map())(false);
    await setRunning(conversation, row.id);
  }
}
