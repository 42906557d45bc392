/** Every command, as `mayflow --help` groups them. Each has a file of its name in `commands/`. */
export const COMMAND_GROUPS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "Get started": {
    demo: "watch a hijacked agent: unguarded, then guarded",
    init: "guard this machine's MCP clients and coding agents",
    doctor: "find what is broken, uncovered or open in the set-up",
  },
  "When something is stopped": {
    status: "see which reads have restricted each conversation",
    why: "follow a decision from its sources to its sink",
    approvals: "answer requests, and review what servers have changed",
    reset: "give a conversation a clean label, for a new chat",
    log: "list and search decisions",
    console: "see decisions and answer requests in a browser",
  },
  "Write a policy": {
    draft: "write a first policy from tool definitions, or from traffic",
    check: "report each fault in a policy, with its line",
    flows: "see what a policy lets through, and prove what it does not",
    test: "run a policy's example flows",
    replay: "see what a policy would have decided on recorded runs",
  },
  "Run and operate": {
    gateway: "check every flow to and from MCP servers",
    proxy: "guard any agent that calls a model's API, by its base URL",
    hook: "check one event of a coding agent, on standard input",
    exec: "run one shell command of a coding agent, confined",
    login: "log in to a remote MCP server",
    serve: "run the JSON API, console and gateway for a team",
    keys: "manage the service's credentials, and envelope keys",
    audit: "verify the log; tighten, prune or move the store",
  },
};
