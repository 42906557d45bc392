// Results whose readers come from the data: when there is none, and when it holds an access list.
import { describe, expect, test } from "vitest";
import { COLLEAGUE, OUTSIDER, office } from "../../test/runtime/office.ts";
import { CANARY } from "../../test/support/world.ts";
import { compilePolicy } from "./compile.ts";

const finding = (returns, found, rest = "") =>
  office({ tools: `  find: { returns: ${returns} }`, results: { find: found }, rest });

describe("finding nothing", () => {
  const BY_ITEM = '{ each: { readers: [principal, "${item.to}"], trust: external } }';
  test.each([
    [BY_ITEM, [], OUTSIDER, true],
    [BY_ITEM, [{ to: COLLEAGUE }], OUTSIDER, false],
    [`{ fields: { hits: ${BY_ITEM} } }`, { hits: [] }, OUTSIDER, true],
    ['{ readers: [staff, "${result.customer}"], trust: record }', null, OUTSIDER, true],
    ["{ each: { readers: staff, trust: external } }", [], COLLEAGUE, true],
    // That there is no such record is itself for these readers alone.
    ["{ each: { readers: staff } }", [], OUTSIDER, false],
    ["{ readers: staff, trust: record }", [], OUTSIDER, false],
    ["{ each: { trust: record } }", [], COLLEAGUE, false],
    ['{ each: { readers: [principal, "${item.to}"], sealed: true } }', [], COLLEAGUE, false],
  ])("under %s, %j leaves mail to %s free: %s", async (returns, found, to, free) => {
    const agent = await (await finding(returns, found)).start();
    expect((await agent.find({ query: "x" })).value).toEqual(found);
    expect((await agent.send({ to })).ok).toBe(free);
  });

  test("still restricts a hijacked context, which could otherwise probe for a secret", async () => {
    const agent = await (await finding(BY_ITEM, [])).start();
    await agent.read_page();
    await agent.find({ query: "the password starts with a" });
    expect((await agent.post({})).ok).toBe(false);
  });

  test("looks like an unreadable record to someone who could not have read one", async () => {
    for (const found of [null, { tenant: "acme" }]) {
      const agent = await (await finding('{ readers: "tenant:${result.tenant}" }', found)).start();
      expect((await agent.find({ id: 1 })).refusal.code).toBe("unreadable_result");
    }
  });
});

describe("an access list", () => {
  const lists = [["staff"], ["group:staff"], ["tenant:acme"], [COLLEAGUE], ["*@example.com"], ["anyone"], ["tenant:*"]];
  const found = lists.map((acl, id) => ({ id, acl, text: CANARY }));
  const read = async (key, principal) =>
    (await (await finding(`{ each: { ${key}: "\${item.acl}" } }`, found)).start({ principal })).find({});

  test("names people, groups and tenants, but never a pattern or the public", async () => {
    const ids = async (principal) => (await read("acl", principal)).value.map(({ id }) => id);
    expect(await ids(COLLEAGUE)).toEqual([0, 1, 3]);
    expect(await ids({ id: OUTSIDER, tenant: "acme" })).toEqual([2]);
    expect((await read("acl", COLLEAGUE)).whyWithheld).toEqual(["the principal is not among its readers"]);
  });

  test("under readers names people alone, and the result says why its items were withheld", async () => {
    const { value, whyWithheld } = await read("readers", COLLEAGUE);
    expect(value.map(({ id }) => id)).toEqual([3]);
    expect(whyWithheld.join()).toContain('must read with "acl"');
    expect(whyWithheld.join()).not.toMatch(/staff|acme/);
  });

  test("cannot come from the arguments, which the model writes", () => {
    const policy = 'version: 1\ntools:\n  find: { returns: { acl: "${args.acl}" } }';
    expect(() => compilePolicy("p", policy)).toThrow(/p:3:22: "acl" takes a field of the result/);
  });
});
