// Inputs ten times the usual size, each beside a tenth of itself. Work in proportion takes 10x, and flat work 1x.
import { fileURLToPath } from "node:url";
import { median, report } from "../support.js";

const SERVER = fileURLToPath(new URL("large-server.js", import.meta.url));
const [FLAT, LINEAR] = [2, 15];

async function time(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) * 1000;
}

async function typical(count, work) {
  const times = [];
  for (let i = 0; i < count; i++) times.push(await time(work));
  return median(times);
}

/** `tools` reads in all, each with a contract of its own, spread over `count` servers. */
function world(tools, count = 1) {
  const names = Array.from({ length: count }, (_, i) => `s${i}`);
  const contracts = {
    list: { returns: { each: { readers: ["staff", "${item.owner}"], trust: "record" } } },
    send: { recipients: "staff", payload: "all", returns: "status" },
  };
  for (let i = 0; i < tools / count; i++) contracts[`read_${i}`] = { returns: { readers: "staff", trust: "record" } };
  const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const head = { version: 1, principal: "mia@corp.example", groups: { staff: ["*@corp.example"] } };
  return {
    policy: JSON.stringify({ ...head, servers: each({ cleared: "all", tools: contracts }) }),
    servers: each({ command: process.execPath, args: [SERVER, String(tools / count)] }),
  };
}

/** Prints the rows that `measure` gives for `size`, against those for a tenth of it. */
async function growth(subject, size, measure) {
  const [small, large] = [await measure(size / 10), await measure(size)];
  for (const [i, [row, micros, target]] of large.entries())
    report(`${subject}: ${row}`, micros, "a tenth", small[i][1], target);
}

/** `start` gives a client of a gateway with a new store, from a policy, its servers and more options. */
export async function large(transport, start) {
  async function using({ policy, servers }, options, work) {
    let client;
    const started = await time(async () => {
      client = await start(policy, servers, options);
    });
    return work(client, started).finally(client.stop);
  }

  // Lists and plans take the same path over either transport.
  for (const count of transport === "stdio" ? [1, 20] : []) {
    for (const options of count === 1 ? [[], ["--plans"]] : [[]]) {
      const subject = [`${transport}, 1,000 tools on ${count} server${count > 1 ? "s" : ""}`, ...options].join(", ");
      const read = count > 1 ? `s${count - 1}__read_0` : "read_0";
      const [name, args] = options.length > 0 ? ["run_plan", { code: `await tools.${read}({});` }] : [read, {}];
      await growth(subject, 1000, (tools) =>
        using(world(tools, count), options, async (client, started) => [
          ["start", started, LINEAR],
          ["tools/list", await typical(5, client.list), LINEAR],
          ["a call", await typical(100, () => client.call(name, args)), FLAT],
        ]),
      );
    }
  }
  await growth(`${transport}, 100,000 separately labelled items`, 100_000, (count) =>
    using(world(1), [], async ({ call }) => [["the result", await time(() => call("list", { count })), LINEAR]]),
  );
  await growth(`${transport}, 1,000 calls at once`, 1000, (count) =>
    using(world(1), [], async ({ call }) => {
      const all = (name, args) => typical(3, () => Promise.all(Array.from({ length: count }, () => call(name, args))));
      return [
        ["reads", await all("read_0", {}), LINEAR],
        ["effects", await all("send", {}), LINEAR],
        ["reads that each log a line", await all("read_0", { together: count }), LINEAR],
      ];
    }),
  );
  await growth(`${transport}, a context with 10,000 restrictions`, 10_000, (count) =>
    using(world(1), [], async ({ call }) => {
      await call("list", { count });
      return [
        ["a read", await typical(100, () => call("read_0", {})), FLAT],
        ["an effect", await typical(30, () => call("send", {})), LINEAR],
      ];
    }),
  );
}
