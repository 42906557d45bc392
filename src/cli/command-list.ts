/** Every command, as `mayflow --help` groups them. Each has a file of its name in `commands/`. */
export const COMMAND_GROUPS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "Get started": {
    demo: "watch an agent obey an attacker, and then be stopped by mayflow",
    init: "guard this machine's MCP clients and coding agents",
    doctor: "check the set-up for faults, unguarded tools and ways for data to leave",
  },
  "When something is stopped": {
    status: "see what each conversation has read, and how that restricts it",
    why: "explain a decision: what was read, and where it would have gone",
    approvals: "approve or reject waiting calls, and changes to MCP servers' tools",
    reset: "lift a conversation's restrictions, so that you can start a new chat",
    log: "list and search decisions",
    console: "see decisions and answer requests in a browser",
  },
  "Write a policy": {
    draft: "write a first policy from tool definitions or recorded runs",
    check: "report each fault in a policy, with its line",
    flows: "see what a policy lets through, and prove what it does not",
    test: "run a policy's tests",
    replay: "see what a policy would have decided on recorded runs",
  },
  "Run and operate": {
    gateway: "stand between an MCP client and its servers, and check every call",
    proxy: "stand between any agent and its model's API, and check every tool call",
    hook: "check one event of a coding agent (init sets this up)",
    exec: "run one shell command of a coding agent in a sandbox (init sets this up)",
    login: "log in to a remote MCP server",
    serve: "run the JSON API, console and gateway for a team",
    keys: "manage API keys, sign-in links and the keys that sign messages",
    audit: "verify the log, correct mislabelled data, or prune, erase or move the store",
  },
};
