import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replayLog } from "../../src/audit/replay-log.ts";
import { compileText } from "../../src/policy/load.ts";
import { Rules } from "../../src/policy/rules.ts";
import { mayflow, records, scratch } from "../support/world.ts";
import { busyDay, COLLEAGUE, CUSTOMER, company, POLICY, STRANGER } from "./fixture.ts";

const rulesOf = async (text) => new Rules((await compileText("policy", text)).policy);

function edited(from, to) {
  expect(POLICY).toContain(from);
  return POLICY.replace(from, to);
}

async function replayed(engine, policy) {
  const all = [];
  for await (const each of replayLog(engine, await rulesOf(policy))) all.push(each);
  return all;
}

/** Each agent reads, and then acts. No act yields data, so its history is the same under every policy below. */
async function work({ start }) {
  const verdicts = [];
  for (const reads of [[], ["read_wiki"], ["read_incident"], ["list_payees", "read_page"]]) {
    const agent = await start();
    for (const read of reads) await agent[read]({});
    const acts = [COLLEAGUE, CUSTOMER, STRANGER].map((to) => ["send", { to, body: "text" }]);
    for (const [tool, args] of [...acts, ["pay", { account: "GB1" }], ["pay", { account: "GB2" }]]) {
      const result = await agent[tool](args);
      verdicts.push(result.ok ? "allow" : result.refusal.verdict);
    }
  }
  return verdicts;
}

const WIKI = "read_wiki: { returns: { readers: anyone, trust: record } }";
const INCIDENT = "read_incident: { returns: { readers: ops, trust: record } }";
const OPS = "ops: [mia@corp.example, oli@corp.example]";

// The last item says whether the records can tell every verdict.
const EDITS = {
  "a member removed": [OPS, "ops: [mia@corp.example]", true],
  "a refused person added": [OPS, `ops: [mia@corp.example, ${STRANGER}]`, true],
  "a refused domain added": [OPS, 'ops: [mia@corp.example, "*@evil.example"]', true],
  "a public source made private": [WIKI, WIKI.replace("anyone", "ops"), true],
  "a private source made public": [INCIDENT, INCIDENT.replace("ops", "anyone"), true],
  "a refused person made a reader": [INCIDENT, INCIDENT.replace("ops", `[ops, ${STRANGER}]`), true],
  "a source distrusted": [INCIDENT, INCIDENT.replace("record", "external"), false],
  "a source trusted": ["trust: external", "trust: record", false],
  "nobody to ask": ["ask: principal\n", "", true],
  "an owner to ask": ["tools:", "owners: { ops: ops }\ntools:", true],
  "a tool removed": ["  send:", "  announce:", true],
  "a tool no longer granted": [
    "tools:",
    "tasks: { default: { tools: [read_wiki, read_incident, list_payees, read_page, pay] } }\ntools:",
    true,
  ],
  "a confirmation added": ["payload: [body]", "payload: [body], confirm: principal", true],
  "an argument made payload": ["payload: [body]", "payload: [body, to]", true],
  "a condition added": ["payload: [body]", 'payload: [body], when: "size(args.body) < 3"', false],
  "vouching removed": ["steering: { account: { vouch: [list_payees.account] } }, ", "", true],
  "a set of safe values added": ["vouch: [list_payees.account]", "within: [GB2]", false],
  "other recipients": ['recipients: "${args.to}"', "recipients: anyone", false],
};

test.each(Object.entries(EDITS))(
  "after %s, it says what the live path decides, or that it cannot tell",
  async (_, edit) => {
    const [from, to, complete] = edit;
    const old = await company();
    const was = await work(old);
    const live = await work(await company(edited(from, to)));
    const told = (await replayed(old.engine, edited(from, to))).filter(({ decision }) => decision.effect);
    expect(live).not.toEqual(was);
    expect(told.map(({ verdict }, i) => (verdict === "unknown" ? live[i] : verdict))).toEqual(live);
    expect(told.every(({ verdict }) => verdict !== "unknown")).toBe(complete);
  },
);

test("an edit that touches no call changes no verdict, with releases and approvals too", async () => {
  const made = await company();
  await busyDay(made);
  const all = await replayed(made.engine, edited("groups:", "groups:\n  other: [x@corp.example]"));
  expect(all.length).toBeGreaterThan(10);
  expect(all.map(({ verdict }) => verdict)).toEqual(all.map(({ decision }) => decision.verdict));
});

test("the command lists what would change, and leaves the policy in force as it is", async () => {
  const { start, state, flow } = await company();
  const agent = await start();
  await agent.read_incident({});
  await agent.send({ to: COLLEAGUE });
  const count = (await records(flow)).length;
  const policy = join(scratch(), "new.yaml");
  writeFileSync(policy, edited(OPS, "ops: [mia@corp.example]"));
  expect(mayflow(["replay", "--policy", policy, "--state", state]).stdout).toMatch(
    /allow .* send -> oli@corp.example\n {2}now deny\nOf 2 decisions, 1 stay as they were, 1 change/,
  );
  expect(await records(flow)).toHaveLength(count);
});
