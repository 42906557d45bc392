// Starts the other guards, with an empty home folder and none of this process's environment.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { scratch } from "../support.js";

export const near = (name) => fileURLToPath(new URL(name, import.meta.url));

export const environmentFor = (folder) => ({
  PYTHONPYCACHEPREFIX: join(folder, "bytecode"),
  PYTHONWARNINGS: "ignore",
  // Agent Framework's tracing is on by default, and would cost it time.
  ENABLE_INSTRUMENTATION: "false",
  AGENT_FRAMEWORK_USER_AGENT_DISABLED: "true",
  // Invariant gives up on a rule after 100 combinations of events, which a conversation of ten calls reaches.
  INVARIANT_MAX_ITERATIONS: "1000000000",
});

/** A process that speaks JSON, a line at a time. `ask` sends a line and gives the next that comes back. */
export function jsonLines([program, ...args], env = {}) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH, HOME: scratch(), ...env } });
  process.on("exit", () => child.kill());
  let complaint = "";
  child.stderr.on("data", (chunk) => {
    complaint = (complaint + chunk).slice(-2000);
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const tell = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  async function ask(message) {
    tell(message);
    const { value, done } = await lines.next();
    if (done) throw new Error(`${args.join(" ")} ended:\n${complaint}`);
    return JSON.parse(value);
  }
  return { tell, ask };
}

/** Each library, as a function that takes a command of worker.py and its arguments. */
export function startLibraries(folder) {
  function library(environment, driver) {
    const { ask } = jsonLines([join(folder, environment, "bin/python"), near(driver)], environmentFor(folder));
    return (command, args) => ask([command, args]);
  }
  return {
    Tessera: library("tessera", "with_tessera.py"),
    "Agent Framework": library("agent-framework", "with_agent_framework.py"),
    Invariant: library("invariant", "with_invariant.py"),
  };
}
