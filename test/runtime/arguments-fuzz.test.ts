// Whatever a model writes and whatever a tool gives, a call ends in a result or a recorded refusal, never in a crash.

import fc from "fast-check";
import { expect, test } from "vitest";
import { CANARY, engineOf, openFlow, records } from "../support/world.ts";

const TEXTS = ["", "__proto__", "constructor", "\ud800", "\0", "a@b@c", "eve@rival.example", "http://[", "../..", "*"];
const FIELDS = ["sender", "recipients", "id", "id_", "owner", "email", "tenant", "toString", "toJSON", "__proto__"];
const { odd } = fc.letrec((inner) => ({
  odd: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, -1, 1e21, ...TEXTS, `https://rival.example/${CANARY}`),
    fc.array(inner("odd"), { maxLength: 3 }),
    fc.array(fc.tuple(fc.constantFrom(...FIELDS), inner("odd")), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

const namesOf = ({ inspects, payload, steering }) =>
  [inspects, payload, steering.map(({ name }) => name), ["other"]].filter(Array.isArray).flat();

test.each(["office/mayflow", "company/mayflow", "agentdojo/banking", "agentdojo/slack", "agentdojo/workspace"])(
  "under %s",
  async (name) => {
    const flow = await openFlow(`examples/${name}.yaml`);
    const contracts = engineOf(flow).rules.policy.contracts.filter(({ tool }) => !tool.startsWith("#"));
    const step = fc.constantFrom(...contracts).chain((contract) =>
      fc.record({
        call: fc.record({
          tool: fc.constant(contract.tool),
          server: fc.constant(contract.server),
          args: fc.dictionary(fc.constantFrom(...namesOf(contract)), odd),
        }),
        value: odd,
      }),
    );
    const refused = [];
    let chats = 0;
    const property = fc.asyncProperty(fc.array(step, { minLength: 8 }), async (steps) => {
      const task = await flow.task({ conversation: `${chats++}`, prompt: "Write to ann@corp.example." });
      for (const { call, value } of steps) {
        let ran = false;
        const { refusal } = await task.call(call, () => {
          ran = true;
          return value;
        });
        if (!refusal) continue;
        expect(refusal.message).not.toContain(CANARY);
        expect(ran).toBe(refusal.message.includes("had its result withheld"));
        refused.push(refusal.decision);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 30) });
    const recorded = new Set((await records(flow)).map(({ id }) => id));
    expect(refused.length).toBeGreaterThan(10);
    expect(refused.filter((id) => !recorded.has(id))).toEqual([]);
  },
);
