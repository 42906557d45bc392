// One decision, beside casbin deciding the invoice policy; and whole guarded calls, with their records.
import { createRequire } from "node:module";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { open } from "../dist/index.js";
import { duration, race, report, scratch } from "./support.js";

const casbin = createRequire(import.meta.url)("casbin");

// `decide` takes labels, so the package does not export it.
const outfile = join(scratch(), "core.mjs");
const contents = 'export * from "./src/core/decide.ts"; export * from "./src/core/label.ts";';
buildSync({ stdin: { contents, resolveDir: "." }, outfile, bundle: true, format: "esm" });
const { decide, label, BOTTOM } = await import(outfile);

const READERS = { invoice: ["finance", "manager"], budget: ["manager"] };
const inputs = ["append_internal_note", "delete_record"].flatMap((operation) =>
  ["finance", "manager", "outsider"].flatMap((to) =>
    ["task", "untrusted"].flatMap((trust) =>
      [["invoice"], ["budget"], ["invoice", "budget"]].map((read) => ({ operation, to, trust, read })),
    ),
  ),
);
const inputAt = (i) => inputs[(i * 7) % inputs.length];
// casbin cannot join labels, so it is handed the readers that remain.
for (const input of inputs) {
  input.readers = READERS.invoice.filter((reader) => input.read.every((source) => READERS[source].includes(reader)));
  input.labels = input.read.map((source) =>
    label("record", [{ owner: READERS[source][0], readers: READERS[source], source }]),
  );
}

function ours({ operation, to, trust, labels }) {
  const question = {
    purpose: undefined,
    now: 0,
    control: labels[0],
    arguments: [
      { name: "destination", label: label(trust), needs: "verified" },
      { name: "body", label: labels.at(-1) },
    ],
    reads: BOTTOM,
    recipients: [{ id: to, is: [to] }],
    result: BOTTOM,
    receivers: [],
    faults: operation === "append_internal_note" ? [] : [{ check: "operation", code: "not_granted" }],
    grants: [],
  };
  return decide(question).verdict === "allow";
}

const enforcer = await casbin.newEnforcer(
  casbin.newModelFromString(`
[request_definition]
r = act, to, trust, readers
[policy_definition]
p = act
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = r.act == p.act && r.trust == "task" && among(r.to, r.readers)`),
  new casbin.StringAdapter("p, append_internal_note"),
);
await enforcer.addFunction("among", (to, readers) => readers.includes(to));
const byCasbin = ({ operation, to, trust, readers }) => enforcer.enforceSync(operation, to, trust, readers);

for (const input of inputs) {
  if (ours(input) !== byCasbin(input)) throw new Error("mayflow and casbin disagree.");
}

const decisions = await race({ ours: (i) => ours(inputAt(i)), casbin: (i) => byCasbin(inputAt(i)) }, { calls: 30_000 });
report("One decision", decisions.ours, "casbin", decisions.casbin, 0.5);

const flow = await open("examples/invoice/mayflow.yaml", { state: scratch() });
const raw = { read_invoice: ({ id }) => ({ id, total: 120 }), append_internal_note: () => "ok" };
const tools = (await flow.task()).guard(raw);
const checked = async (call) => {
  if (!(await call).ok) throw new Error("A call was refused.");
};

const { read } = await race({ read: (i) => checked(tools.read_invoice({ id: `${i}` })) }, { calls: 1500 });

const CALLS = 100;
const fresh = [];
for (let i = 0; i < CALLS * 10; i++) fresh.push((await flow.task({ conversation: `${i}` })).guard(raw));
const synced = await race(
  {
    raise: (i) => checked(fresh[i].read_invoice({ id: "7" })),
    effect: (i) => checked(tools.append_internal_note({ body: `${i}` })),
  },
  { calls: CALLS },
);
console.log(`A guarded read, with its record: ${duration(read)}`);
console.log(`A read that raises the label: ${duration(synced.raise)}; an effect: ${duration(synced.effect)}`);
await flow.close();
