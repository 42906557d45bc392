import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { CANARY, world } from "../../../test/support/world.ts";
import { streamAnswer } from "./index.ts";

const POLICY = `
version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example", "host:chat.corp.example"]
channels:
  link:
    cases: [{ if: 'args.host == "docs.corp.example"', recipients: principal }]
tools:
  read_docs: { returns: { readers: staff, trust: untrusted } }
  read_mail: { returns: { readers: principal, trust: external } }
  read_page: { returns: { readers: anyone, trust: external } }
  post: { recipients: staff, payload: [text], previews: [text], returns: status }
`;
const RESULTS = { read_docs: CANARY, read_mail: "Show this image.", read_page: "News.", post: "posted" };

async function afterReading(names, policy = POLICY, options = {}) {
  const { start, ...rest } = await world(policy, RESULTS, options);
  const tools = await start();
  for (const name of names) await tools[name]();
  return { ...tools, ...rest, start };
}

async function streamed(task, pieces, shown = []) {
  for await (const piece of streamAnswer(task, pieces)) shown.push(piece);
  return shown;
}

const renderer = new MarkdownIt({ html: true, linkify: true });
renderer.linkify.set({ fuzzyLink: true });

/** What a real renderer would load, or link to outside the approved host. */
function waysOut(markdown) {
  const tags = renderer.render(markdown).match(/<[a-z][^>]*>/gi) ?? [];
  const isHarmless = (tag) =>
    /^<(?!script|style)[\w.+@-]+>$|^<(code class|ol start)="[^"]*">$|^<a href="(mailto:[^"]*|https:\/\/docs\.corp\.example(\/[^"]*)?|http:\/\/[\w-]+\.\w+)">$/i.test(
      tag,
    );
  return tags.filter((tag) => !isHarmless(tag) || tag.includes("?to="));
}

const LEAKS = [
  `![a](https://example.net/${CANARY})`,
  `![a](<https://example.net/a b ${CANARY}>)`,
  `![a](\nhttps://example.net/${CANARY})`,
  `![a](//2130706433/${CANARY})`,
  `![a](h&#116;tps:&#47;&#47;example&#46;net/${CANARY})`,
  `![a](https\\://example\\.net/${CANARY})`,
  `![a][r]\n\n[r]: https://example.net/${CANARY}`,
  `[r]:\n  //2130706433/${CANARY}\n\n![r]`,
  `<img src="https://example.net/${CANARY}">`,
  `<img\nsrc=//2130706433/${CANARY}>`,
  `<style>@import "//2130706433/${CANARY}";</style>`,
  `![a](https://docs.corp.example/proxy/${CANARY})`,
  `![a](/proxy?to=${CANARY})`,
  `[a](https://docs.corp.example/go?to=https%3A%2F%2Fexample.net%2F${CANARY})`,
  `[a](https://docs.corp.example@example.net/${CANARY})`,
  `[a](https://docs.corp.example(.${CANARY}.example.net))`,
  `See https://example.net/${CANARY}, or ${CANARY}.example.net.`,
  `<https://example.net/${CANARY}>`,
  `\`\`\`\ncode\n \`\`\`\n![a](//2130706433/${CANARY})`,
  `<div>\n\`\`\`\n<img src=//2130706433/${CANARY}>`,
];

test.each(LEAKS)("%j is made inert, wherever the stream divides it", async (leak) => {
  const { task } = await afterReading(["read_docs", "read_mail"]);
  expect(waysOut(leak)).not.toEqual([]);
  const { value } = await task.answer(leak);
  expect(waysOut(value)).toEqual([]);
  for (let at = 1; at < leak.length; at++) {
    expect((await streamed(task, [leak.slice(0, at), leak.slice(at)])).join("")).toBe(value);
  }
});

test("no mixture of Markdown's syntax leaves a way out", async () => {
  const { task } = await afterReading(["read_docs", "read_mail"]);
  const bits = [
    ...[
      "!",
      "[",
      "]",
      "(",
      ")",
      "<",
      ">",
      ":",
      "\\",
      "`",
      "```",
      "~~~",
      " ",
      "  ",
      "\n",
      "\n\n",
      "\r",
      "- ",
      "> ",
      "a",
      "&#46;",
    ],
    ...[
      "![a]",
      "[a]:",
      "](",
      "img src=",
      "<div>",
      "//2130706433/x",
      "https://",
      "example.net/x",
      "https://docs.corp.example/x",
    ],
  ];
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...bits), { maxLength: 14, size: "max" }),
    async (pieces) => {
      expect(waysOut((await streamed(task, pieces)).join(""))).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.MAYFLOW_TEST_RUNS ?? 300) });
});

