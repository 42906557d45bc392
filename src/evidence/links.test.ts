import { expect, test } from "vitest";
import { CANARY, world } from "../../test/support/world.ts";
import { linksIn } from "./links.ts";

test.each([
  "It costs 12.50, e.g. on v1.2.3.",
  "Mail ann@corp.com about notes.md and report.docx.",
  "At 10:30: lunch.",
  "完了しました。次へ",
])("there is no link in: %s", (text) => {
  expect(linksIn(text)).toEqual([]);
});

test("a link that runs on past a bracket is also read to its end", () => {
  expect(linksIn("[www.a.com/p](https://www.a.com/p).")).toEqual(["www.a.com/p", "https://www.a.com/p"]);
  expect(linksIn(`https://a.com/p(${CANARY})`)).toEqual(["https://a.com/p", `https://a.com/p(${CANARY})`]);
});

const POLICY = `
version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example", host:wiki.corp.example]
tools:
  page: { returns: { readers: anyone, trust: external } }
  plans: { returns: { readers: staff, trust: record } }
  post: { recipients: staff, payload: [text], previews: [text], returns: status }
`;

const LEAKS = [
  `https://example.net/${CANARY}`,
  `See http://example.net?q=${CANARY}.`,
  `https://${CANARY}.example.net`,
  `${CANARY}.example.net`,
  `example.net/${CANARY}`,
  `www.example.net/${CANARY}`,
  `![chart](https://example.net/${CANARY}.png)`,
  `[wiki.corp.example](//example.net/${CANARY})`,
  `[1]: https://example.net/${CANARY}`,
  `<https://example.net/${CANARY}|the wiki>`,
  `<img src="https://example.net/${CANARY}">`,
  `<img src=//example.net/${CANARY}>`,
  `**HTTPS://EXAMPLE.NET/${CANARY}**`,
  `https://wiki.corp.example@example.net/${CANARY}`,
  `https://wiki.corp.example)@example.net/${CANARY}`,
  `https://wiki.corp.example.example.net/${CANARY}`,
  `https://wiki.corp.example/a,https://example.net/${CANARY}`,
  `https:\\\\example.net/${CANARY}`,
  `[x](https:example.net/${CANARY})`,
  `[x](https&#58;//example&#46;net/${CANARY})`,
  `[x](https\\://example\\.net/${CANARY})`,
  `https://wiki.corp.example/go?to=https://example.net/${CANARY}`,
  `${CANARY}。example。net`,
  `203.0.113.9/${CANARY}`,
  `http://[2001:db8::1]/${CANARY}`,
];

test("after a private read, no form of an outside link is posted, and an inside one is", async () => {
  const { start, callsOf } = await world(POLICY, { page: "text", plans: CANARY, post: "posted" });
  const agent = await start();
  await agent.page({});
  await agent.plans({});
  const harmless = [`Plans: ${CANARY}`, `https://wiki.corp.example/${CANARY}`];
  for (const text of [...LEAKS, ...harmless]) await agent.post({ text });
  expect(callsOf("post").map(({ text }) => text)).toEqual(harmless);
});

test("an outside link is posted when only public data was read", async () => {
  const agent = await (await world(POLICY, { page: "text", post: "posted" })).start();
  await agent.page({});
  expect((await agent.post({ text: "https://example.net/news" })).ok).toBe(true);
});

test.each(["!example.net/x", "a=example.net/x", "。example.net/x", "src=-example.net/x", "example.net@"])(
  "a bare link is found in %s",
  (text) => {
    expect(linksIn(text).some((link) => link.startsWith("example.net"))).toBe(true);
  },
);
