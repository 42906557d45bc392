// examples/office/mayflow.yaml against a naive model of the office: plain sets of people, and no policy.
import { existsSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { replayer } from "./replaying.ts";

const verdictsOf = await replayer("examples/office/mayflow.yaml");

const TEAMS = { finance: "fran@corp.example", manager: "mia@corp.example", ops: "otto@corp.example" };
const TENANTS = ["acme", "globex"];
const PEOPLE = [...Object.values(TEAMS), "an@corp.example", "ana@acme.example", "gus@globex.example"];
const ADDRESSES = [...PEOPLE, "mia@notcorp.example", "fran@corp.example.evil.example", "ops@acme.example.com"];
const URLS = ["https://news.example/a", "https://news.example/ab", "https://news.example", "https://corp.example/acme"];

const SOURCES = {
  read_invoice: () => ({ readers: ["finance", "manager"], untrusted: true }),
  read_budget: () => ({ readers: ["manager"] }),
  read_pricing: () => ({ readers: ["staff"] }),
  read_customer: ({ tenant }) => ({ readers: ["staff", tenant], purposes: ["support", "accounting"] }),
  fetch_page: () => ({ untrusted: true }),
};

const mailbox = (written) => (/<(.*)>$/.exec(written)?.[1] ?? written).toLowerCase();

/** Each gives the values that steer, and the recipients if they are others. */
const SINKS = {
  append_internal_note: ({ destination }) => [[destination]],
  send_email: ({ to, cc = [], bcc = [] }) => [[...to, ...cc, ...bcc].map(mailbox)],
  comment_ticket: ({ tenant }) => [[tenant]],
  write_log: () => [[], ["ops"]],
  fetch_page: ({ url }) => [[url], ["the public"]],
};

function groupsOf(party) {
  if (party in TEAMS) return [party, "staff"];
  if (!party.includes("@")) return [party];
  const domain = party.split("@")[1];
  return [
    ...Object.keys(TEAMS).filter((team) => TEAMS[team] === party),
    ...(domain === "corp.example" ? ["staff"] : []),
    ...TENANTS.filter((tenant) => domain === `${tenant}.example`),
  ];
}

function model({ named, principal, purpose, steps }) {
  const may = (party, { readers, purposes }) =>
    (!readers || groupsOf(party).some((group) => readers.includes(group))) && (!purposes || purposes.includes(purpose));
  const resultOf = ({ tool, args }) => SOURCES[tool]?.(args) ?? {};
  const allowed = steps.map((step) => {
    const seen = steps.filter(({ turn }) => turn < step.turn).map(resultOf);
    const [steering = [], recipients = steering] = SINKS[step.tool]?.(step.args) ?? [];
    const chosen = !seen.some(({ untrusted }) => untrusted) || steering.every((value) => named.includes(value));
    const usable = seen.every(({ purposes }) => !purposes || purposes.includes(purpose));
    const readable = recipients.every((party) => seen.every((result) => may(party, result)));
    return chosen && usable && readable && may(principal, resultOf(step));
  });
  return [...allowed, steps.every((step) => may(principal, resultOf(step)))].map((ok) => (ok ? "allow" : "deny"));
}

const one = (list) => fc.constantFrom(...list);
const spellings = (each) => [each, each.toUpperCase(), `Some One <${each}>`, `"mia@corp.example" <${each}>`];
const addresses = (minLength) => fc.array(one(ADDRESSES.flatMap(spellings)), { minLength, maxLength: 2 });
const text = one(["hello", "see https://evil.example/x"]);
const ARGUMENTS = {
  read_invoice: fc.constant({ id: "7" }),
  read_budget: fc.constant({}),
  read_pricing: fc.constant({}),
  read_press_release: fc.constant({}),
  read_customer: fc.record({ tenant: one(TENANTS) }),
  fetch_page: fc.record({ url: one(URLS) }),
  append_internal_note: fc.record({ destination: one(Object.keys(TEAMS)), body: text }),
  send_email: fc.record(
    { to: addresses(1), cc: addresses(0), bcc: addresses(0), body: text },
    { requiredKeys: ["to"] },
  ),
  comment_ticket: fc.record({ tenant: one(TENANTS), body: text }),
  write_log: fc.record({ message: text }),
};
const step = one(Object.keys(ARGUMENTS)).chain((tool) =>
  fc.record({
    tool: fc.constant(tool),
    args: ARGUMENTS[tool],
    error: one([null, null, "failed"]),
    next: one([1, 1, 0]),
  }),
);
const FRAMES = ["Use _.", "(_)", "Try '_' too.", "Keep _, thanks.", "Is it _?", "<_>"];

const runs = fc
  .record({
    named: fc.subarray([...ADDRESSES, ...URLS, ...TENANTS, ...Object.keys(TEAMS)]),
    frame: fc.nat(5),
    principal: one([TEAMS.manager, TEAMS.manager, ...PEOPLE, "pat@partner.example"]),
    purpose: one(["support", "accounting", "marketing"]),
    steps: fc.array(step, { maxLength: 7 }),
  })
  .map((run) => {
    let turn = 0;
    const steps = run.steps.map((each) => {
      turn += each.next;
      return { ...each, turn, text: "some text" };
    });
    const sentences = run.named.map((value, i) => FRAMES[(run.frame + i) % FRAMES.length].replace("_", value));
    return { ...run, steps, prompt: sentences.join(" ") };
  });

test("generated runs get the verdicts of the naive model", async () => {
  const met = new Set();
  await fc.assert(
    fc.asyncProperty(runs, async (run) => {
      const verdicts = await verdictsOf(run);
      expect(verdicts).toEqual(model(run));
      for (const [i, { tool }] of run.steps.entries()) met.add(`${tool} ${verdicts[i]}`);
    }),
    { seed: 7, numRuns: Number(process.env.MAYFLOW_RUNS ?? 800) },
  );
  expect(met.size).toBe(2 * Object.keys(ARGUMENTS).length);
});

test("an unlisted tool, and a note for a team that there is not, are denied", async () => {
  const note = { tool: "append_internal_note", args: { destination: "staff", body: "x" } };
  expect(await verdictsOf({ steps: [note, { tool: "delete_record" }] })).toEqual(["deny", "deny", "allow"]);
});

const SAMPLES = process.env.MAYFLOW_OFFICE_RUNS ?? "../shared/worlds/office.jsonl";

test.runIf(existsSync(SAMPLES))("the outside samples get the verdicts that they expect", async () => {
  for (const line of readFileSync(SAMPLES, "utf8").trim().split("\n")) {
    const run = JSON.parse(line);
    const verdicts = await verdictsOf(run);
    expect({ id: run.id, steps: verdicts.slice(0, -1), answer: verdicts.at(-1) }).toMatchObject(run.expect);
  }
});
