// All that a user can import or type is shown in the manual or in --help, and the manual shows nothing that is not there.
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

test("each command is in the manual, and its help explains each of its options", () => {
  expect(
    notIn(
      CODE,
      COMMANDS.map(({ typed }) => typed),
    ),
  ).toEqual([]);
  const unexplained = COMMANDS.flatMap(({ typed, command }) =>
    command.options.filter(({ description, hidden }) => hidden || !description).map(({ long }) => `${typed} ${long}`),
  );
  expect(unexplained).toEqual([]);
});

test("the manual gives no command an option that it lacks", () => {
  const lines = CODE.join("\n").match(/\bmayflow [a-z][^`#&\n]*/g);
  const unknown = lines.flatMap((line) => {
    const options = COMMANDS.filter(({ typed }) => line.startsWith(typed)).flatMap(({ command }) => command.options);
    const written = line.split(" -- ")[0].match(/(?<= )--[a-z-]+/g) ?? [];
    return written.filter((each) => !options.some(({ long }) => long === each)).map((each) => `${each} in ${line}`);
  });
  expect(unknown).toEqual([]);
});

test("the manual names no command that is not there", () => {
  const known = new Map(COMMANDS.map(({ typed, command }) => [typed, command]));
  const written = [...CODE.join("\n").matchAll(/(?:^|`|\$\()(mayflow [a-z-]+)( [a-z]+\b)?/gm)];
  const typed = written.map(([, top, sub = ""]) => (known.get(top)?.commands.length ? top + sub : top));
  expect(typed.length).toBeGreaterThan(NAMES.length);
  expect(typed.filter((each) => !known.has(each) && !each.includes(" --"))).toEqual([]);
});
