// Holds the source to its layout: imports point inward, no files form a cycle, the kernel is reached only through its
// port, and each UNSAFE_ power only by the files that are trusted with it. docs/architecture.md gives the reasons.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";

/** From the inside out. A room may import its own line, and those above it. */
const ROOMS = [
  ["core"],
  ["data", "policy", "evidence", "store"],
  ["explain"],
  ["kernel"],
  ["api", "conversation", "plan", "packs", "audit", "flows"],
  ["hosts"],
  ["setup", "demo"],
  ["cli", "index.ts"],
];

/** What anything may import of the kernel and of the store. The last two hold no store and no key. */
const DOORS = ["kernel/port.ts", "kernel/unsafe.ts", "store/location.ts", "store/keys.ts"];

/** Who may pass those doors. The audit reads the log itself, and `flows` names parties and labels as the kernel does. */
const INSIDE = { kernel: ["kernel/", "audit/archive.ts", "flows/"], store: ["kernel/", "store/", "audit/"] };

/** The files that may use each power, by the start of their paths. */
const TRUSTED_WITH = {
  UNSAFE_tracked: ["plan/runtime-host.ts"],
  UNSAFE_readValues: ["plan/runtime-host.ts"],
  UNSAFE_storedTurn: ["conversation/waiting.ts"],
  UNSAFE_attested: ["hosts/boundaries/envelope.ts"],
  UNSAFE_ALREADY_RAN: ["hosts/exec/confinement.ts", "hosts/hooks/handle.ts", "hosts/hooks/unannounced.ts"],
  UNSAFE_recorded: ["audit/replay.ts"],
  UNSAFE_actForPeople: [
    "api/flow.ts",
    "cli/commands/",
    "conversation/calls.ts",
    "hosts/hooks/handle.ts",
    "hosts/http/",
  ],
  UNSAFE_openArchive: ["api/flow.ts", "audit/", "cli/", "hosts/http/routes/"],
};

const roomOf = (file) => file.split("/")[0];
const depthOf = (file) => ROOMS.findIndex((line) => line.includes(roomOf(file)));
const files = readdirSync("src", { recursive: true }).filter((file) => /(?<!\.test)\.ts$/.test(file));
const faults = [];
const imports = new Map();

for (const file of files) {
  const text = readFileSync(join("src", file), "utf8");
  const paths = [...text.matchAll(/(?:from |import\(|import )"([^"]+)"/g)].map(([, path]) => path);
  const targets = paths.filter((path) => path.startsWith(".")).map((path) => join(dirname(file), path));
  imports.set(file, targets);
  if (depthOf(file) < 0) faults.push(`${file} is in no room.`);
  if (roomOf(file) === "core" && targets.length < paths.length) faults.push(`${file} imports a package.`);
  for (const target of targets) {
    if (depthOf(target) > depthOf(file)) faults.push(`${file} imports ${target}, which is further out.`);
    const mayImport =
      DOORS.includes(target) || (INSIDE[roomOf(target)]?.some((start) => file.startsWith(start)) ?? true);
    if (!mayImport) faults.push(`${file} imports ${target}: use kernel/port.ts.`);
  }
  if (!targets.includes("kernel/unsafe.ts")) continue;
  for (const power of new Set(text.match(/(?<![.\w])UNSAFE_\w+/g))) {
    if (!TRUSTED_WITH[power]?.some((start) => file.startsWith(start)))
      faults.push(`${file} is not trusted with ${power}.`);
  }
}

const done = new Set();
function findCycles(file, path) {
  if (path.includes(file)) faults.push(`A cycle: ${[...path.slice(path.indexOf(file)), file].join(" > ")}`);
  if (path.includes(file) || done.has(file)) return;
  for (const target of new Set(imports.get(file))) findCycles(target, [...path, file]);
  done.add(file);
}
for (const file of files) findCycles(file, []);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
