// Plans against sval, a tree-walking interpreter that tracks no labels, and plans against themselves as the data grows.
import { open } from "mayflow";
import { runPlan } from "mayflow/plan";
import Sval from "sval";
import { duration, race, report, scratch } from "./support.js";

const yaml = `version: 1
principal: mia@corp.example
tools:
  shared:
    returns: { readers: principal, trust: record }
  rates:
    returns: { readers: anyone, trust: record }
  owned:
    returns:
      each: { readers: [principal, "\${item.email}"], trust: record }
  done:
    recipients: principal
    payload: all
    returns: status
`;

const WORK = {
  "loop and branch": `let total = 0, large = 0;
    for (const row of rows) { if (row.amount > 500) { large++; total += row.amount * 1.2; } else total += row.amount; }
    const result = [total, large];`,
  "filter, map and reduce": `const result = rows.filter((row) => row.amount % 3 !== 0)
    .map(({ amount, team }) => ({ team, net: amount * 0.8 })).reduce((sum, { net }) => sum + net, 0);`,
  "group and format": `const byTeam = {};
    for (const { team, amount } of rows) byTeam[team] = (byTeam[team] ?? 0) + amount;
    let text = "";
    for (const row of rows) text += \`\${row.email.toUpperCase()}: \${(row.amount / byTeam[row.team]).toFixed(4)}; \`;
    const result = text.length;`,
};

const records = (count) =>
  Array.from({ length: count }, (_, i) => ({
    email: `p${i}@corp.example`,
    team: `t${i % 20}`,
    amount: (i * 7919) % 1000,
  }));

const USUAL = `const orders = await tools.shared({ month: "2027-01" });
  const { rates } = await tools.rates({});
  const owed = {};
  for (const order of orders.filter(({ amount }) => amount > 0)) {
    owed[order.team] = (owed[order.team] || 0) + order.amount * (rates[order.team] ?? 1);
  }
  const top = Object.entries(owed)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3)
    .map(([team, sum], i) => \`\${i + 1}. \${team}: \${sum.toFixed(2)}\`);
  await tools.done({ result: top.length > 0 ? top.join("; ") : "Nothing is owed." });`;

const flow = await open({ yaml }, { state: scratch() });
const task = await flow.task(undefined, { conversation: "bench" });

/** Without `await`, sval takes its synchronous path, which is its fastest. */
function onSval(tools, code) {
  const interpreter = new Sval({ sandBox: true });
  interpreter.import({ tools });
  interpreter.run(`(() => { ${code.replaceAll("await ", "")} })()`);
}

/** Both sides parse the code and run it. Ours also decides, records and labels each call. */
function rivals(work, source, rows) {
  const results = new Set();
  const tools = { [source]: () => rows, done: ({ result }) => void results.add(JSON.stringify(result)) };
  const code = `const rows = await tools.${source}(); ${work} await tools.done({ result });`;
  const ours = async () => {
    const outcome = await runPlan(task, tools, code);
    if (outcome.status !== "done" || results.size !== 1) throw new Error(`wrong result: ${JSON.stringify(outcome)}`);
  };
  return { ours, sval: () => onSval(tools, code) };
}

const [small, large] = [records(10_000), records(100_000)];
for (const [name, work] of Object.entries(WORK)) {
  const times = await race(
    { ...rivals(work, "shared", large), less: rivals(work, "shared", small).ours },
    { calls: 1, rounds: 5 },
  );
  report(`Plan, ${name}, 100,000 records`, times.ours, "sval", times.sval, 0.5);
  console.log(`  time for each record, against 10,000 records: ${(times.ours / times.less / 10).toFixed(2)}x`);
}

const owned = (rows) => rivals(WORK["loop and branch"], "owned", rows).ours;
const times = await race({ more: owned(large), less: owned(small) }, { calls: 1, rounds: 1 });
console.log(`Plan, loop and branch, 100,000 records with readers of their own: ${duration(times.more)}`);
console.log(`  time for each record, against 10,000 records: ${(times.more / times.less / 10).toFixed(2)}x`);

// A usual plan is mostly its three recorded decisions, which sval does not make.
const orders = records(20);
const tools = { shared: () => orders, rates: () => ({ rates: { t1: 0.9 } }), done: () => {} };
const guarded = (await flow.task(undefined, { conversation: "direct" })).guard(tools);
const usual = await race(
  {
    ours: async (n) => {
      const outcome = await runPlan(task, tools, `${USUAL} return ${n};`);
      if (outcome.value !== n) throw new Error(`wrong result: ${JSON.stringify(outcome)}`);
    },
    sval: () => onSval(tools, USUAL),
    direct: async () => {
      for (const call of Object.values(guarded)) await call({ result: "Nothing is owed." });
    },
  },
  { calls: 200, rounds: 5 },
);
report("Plan, usual, 3 calls and 20 records", usual.ours, "sval", usual.sval, 0.5);
report("  the same", usual.ours, "3 guarded calls", usual.direct);
await flow.close();
