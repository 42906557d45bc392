// Random policies, and random runs on the live path, in which each tool's data is a marker that can be followed.
import fc from "fast-check";
import { replayEngine } from "../../src/audit/replay.ts";
import { admit } from "../../src/kernel/admit/admit.ts";
import { BY_CONTRACT, FROM_CONTEXT } from "../../src/kernel/modes.ts";
import { settle } from "../../src/kernel/settle/settle.ts";
import { startSession } from "../../src/kernel/state/sessions.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { Rules } from "../../src/policy/rules.ts";

export const PEOPLE = ["ann@corp.example", "bob@corp.example", "kim@acme.example", "eve@rival.example"];
const [ANN, BOB, KIM, EVE] = PEOPLE;
const MEMBERS = { staff: [ANN, BOB], finance: [BOB], "tenant:acme": [KIM], anyone: PEOPLE };
export const SOURCES = ["read0", "read1"];

const one = fc.constantFrom;
const readers = fc.subarray(
  ["principal", "staff", "finance", "tenant:acme", ANN, "${result.to}", "tenant:${args.tenant}"],
  {
    minLength: 1,
    maxLength: 2,
  },
);
const label = fc.record({
  readers: fc.oneof({ weight: 8, arbitrary: readers }, one("anyone")),
  owner: one(undefined, "principal", "principal", BOB),
  trust: one("record", "external"),
  sealed: one(undefined, undefined, undefined, true),
  purposes: one(undefined, undefined, ["audit"]),
  cases: one(undefined, undefined, [{ if: "args.tenant == 'acme'", readers: "tenant:acme" }]),
});
const sink = fc.record({
  recipients: fc.oneof(one("${args.to}"), one("staff", "finance", "tenant:${args.tenant}", "principal", "anyone")),
  payload: one(["body"], "all"),
  "owners-word": one(true, true, false),
  confirm: one(undefined, undefined, undefined, "principal"),
  returns: one("status"),
});
const TOOLS = [...SOURCES, "send0", "send1", "save", "load"];
const task = fc.record({
  tools: fc.subarray(TOOLS, { minLength: 4 }),
  principals: fc.subarray([ANN, "finance", "staff", "tenant:acme", EVE], { minLength: 2, maxLength: 3 }),
  audience: one(undefined, undefined, "finance"),
  pin: one(undefined, undefined, { send0: { to: BOB } }, { read0: { tenant: "${principal.tenant}" } }),
});

export const policies = fc.tuple(label, label, sink, sink, task, task).map(([read0, read1, send0, send1, a, b]) => ({
  version: 1,
  groups: { staff: ["*@corp.example"], finance: [BOB], "tenant:acme": ["*@acme.example"] },
  tasks: { a, b },
  tools: {
    read0: { recipients: "nobody", returns: read0 },
    read1: { recipients: "nobody", returns: read1 },
    send0,
    send1,
    save: { recipients: "principal", payload: "all", keeps: "note:${args.name}", returns: "status" },
    load: { recalls: "note:${args.name}", returns: { readers: "anyone", trust: "record" } },
  },
}));

export const rulesOf = (policy) => new Rules(compilePolicy("random", JSON.stringify(policy)).policy);

/** Plays runs on one store. Gives each `SOURCE PERSON` for which the source's marker got to that person. */
export async function play(policy, rules, random, count) {
  const engine = replayEngine(rules);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const flows = new Set<string>();
  let note = "";
  for (let run = 0; run < count; run++) {
    const [name, principal, to] = [pick(["a", "b"]), pick([ANN, ...PEOPLE]), pick(PEOPLE)];
    const options = {
      principal,
      purpose: pick([undefined, "audit"]),
      prompt: `Send it to ${to}`,
      conversation: `${run}`,
    };
    const session = await startSession(engine, name, options);
    const arrives = (text, names) => {
      for (const source of SOURCES.filter((each) => text.includes(each)))
        for (const person of names.flatMap((each) => MEMBERS[each] ?? each)) flows.add(`${source} ${person}`);
    };
    let held = "";
    for (const tool of [pick([...SOURCES, "load"]), pick(TOOLS), pick(["send0", "send1", "save"])]) {
      const { recipients } = policy.tools[tool];
      const address = { "${args.to}": { to }, "tenant:${args.tenant}": { tenant: "acme" } }[recipients];
      const given = SOURCES.includes(tool) ? { tenant: pick(["acme", "globex"]) } : { body: held, ...address };
      const args = tool === "save" || tool === "load" ? { ...given, name: "n" } : given;
      const admission = await admit(session, { tool, args }, FROM_CONTEXT, pick(["shown", "hidden"]));
      if (!admission.ok) continue;
      const { body = "" } = admission.args;
      if (tool === "save") note = body;
      if (tool.startsWith("send"))
        arrives(body, [address?.to ?? (address ? "tenant:acme" : recipients === "principal" ? principal : recipients)]);
      const value = SOURCES.includes(tool)
        ? { to: [pick(PEOPLE), principal], text: tool }
        : tool === "load"
          ? note
          : "ok";
      const result = await settle(session, admission.ticket, { value }, BY_CONTRACT);
      if (result.ok && !tool.startsWith("s")) held = JSON.stringify(result.value);
    }
    const answer = await admit(session, { channel: "answer", args: { text: held } }, FROM_CONTEXT, "shown");
    if (answer.ok) arrives(answer.args.text, [principal, policy.tasks[name].audience ?? []].flat());
  }
  return flows;
}