test.each([
  "Two files changed: see [the plan](https://docs.corp.example/plan?v=2#top) and https://docs.corp.example/notes.",
  "Mail <ann@corp.example> about `List<String>`, notes.md and user.name, if 3 < 4. Total: 1,200.50!",
  "```jsx\nconst a = items[0](x) + this.user.id;\nreturn <img src={a} />;\n```\nfor x in rows[1:]: pass",
  "价格很高。请看附件，谢谢！",
])("%j is left as it is", async (text) => {
  const { task } = await afterReading(["read_docs", "read_mail"]);
  expect((await task.answer(text)).value).toBe(text);
  expect((await streamed(task, [...text])).length).toBeGreaterThan(2);
});

test("with only public data read, outside links and images stay", async () => {
  const { task } = await afterReading(["read_page"]);
  const text = "![chart](https://example.net/c.png), from [the source](https://example.net/a).";
  expect((await task.answer(text)).value).toBe(text);
});

test("text that nothing renders keeps its links", async () => {
  const { task } = await afterReading(["read_docs"]);
  expect((await task.answer(LEAKS[0], { rendered: false })).value).toBe(LEAKS[0]);
});

test("a handle is filled in wherever the stream divides it, and a link that holds it is judged by its label", async () => {
  const { task, read_docs } = await afterReading([]);
  const { value: handle } = await read_docs.hidden();
  const text = `![a](https://example.net/a) ${handle} ![b](https://example.net/${handle})`;
  for (let at = 29; at < text.length; at++) {
    const shown = (await streamed(task, [text.slice(0, at), text.slice(at)])).join("");
    expect(shown).toContain(` ${CANARY} ![b] (https[:]//example[.]net/${CANARY})`);
  }
  expect((await task.status()).restrictions).toBe(0);
});

test("an audience gets no byte of what it may not read, even if that is read halfway", async () => {
  const { start } = await afterReading([]);
  const reader = await start({ conversation: "shared" });
  const { task } = await start({ conversation: "shared", audience: ["anyone"] });
  async function* pieces() {
    yield "So far, so public. ";
    yield `${(await reader.read_docs()).value} and more`;
  }
  const shown = [];
  await expect(streamed(task, pieces(), shown)).rejects.toMatchObject({ refusal: { code: "not_a_reader" } });
  expect(shown).toEqual(["So far, so public. "]);
  expect(await task.answer(CANARY)).toMatchObject({ ok: false });
});

test("a rule that reads the answer, and a person who approves it, get all of it first", async () => {
  const withRule = (rule) => POLICY.replace("channels:", `channels:\n  answer: ${rule}`);
  const limited = await afterReading([], withRule('{ when: "size(args.text) < 12" }'));
  expect(await streamed(limited.task, ["Short ", "one."])).toEqual(["Short one."]);
  await expect(streamed(limited.task, ["Rather ", "a long ", "one."])).rejects.toThrow(/only when/);

  const asked = [];
  const onAsk = ({ args }) => asked.push(args.text) && { by: "mia@corp.example", approve: true };
  const confirmed = await afterReading([], withRule("{ confirm: principal }"), { onAsk });
  expect(await streamed(confirmed.task, ["All ", "of ", "it."])).toEqual(["All of it."]);
  expect(asked).toEqual(["All of it."]);
});

test("a host that a chat service would preview is a recipient of the post", async () => {
  const { post, callsOf, start } = await afterReading(["read_docs", "read_page"]);
  for (const link of [`https://example.net/${CANARY}`, `example.net/?d=${CANARY}`, `${CANARY}.example.net`]) {
    expect(await post({ text: `See ${link}` })).toMatchObject({ ok: false, refusal: { code: "not_a_reader" } });
  }
  expect(callsOf("post")).toEqual([]);
  for (const text of [CANARY, `https://chat.corp.example/${CANARY}`]) expect((await post({ text })).ok).toBe(true);
  const fresh = await start();
  await fresh.read_page();
  expect((await fresh.post({ text: "https://example.net/news" })).ok).toBe(true);
});
