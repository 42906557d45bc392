import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../../../../test/support/world.ts";
import { readServers } from "./config.ts";

function read(content, name = "servers.json") {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  return readServers(file).map(({ file: _, ...config }) => config);
}

const CLEAN = '{\n"mcpServers": {\n"café": { "command": "x", "args": ["é"] }\n}\n}';

test.each([
  ["a byte order mark", `\uFEFF${CLEAN}`],
  ["CRLF and blank lines", CLEAN.replaceAll("\n", "\r\n\r\n")],
  ["comments and a trailing comma", CLEAN.replace('["é"] }', '["é"] }, // mine')],
  ["a disabled server", CLEAN.replace('"café"', '"off": { "disabled": true }, "café"')],
])("a file with %s reads as the clean one", (_, content) => {
  expect(read(content)).toEqual([{ name: "café", command: "x", env: {}, args: ["é"] }]);
});

test.each([
  [`{"mcpServers":{\n"a":{"env":{"T":${CANARY}}}}}`, ":2: this is not valid JSON"],
  [`{"mcpServers":{"a":{"command":"x",\n\n"args":"${CANARY}"}}}`, ':3: "args" of server "a" must be a list'],
  ['{"mcpServers":{"a":{"command":"x"},\n"a":{"command":"y"}}}', ':2: server "a" is listed twice'],
  ['{"mcpServers":{"a":{"comand":"x"}}}', 'needs either "command" or "url"'],
  ['{"mcpServers":{"a":{"command":"x","disabled":"true"}}}', '"disabled" of server "a" must be true or false'],
  ['{"mcpServers":{"a":{"command":"x","env":{"ID":12345678901234567891}}}}', "must be an object of strings"],
  ['{"mcpservers":{}}', 'expected { "mcpServers"'],
  ['{"mcpServers":{}}', "no server is listed"],
  ["", "not valid JSON"],
  [Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), "save it as UTF-8"],
])("a fault is named with its line, and no value is quoted (%#)", (content, message) => {
  expect(() => read(content)).toThrow(message);
  expect(() => read(content)).not.toThrow(CANARY);
});

test("a file's extension may be in capitals", () => {
  expect(read('[mcp_servers.a]\ncommand = "x"', "CONFIG.TOML")).toMatchObject([{ name: "a", command: "x" }]);
});

test.each(["A=1\n  \nB=2\n", "A=1\rB=2\r", "  # note\r\n\tA=1\r\n  export B=2"])(
  "the environment file %j reads as the clean one",
  (text) => {
    const envFile = join(scratch(), ".env");
    writeFileSync(envFile, text);
    expect(read(JSON.stringify({ servers: { a: { command: "x", envFile } } }))[0].env).toEqual({ A: "1", B: "2" });
  },
);
