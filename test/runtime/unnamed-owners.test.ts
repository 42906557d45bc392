// Data that fails to name its owner could be anybody's, so only whoever speaks for all of them may release it.
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

const policy = (owner, owners) => `
version: 1
principal: mia@corp.example
ask: principal
people: { fran@corp.example: ["github:fran"] }
owners: { ${owners} }
tools:
  record: { returns: { owner: "${owner}", readers: principal, trust: record } }
  post: { payload: all, returns: status }`;
const [TENANT, PERSON] = ["tenant:${result.of}", "${result.of}"];
const ALL = '"tenant:*": sam@corp.example';

test.each([
  [TENANT, `${ALL}, "tenant:acme": nobody`, "acme", false],
  [TENANT, `${ALL}, "tenant:acme": fran@corp.example`, "acme", false],
  ["github:${result.of}", '"github:*": sam@corp.example, "fran@corp.example": nobody', "fran", false],
  [TENANT, `${ALL}, "tenant:acme": sam@corp.example, "fran@corp.example": nobody`, "acme", true],
  [TENANT, ALL, "acme", true],
  [PERSON, '"fran@corp.example": nobody', "fran@corp.example", false],
])("an error of a record owned by %s, under { %s }", async (owner, owners, of, isAsked) => {
  const record = () => Promise.reject(new Error(`${of} owes 5`));
  const agent = await (await world(policy(owner, owners), { record, post: "ok" })).start();
  await expect(agent.record()).rejects.toThrow("owes 5");
  const { request, message } = (await agent.post({ text: "owes 5" })).refusal;
  expect([request !== undefined, message.includes("sam@")]).toEqual([isAsked, isAsked]);
});
