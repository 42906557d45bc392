import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../../../../test/support/world.ts";
import { readServers } from "./config.ts";

function read(content) {
  const file = join(scratch(), "servers.json");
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
  ['{"mcpservers":{}}', 'expected { "mcpServers"'],
  ['{"mcpServers":{}}', "no server is listed"],
  ["", "not valid JSON"],
  [Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), "save it as UTF-8"],
])("a fault is named with its line, and no value is quoted (%#)", (content, message) => {
  expect(() => read(content)).toThrow(message);
  expect(() => read(content)).not.toThrow(CANARY);
});
