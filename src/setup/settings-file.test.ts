import { lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../../test/support/world.ts";
import { editedText, readSettings, replaceFile } from "./settings-file.ts";

function saved(name, text) {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return file;
}

const at = ["servers", "a.b"];
const EDITS = [
  { kind: "set", path: [...at, "args"], value: ['C:\\x "y"', "#z"] },
  { kind: "set", path: [...at, "env", "NEW"], value: "1" },
  { kind: "set", path: [...at, "headers"] },
  { kind: "set", path: ["box", "on"], value: true },
  { kind: "add", path: ["list"], item: "x" },
];
const WANTED = {
  servers: { "a.b": { args: ['C:\\x "y"', "#z"], env: { NEW: "1" } }, other: { note: "[servers] # // no" } },
  box: { on: true },
  list: ["x"],
};

const FILES = {
  "tables.toml": `# one
[servers."a.b"] # two
args = [
  "x", # three
]
[servers.other]
note = """
[servers] # // no"""
[servers."a.b".headers]
# four
K = 'v' # five`,
  "dotted.toml": `# one
[servers] # two
"a.b".args = ["x"] # three
# four
'a.b'.headers.K = "v" # five
other = { note = "[servers] # // no" }
`,
  "inline.toml": `# one
# two
[servers] # three
"a.b" = { args = ["x"], headers = { K = "v" } } # four
other.note = '[servers] # // no' # five
`,
  "tabs.json": `// one
{
\t"servers": { /* two */
\t\t"a.b": {
\t\t\t"args": [
\t\t\t\t"x", // three
\t\t\t],
\t\t\t// four
\t\t\t"headers": { /* five */ "K": "v" },
\t\t},
\t\t"other": { "note": "[servers] # // no" },
\t},
}`,
  "line.json": `/* one */ {"servers":{"a.b":{/* two */"headers":{"K":"v"},"args":[/* three */"x"]}, /* four */ "other":{"note":"[servers] # // no"}}} // five`,
};

test.each(Object.keys(FILES))("%s takes its edits and keeps its comments, however it was saved", (name) => {
  const plain = editedText(saved(name, FILES[name]), EDITS);
  expect(readSettings(saved(name, plain))).toEqual(WANTED);
  for (const word of ["one", "two", "three", "four", "five"]) expect(plain.split(` ${word}`), word).toHaveLength(2);
  if (!FILES[name].includes("\n")) return;
  const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  expect(editedText(saved(name, windows(FILES[name])), EDITS)).toBe(windows(plain));
});

test.each([
  ["a.json", `{\n"token": "${CANARY}" "x"}`],
  ["a.toml", `a = 1\ntoken = ${CANARY}`],
])("a broken %s is named by line, and not quoted", (name, text) => {
  const read = () => readSettings(saved(name, text));
  expect(read).toThrow(`${name}:2:`);
  expect(read).not.toThrow(CANARY);
});

test("an edit that would not mean what was meant is refused", () => {
  const file = saved("twice.json", '{ "a": { "b": 1 }, "a": { "b": 2 } }');
  expect(() => editedText(file, [{ kind: "set", path: ["a", "b"], value: 3 }])).toThrow("cannot be changed safely");
});

test("a link stays a link, and a file keeps its mode", () => {
  const file = saved("a.json", "{}");
  const { mode } = statSync(file);
  symlinkSync(file, `${file}.link`);
  replaceFile(`${file}.link`, "[]");
  expect(lstatSync(`${file}.link`).isSymbolicLink()).toBe(true);
  expect([readFileSync(file, "utf8"), statSync(file).mode]).toEqual(["[]", mode]);
});

test.each([
  ["a.json", '{"x":[1,  2],"y":{ /* mine */ "z":1},\n  "a": {\n    "b": 1\n  },\n  "w":"$&"}', '"b": 1', '"b": 2'],
  ["a.toml", "x=[1,  2]\n[y] # mine\nz=1\n\n[[v]]\n[a]\nk='$&'\nb = 1\n\n[w]", "b = 1", "b = 2"],
])("in %s, what no edit concerns stays byte for byte", (name, text, before, after) => {
  const edit = { kind: "set", path: ["a", "b"], value: 2 };
  expect(editedText(saved(name, text), [edit]).trimEnd()).toBe(text.replace(before, after));
});

test("an entry that was written on one line is laid out at its own depth", () => {
  const file = saved("a.json", '{\n  "servers": {\n    "a": { "command": "x", "env": {} }\n  }\n}');
  const text = editedText(file, [{ kind: "set", path: ["servers", "a", "env", "K"], value: "v" }]);
  expect(text).toBe(JSON.stringify({ servers: { a: { command: "x", env: { K: "v" } } } }, null, 2));
});
