// All that a user can import or type is shown in the manual, and the manual shows no command that is not there.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { CALL, FORK, OPEN, RESET, TASK } from "../src/api/options.ts";
import { COMMAND_GROUPS } from "../src/cli/command-list.ts";
import { PAGES, read } from "./support/pages.ts";
import { mayflow, world } from "./support/world.ts";

/** Only code counts: "open" and "status" are also plain words. */
const codeIn = (page) => (read(page).match(/^```.*?^```|`[^`\n]*`/gms) ?? []).join("\n");
const CODE = PAGES.map(codeIn);
const shows = (text, name) => new RegExp(`(?<![\\w-])${name.replaceAll(".", "\\.")}(?![\\w-])`).test(text);
const notIn = (texts, names) => names.filter((name) => !texts.some((text) => shows(text, name)));

const NAMES = Object.values(COMMAND_GROUPS).flatMap(Object.keys);
const withSubcommands = (command, above) => {
  const typed = `${above} ${command.name()}`;
  return [{ typed, command }, ...command.commands.flatMap((each) => withSubcommands(each, typed))];
};
const modules = await Promise.all(NAMES.map((name) => import(`../src/cli/commands/${name}.ts`)));
const COMMANDS = modules.flatMap(({ command }) => withSubcommands(command, "mayflow"));

test.each(["src/index.ts", "src/hosts/boundaries/index.ts"])("each export of %s is in the manual", (file) => {
  const statements = read(file).match(/^export .*?;/gms);
  const names = statements.flatMap((each) => /^export (?:type )?\{(.*)\}/s.exec(each)[1].match(/\w+(?=,|\s*$)/g));
  expect(names.length).toBeGreaterThan(10);
  expect(notIn(CODE, names)).toEqual([]);
});

test("each member of a flow and of a task, and each of their options, is in the manual", async () => {
  const { flow, start } = await world("version: 1\nprincipal: mia@corp.example", {});
  const { task } = await start();
  const membersOf = (name, object) =>
    Object.getOwnPropertyNames(Object.getPrototypeOf(object)).flatMap((key) =>
      key === "constructor" ? [] : `${name}.${key}`,
    );
  const members = [
    ...membersOf("flow", flow),
    ...membersOf("task", task),
    ...Object.keys(task).map((key) => `task.${key}`),
  ];
  expect(notIn(CODE, members)).toEqual([]);
  expect(notIn([codeIn("docs/library.md")], [OPEN, TASK, CALL, FORK, RESET].flatMap(Object.keys))).toEqual([]);
});

test("the help lists each command once, in a line", () => {
  const files = readdirSync("src/cli/commands").map((file) => file.replace(/\.ts$/, ""));
  expect(NAMES.toSorted()).toEqual(files.sort());
  expect(mayflow(["--help"]).stdout.match(/(?<=^ {2})\w+/gm)).toEqual(NAMES);
  expect(mayflow(["help", "reset"]).stdout).toContain("--place");
});

test("each command is in the manual, with its options on a page that names it", () => {
  const missing = COMMANDS.flatMap(({ typed, command }) => {
    const pages = CODE.filter((text) => shows(text, typed));
    if (pages.length === 0) return [typed];
    // These two mean the same for every command.
    const options = command.options.filter(({ long }) => !["--state", "--policy"].includes(long));
    const unshown = options.filter(({ long, short = long }) => notIn(pages, [long, short]).length === 2);
    return unshown.map(({ long }) => `${typed} ${long}`);
  });
  expect(missing).toEqual([]);
});

test("the manual names no command that is not there", () => {
  const known = new Map(COMMANDS.map(({ typed, command }) => [typed, command]));
  const written = [...CODE.join("\n").matchAll(/(?:^|`|\$\()(mayflow [a-z-]+)( [a-z]+\b)?/gm)];
  const typed = written.map(([, top, sub = ""]) => (known.get(top)?.commands.length ? top + sub : top));
  expect(typed.length).toBeGreaterThan(NAMES.length);
  expect(typed.filter((each) => !known.has(each) && !each.includes(" --"))).toEqual([]);
});
