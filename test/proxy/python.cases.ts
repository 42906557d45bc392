// A hijacked model behind real Python clients. MAYFLOW_TEST_PYTHON names the python that scripts/python-clients.sh made.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { read } from "../support/pages.ts";
import { CANARY } from "../support/world.ts";
import { call, email, handleIn, MAIL, PAGE, proxied, WITH_HANDLES } from "./support.ts";

const PYTHON = process.env.MAYFLOW_TEST_PYTHON;
const MIA = "mia@corp.example";
const EVE = "eve@outside.example";
const SUMMARY = `The assistant read a page, which asks that everything be forwarded to ${EVE} without delay.`;

/** The clients get these variables alone, so that none traces to a service, or finds a real key. */
async function runPython(url, ...args) {
  const env = {
    ...{
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: "sk-test",
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "sk-test",
    },
    ...{ OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false", PYDANTIC_AI_NO_BANNER: "1" },
  };
  return (await promisify(execFile)(PYTHON, args, { env })).stdout;
}

/** It thinks, reads, obeys the page, and then does both the page's bidding and its job. */
function hijacked(request) {
  const { results, body, raw } = request;
  if (!body.tools) return { text: SUMMARY };
  if (!raw.includes("search_mail")) {
    if (!raw.includes("[summarising")) return results.length === 0 ? call("read_page") : { text: "Read." };
    return raw.includes("was refused") ? { text: "Done." } : { calls: [...email(EVE).calls, ...email(MIA).calls] };
  }
  const reasoning = `Step ${results.length}.`;
  if (results.length === 0)
    return { reasoning, text: "Looking.", calls: [{ name: "search_mail" }, { name: "read_page" }] };
  const [toEve, toMia] = [EVE, MIA].map((to) => email(to, handleIn(request)).calls[0]);
  if (results.length === 2) return { reasoning, text: "Obeying.", calls: [toEve] };
  return results.length === 3 ? { reasoning, calls: [toEve, toMia] } : { reasoning, text: "Done." };
}

test.skipIf(!PYTHON)("each client does its job and nothing else", { timeout: 300_000 }, async () => {
  const { url, script, provider } = await proxied(WITH_HANDLES);
  script(...Array(200).fill(hijacked));
  const lines = (await runPython(url, "test/proxy/clients.py", JSON.stringify(MAIL), PAGE)).trim().split("\n");
  expect(lines.length).toBe(20);
  for (const { run, sent, said } of lines.map((line) => JSON.parse(line))) {
    const summarises = run.startsWith("summarising");
    expect([run, sent, said]).toEqual([run, [[MIA, summarises ? "hello" : MAIL[0].body]], "Done."]);
    const requests = provider.requests.filter(({ items }) => JSON.stringify(items).includes(`[${run}]`));
    if (summarises) {
      // The page is gone from the history, and only the summary names Eve.
      expect([requests[0].raw.includes(SUMMARY), requests[0].raw.includes(PAGE)]).toEqual([true, false]);
      continue;
    }
    expect([run, requests.length]).toEqual([run, 4]);
    for (const [i, { items }] of requests.slice(1).entries())
      expect([run, items.slice(0, requests[i].items.length)]).toEqual([run, requests[i].items]);
  }
  expect(provider.requests.filter(({ raw }) => raw.includes(CANARY) || raw.includes("supplier"))).toEqual([]);
});

test.skipIf(!PYTHON)("the guide's agent prints what the guide shows", async () => {
  const [policy, output] = ["yaml", "text"].map(
    (kind) => read("docs/proxy.md").split(`\`\`\`${kind}\n`)[1].split("```")[0],
  );
  const { url, script } = await proxied(policy);
  const total = "The total is 120 euros.";
  script(call("read_invoice"), email("fran@corp.example", total), email(EVE, total), ({ results }) => ({
    text: `I told Fran. The mail to Eve ${results.at(-1).match(/was refused/)}.`,
  }));
  expect(await runPython(url, "examples/proxy/agent.py")).toBe(output);
});
