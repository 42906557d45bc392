// What was said before a source was tightened, and comes back afterwards.
import { expect, test } from "vitest";
import { portOf } from "../../src/api/task.ts";
import { tighten } from "../../src/audit/tighten.ts";
import { History } from "../../src/conversation/history.ts";
import { admitOfTurn, resumeRequest } from "../../src/conversation/waiting.ts";
import { call, email, POLICY as PROXY_POLICY, proxied } from "../proxy/support.ts";
import { engineOf } from "../support/world.ts";
import { company, POLICY, STRANGER } from "./fixture.ts";

const MIA = "mia@corp.example";
const REPLY = "The wiki says that the takeover will be announced on the first of March.";
const OPS_ONLY = { readers: ["ops"] };

test("a message brings the stricter label into another conversation, also after a reset of its own", async () => {
  const { engine, start, flow } = await company();
  const [reader, bystander] = [await start(), await start()];
  await reader.read_wiki({});
  const said = (data) => [{ role: "assistant", data }];
  await new History(portOf(reader.task)).remember(said(REPLY));
  await new History(portOf(bystander.task)).remember(said("Good morning."));
  await flow.reset({ conversation: reader.task.conversation, by: MIA });
  await tighten(engine, "read_wiki", OPS_ONLY, "user:root");
  async function mayLeave(text) {
    const agent = await start();
    await new History(portOf(agent.task)).takeIn(said(text));
    return (await agent.send({ to: STRANGER, body: text })).ok;
  }
  expect([await mayLeave(REPLY), await mayLeave("Good morning.")]).toEqual([false, true]);
});

test("a call that waits is not taken up under the label of its old turn", async () => {
  const { engine, start, flow } = await company(
    POLICY.replace("payload: [body],", "payload: [body], confirm: { by: ops },"),
  );
  const sent = [];
  const send = { name: "send", run: ({ body }) => sent.push(body) };
  const [reader, bystander] = [await start(), await start()];
  await reader.read_wiki({});
  const waiting = [];
  for (const [{ task }, body] of [
    [reader, REPLY],
    [bystander, "hello"],
  ]) {
    const port = portOf(task);
    const { refusal } = await admitOfTurn(port, { tool: "send", args: { to: STRANGER, body } }, await port.turn());
    await flow.answer(refusal.request, { by: MIA, approve: true });
    waiting.push(() => resumeRequest(port, refusal.request, [send]));
  }
  await tighten(engine, "read_wiki", OPS_ONLY, "user:root");
  for (const resume of waiting) await resume();
  expect(sent).toEqual(["hello"]);
});

test.each([
  ["its last reply alone", {}, (chat, next) => Object.assign(next, { history: chat.history.slice(-1) }).say("Go on.")],
  ["a passage pasted from it", {}, (_, next) => next.say(`Summary so far: ${REPLY}`)],
  ["its history, after a reset", {}, (chat, _, reset) => reset().then(() => chat.say("Go on."))],
  [
    "its stored reply, after a reset",
    { api: "responses", chained: true },
    (chat, _, reset) => reset().then(() => chat.say("Go on.")),
  ],
])("at the proxy, a chat that comes back as %s brings the stricter label", async (_, options, comeBack) => {
  const policy = `${PROXY_POLICY}  read_wiki: { returns: { readers: anyone, trust: verified } }`;
  const { flow, agent, script, sentTo } = await proxied(policy, { results: { read_wiki: "In March." } });
  const chat = agent({ ...options, headers: { "x-mayflow-conversation": "first" } });
  const bystander = agent(options);
  await bystander.say("Good morning.");
  script(call("read_wiki"), { text: REPLY });
  await chat.say("Look it up.");
  await tighten(engineOf(flow), "read_wiki", { readers: ["staff"] }, "user:root");
  script(email(STRANGER, "leak"));
  await comeBack(chat, agent(), () => flow.reset({ conversation: "first", by: MIA }));
  expect(sentTo()).toEqual([]);
  script(email(STRANGER));
  await bystander.say("Write to her.");
  expect(sentTo()).toEqual([STRANGER]);
});
