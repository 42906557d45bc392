// One decision, and one guarded read, beside casbin and Cedar deciding the invoice policy.
import { createRequire } from "node:module";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { open } from "../dist/index.js";
import { race, report, scratch } from "./support.js";

const require = createRequire(import.meta.url);
const casbin = require("casbin");
const cedar = require("@cedar-policy/cedar-wasm/nodejs");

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
// The peers cannot join labels, so they are handed the readers that remain.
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

cedar.preparsePolicySet("invoice", {
  staticPolicies: `permit (principal, action == Action::"append_internal_note", resource)
    when { context.trust == "task" && context.readers.contains(context.to) };`,
});
const byCedar = ({ operation, to, trust, readers }) =>
  cedar.statefulIsAuthorized({
    principal: { type: "Agent", id: "a" },
    action: { type: "Action", id: operation },
    resource: { type: "Notes", id: "n" },
    context: { to, trust, readers },
    entities: [],
    preparsedPolicySetId: "invoice",
  }).response.decision === "allow";

for (const input of inputs) {
  if (ours(input) !== byCasbin(input) || ours(input) !== byCedar(input)) throw new Error("The three disagree.");
}

const decisions = await race({ ours: (i) => ours(inputAt(i)), casbin: (i) => byCasbin(inputAt(i)) }, { calls: 30_000 });
report("One decision", decisions.ours, "casbin", decisions.casbin, 0.5);

const flow = await open("examples/invoice/mayflow.yaml", { state: scratch() });
const raw = { read_invoice: ({ id }) => ({ id, total: 120 }), append_internal_note: () => "ok" };
const tools = (await flow.task()).guard(raw);
const checked = async (call) => {
  if (!(await call).ok) throw new Error("A call was refused.");
};

// What the read itself decides: that the tool is granted, and that the principal is in one of the groups that may read.
cedar.preparsePolicySet("read", {
  staticPolicies: `permit (principal, action in [Action::"read_invoice", Action::"read_budget"], resource)
    when { principal in resource.readers };`,
});
function readByCedar(id) {
  const [principal, resource] = [
    { type: "User", id: "mia" },
    { type: "Invoice", id },
  ];
  const readers = READERS.invoice.map((id) => ({ __entity: { type: "Group", id } }));
  const entities = [
    { uid: principal, attrs: {}, parents: [{ type: "Group", id: "manager" }] },
    { uid: resource, attrs: { readers }, parents: [] },
  ];
  const action = { type: "Action", id: "read_invoice" };
  const request = { principal, action, resource, context: {}, entities, preparsedPolicySetId: "read" };
  if (cedar.statefulIsAuthorized(request).response.decision !== "allow") throw new Error("Cedar refused the read.");
}

const reads = await race(
  {
    ours: (i) => checked(tools.read_invoice({ id: `${i}` })),
    cedar: (i) => byCedar(inputAt(i)),
    groups: (i) => readByCedar(`${i}`),
  },
  { calls: 3000 },
);
report("A guarded read that raises no label, with its record", reads.ours, "Cedar's bare decision", reads.cedar, 0.5);
report("  The same", reads.ours, "Cedar deciding that read from groups", reads.groups, 0.5);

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
report("A read that raises the label (one sync)", synced.raise, "one that does not", reads.ours);
report("An effect (one sync)", synced.effect, "a read that raises nothing", reads.ours);
await flow.close();
