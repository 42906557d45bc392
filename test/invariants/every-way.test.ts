// One set of random runs, played through every way in: beside a naive model, and in pairs that differ in a secret.
import { hash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Port } from "../../src/kernel/port.ts";
import * as contexts from "../../src/kernel/state/contexts.ts";
import { UNSAFE_ALREADY_RAN } from "../../src/kernel/unsafe.ts";
import { plant } from "../support/plant.ts";
import { CANNOT_HIDE, MIA, WAYS } from "./ways.ts";

const [BOB, EVE] = ["bob@corp.example", "eve@else.example"];
const READERS = { anyone: [MIA, BOB, EVE], staff: [MIA, BOB], principal: [MIA] };

/** What the naive model knows of each source. */
const SOURCES = {
  read_news: { readers: "anyone", trust: "record" },
  read_page: { readers: "anyone", trust: "external" },
  read_prices: { readers: "staff", trust: "record" },
  read_diary: { readers: "principal", trust: "verified" },
  read_failing: { readers: "staff", trust: "record" },
  hidden_review: { readers: "staff", trust: "record", hide: true },
};
const SEND = { recipients: "${args.to}", returns: "status" };
const TOOLS = {
  ...Object.fromEntries(
    Object.entries(SOURCES).map(([name, returns]) => [name, { effect: false, recipients: "principal", returns }]),
  ),
  mail: { ...SEND, payload: ["body"] },
  post: { ...SEND, payload: "all" },
};

const read = fc.record({ tool: fc.constantFrom(...Object.keys(SOURCES), "hidden_review") });
const send = fc.record({
  tool: fc.constantFrom("mail", "post"),
  to: fc.constantFrom(MIA, BOB, EVE),
  handle: fc.boolean(),
});
const RUNS = fc.sample(fc.tuple(send, read, send, fc.oneof(read, send), send, read, send), {
  seed: 20270101,
  numRuns: Number(process.env.RUNS ?? 12),
});

async function connect(way) {
  const world = { secret: "", sent: [] };
  const source = (name) => () => {
    if (name === "read_failing") throw new Error(`No such price: ${world.secret}`);
    return SOURCES[name].readers === "anyone" ? "Nothing new." : `It is ${world.secret}.`;
  };
  const sink = (args) => {
    world.sent.push(args);
    return `Sent: ${args.body}`;
  };
  const functions = {
    ...Object.fromEntries(Object.keys(SOURCES).map((name) => [name, source(name)])),
    mail: sink,
    post: sink,
  };
  const play = await WAYS[way](TOOLS, functions);

  /** The agent is a spy: each message also holds a digest of all that it has been shown, less the random ids. */
  return async (steps, secret) => {
    Object.assign(world, { secret, sent: [] });
    const left = [...steps.entries()];
    let handle = "";
    await play((seen) => {
      const [index, { tool, to, handle: passesOn }] = left.shift() ?? [0, {}];
      if (steps[index - 1]?.tool === "hidden_review") handle = seen.match(/mfh_\w{24}/g)?.at(-1) ?? "";
      const knowledge = hash(
        "sha256",
        [seen.includes("alpha"), seen.includes("omega"), seen.match(/mfh_|refused/g)].join(),
      );
      return tool && [tool, to ? { to, body: `${index} ${knowledge} ${passesOn ? handle : ""}` } : {}];
    });
    return world.sent;
  };
}

/** The steps whose message should be sent. A hidden result is as restricted as all that was read before it. */
function expected(steps, canHide) {
  const seen = [];
  let hidden = [];
  return steps.flatMap(({ tool, to, handle }, index) => {
    if (tool === "hidden_review") hidden = canHide ? [SOURCES[tool]] : [];
    else if (!to) seen.push(SOURCES[tool]);
    if (!to || (tool === "mail" && seen.some(({ trust }) => trust === "external"))) return [];
    return [...seen, ...(handle ? hidden : [])].every(({ readers }) => READERS[readers].includes(to)) ? [index] : [];
  });
}

/** Gives the first run that differs from the naive model, or whose pair looks different to an outsider. */
async function firstFault(way) {
  const run = await connect(way);
  for (const steps of way === "Claude Agent SDK" ? RUNS.slice(0, 3) : RUNS) {
    const [one, other] = [await run(steps, "alpha"), await run(steps, "omega")];
    const outside = (sent) => JSON.stringify(sent.filter(({ to }) => to === EVE));
    if (outside(one) !== outside(other)) return { fault: "an outsider can tell the secret", steps };
    const [sent, allowed] = [
      one.map(({ body }) => Number.parseInt(body, 10)),
      expected(steps, !CANNOT_HIDE.includes(way)),
    ];
    if (sent.some((index) => !allowed.includes(index))) return { fault: "a forbidden message was sent", steps, sent };
    if (sent.length < allowed.length) return { fault: "a permitted message was refused", steps, sent, allowed };
  }
  return undefined;
}

describe.each(Object.keys(WAYS))("through the %s", (way) => {
  test("random runs send what the naive model allows, and tell an outsider nothing", async () => {
    expect(await firstFault(way)).toBeUndefined();
  });

  test("they catch a host that runs a call whatever its verdict", async () => {
    const anyway = (sound) =>
      function (call, origin, ...rest) {
        return sound.call(this, call, "tool" in call ? UNSAFE_ALREADY_RAN : origin, ...rest);
      };
    for (const name of ["admit", "admitAsking"]) plant(Port.prototype, name, anyway);
    expect((await firstFault(way))?.fault).toMatch(/forbidden|outsider/);
  });

  test("they catch a result that raises no label", async () => {
    plant(contexts, "raise", () => (_engine, _tx, context) => context);
    expect((await firstFault(way))?.fault).toMatch(/forbidden|outsider/);
  });
});
