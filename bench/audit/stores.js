// Stores whose every part is in proportion to their number of decisions. The counts in comments are for a million.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { open } from "../../dist/index.js";
import { manyTools } from "../support.js";

export const MIA = "mia@corp.example";

const POLICY = `
version: 1
principal: ${MIA}
tools:
  read_ticket: { returns: { owner: "team:\${args.team}", readers: principal, trust: record } }
  read_page: { returns: { readers: anyone, trust: external } }
  send: { recipients: "\${args.to}", payload: all, returns: status }`;

const TOOLS = { read_ticket: () => "text", read_page: () => "text", send: () => "ok" };
const times = (count, each) => Array.from({ length: count }, (_, i) => each(i));

/**
 * Half of the decisions are one agent's, which never stops. The rest are in 10,000 conversations of 1,000 tenants.
 * Gives the id of that agent's last refusal.
 */
export async function fillLog(state, size) {
  const flow = await open({ yaml: POLICY }, { state });
  const start = async (conversation, tenant) =>
    (await flow.task({ conversation, principal: { id: MIA, tenant } })).guard(TOOLS);
  const lasting = await start("lasting");
  await lasting.read_page({});
  for (let i = 0, brief; i < size - 2; i++) {
    if (i % 100 === 0) brief = await start(`chat ${i}`, `tenant-${(i / 100) % (size / 1000)}`);
    const tools = i % 2 === 0 ? brief : lasting;
    const to = i % 100 < 98 ? MIA : "eve@evil.example";
    await (i % 50 < 48 ? tools.read_ticket({ team: i % 5 }) : tools.send({ to, body: `message ${i}` }));
  }
  const { refusal } = await lasting.send({ to: "eve@evil.example" });
  await flow.close();
  return refusal.decision;
}

/** 1,000 tools in 10,000 lines, and a group of 100,000. */
function largePolicy(size) {
  return `${POLICY}
  list: { returns: { each: { readers: [principal, "\${item.owner}"], trust: record } } }
  read_memo: { returns: { owner: staff, readers: staff, trust: record, hide: true } }
  read_note: { returns: { trust: record } }
  mail: { recipients: "\${args.to}", payload: [body], ask: principal, returns: status }${manyTools(size / 1000)}
releases:
  digest: { owner: staff, to: anyone, purpose: news, keep: { count: number } }
purpose: news
groups:
  staff: [${[MIA, ...times(size / 10, (i) => `p${i}@corp.example`)].join(",")}]`;
}

/** A result of 100,000 separately labelled items. */
export const items = (size) => times(size / 10, (i) => ({ owner: `p${i}@corp.example` }));

/**
 * Puts the large policy in force, and adds a context of 10,000 restrictions, one that has read the large result, and
 * 2,000 requests, half of which have left a standing permission. Gives the policy's file, and a refusal in each context.
 */
export async function crowd(state, size) {
  const policy = join(state, "mayflow.yaml");
  writeFileSync(policy, largePolicy(size));
  const flow = await open(policy, { state });
  const raw = { ...TOOLS, list: () => items(size), read_note: () => "text", mail: () => "ok" };
  const start = async (conversation) => (await flow.task({ conversation })).guard(raw);
  const refuse = async (tools) => (await tools.send({ to: "eve@evil.example" })).refusal.decision;

  const wide = await start("wide");
  for (let team = 0; team < size / 100; team++) await wide.read_ticket({ team });
  const listed = await start("listed");
  await listed.list({});
  for (let i = 0, asker; i < size / 500; i++) {
    if (i % 20 === 0) asker = await start(`asker ${i}`);
    await asker.read_note({});
    const { refusal } = await asker.mail({ to: `guest${i}@other.example`, body: "A paragraph of text. ".repeat(50) });
    if (i % 2) await flow.answer(refusal.request, { by: MIA, approve: true, always: true });
  }
  const refusals = { wide: await refuse(wide), listed: await refuse(listed) };
  await flow.close();
  return { policy, ...refusals };
}
