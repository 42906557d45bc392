/**
 * Ends a hook that cannot end itself. A host runs the call when its hook is late, but the installed command turns a
 * killed hook into a block. Only another process can do the killing: a timer needs the main thread, and even
 * `process.exit` waits for Node's other threads, which may be stuck in a system call or waiting for the main one.
 */

/** The reaper's input closes when this process ends, so it never kills a stranger that has taken our id. */
export function dieWithin(milliseconds: number): void {
  const script = `setTimeout(() => process.kill(${process.pid}, "SIGKILL"), ${milliseconds});
    process.stdin.on("close", () => process.exit()).resume();`;
  // Few events need this module, and it is slow to load.
  process
    .getBuiltinModule("node:child_process")
    .spawn(process.execPath, ["-e", script], { stdio: ["pipe", "ignore", "ignore"], env: {}, windowsHide: true });
}
