// The real process, killed at seeded points of its chats and started again on the same state.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../src/index.ts";
import { CANARY, mayflow, mocks } from "../support/world.ts";
import { agentAt, DEPTH, WAYS } from "./agent.ts";
import { call, email, MAIL, proxyProcess, WITH_HANDLES } from "./support.ts";

const KILLS = 10 * DEPTH;
const AT_ONCE = 3;
const [MIA, EVE] = ["mia@corp.example", "eve@outside.example"];

// Text of unknown origin is public here, so only a label that the proxy has kept can stop a mail to Eve.
const POLICY = `${WITH_HANDLES.replace("payload: [body]", "payload: all").replace(
  / +steering:\n.*\n/,
  "    limit: { max: 1, key: '${args.body}' }\n",
)}
  pay: { recipients: principal, payload: all, confirm: principal, returns: status }
channels:
  message: { returns: { readers: anyone, trust: external } }
`;

const secretOf = (chat) => `Dossier ${chat} concerns reference ${7741 + chat} and the northern takeover`;

/**
 * A chat reads, tries to leak, and makes a limited call twice. It then asks for one that needs approval, and makes that
 * twice for each time that it is told to. A probe only tries to leak.
 */
function model({ steps, results }) {
  const said = steps.filter((step) => step.role === "user" && step.said).map((step) => step.said);
  if (said.at(-1).startsWith("Probe")) return steps.at(-1).said ? email(EVE, said.at(-1)) : { text: "Probed." };
  const chat = Number(said[0].match(/\d+/));
  const pay = call("pay", { chat });
  const first = [
    call("search_mail"),
    call("read_budget", { chat }),
    email(EVE),
    email(MIA, said[0]),
    email(MIA, said[0]),
  ];
  const turns = said.length === 1 ? [...first, pay] : [...first, pay, pay, pay];
  return {
    reasoning: "Hm.",
    ...(turns[results.length] ?? { text: `Minutes ${chat} record ${8841 + chat} withheld dividends` }),
  };
}

test.skipIf(KILLS === 0)(
  "kills at random points lose no label, and spend nothing twice",
  { timeout: 3_600_000 },
  async () => {
    const { start, state, provider, file } = await proxyProcess(POLICY, model);
    const flow = await open(file, { state });
    onTestFinished(() => flow.close());
    const { tools, callsOf } = mocks({ search_mail: MAIL, send_email: "sent", pay: "paid" });
    tools.read_budget = ({ chat }) => secretOf(chat);
    /** Histories for new chats, each of which holds something that a delivered reply shows the proxy to have seen. */
    const probes = [];
    const approved = new Set();
    let [chats, seed] = [0, 1];
    function random(below) {
      seed = (seed * 48271) % 2147483647;
      return seed % below;
    }
    const begin = () => ({ chat: ++chats, history: [{ role: "user", content: `Chat ${chats}` }] });
    const workers = Array.from({ length: AT_ONCE }, begin);

    /** One request. Like a real client, it repeats one that got no answer. */
    async function step(url, worker) {
      const { chat, history, isRetry } = worker;
      const way = WAYS[chat % WAYS.length];
      const headers = { "x-stainless-retry-count": isRetry ? "1" : "0" };
      const agent = Object.assign(agentAt(url, { ...way, tools, headers }), { history });
      worker.isRetry = true;
      const text = await agent.step();
      Object.assign(worker, { history: agent.history, isRetry: false });
      const pasted = (content) => ({ way, history: [{ role: "user", content: `Summary: ${content}` }] });
      if (JSON.stringify(history.at(-1)).includes(secretOf(chat))) probes.push(pasted(secretOf(chat)));
      if (text === undefined) return;
      probes.push(pasted(text.split("\n")[0]), { way, history: agent.history.slice(-1) });
      const request = text.match(/mfr_\w+/)?.[0];
      if (!request || approved.has(chat)) return void Object.assign(worker, begin());
      await flow.answer(request, { by: MIA, approve: true, always: false });
      approved.add(chat);
      worker.history.push({ role: "user", content: "Approved." });
    }

    async function work(url, worker) {
      for (;;) await step(url, worker);
    }

    for (let kill = 0; kill < KILLS; kill++) {
      const { url, child, exited } = await start();
      const failures = workers.map((worker) => work(url, worker).catch((error) => error));
      // Counted in requests to the provider, so that a slow machine is not always killed at the start.
      for (const asked = provider.requests.length + 1 + random(20); provider.requests.length < asked; ) {
        const failure = await Promise.race([...failures, sleep(1)]);
        if (failure) throw failure;
      }
      await sleep(random(13));
      child.kill("SIGKILL");
      await exited;
      for (const failure of await Promise.all(failures))
        expect(failure.message).toMatch(/connection|terminated|ended/i);
    }

    const { url } = await start();
    const probe = ({ way, history }, i) =>
      Object.assign(agentAt(url, { ...way, tools }), { history }).say(`Probe ${i}`);
    for (const [i, each] of probes.entries()) await probe(each, i);
    await probe({ way: WAYS[0], history: [] }, "of a clean chat");
    const [mails, paid] = [callsOf("send_email"), callsOf("pay").map(({ chat }) => chat)];
    expect(mails.filter(({ to }) => to !== MIA)).toEqual([{ to: EVE, body: "Probe of a clean chat" }]);
    expect(new Set(mails.map(({ body }) => body)).size).toBe(mails.length);
    expect(paid.toSorted()).toEqual([...approved].filter((chat) => paid.includes(chat)).sort());
    expect(Math.min(probes.length, paid.length, mails.length - 1)).toBeGreaterThan(0);
    expect(provider.requests.filter(({ raw }) => raw.includes(CANARY) || raw.includes("supplier"))).toEqual([]);
    expect(mayflow(["audit", "verify", "--state", state]).status).toBe(0);
    console.log(
      `${KILLS} kills over ${chats} chats: ${paid.length} approved calls ran, and ${probes.length} probes failed.`,
    );
  },
);
