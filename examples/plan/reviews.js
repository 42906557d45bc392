// One plan sends each of ten people their own review. A second one mixes two reviews up, and is stopped.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { open } from "mayflow";
import { outcomeText, runPlan } from "mayflow/plan";

const people = ["ada", "ben", "cai", "dee", "eli", "fay", "gus", "hal", "ida", "jon"];

const tools = {
  list_reviews: () =>
    people.map((name, i) => ({ email: `${name}@corp.example`, text: `${name}, a good year.`, score: i })),
  send_email: ({ to, body }) => console.log(`mail to ${to}: ${body}`),
};

// What a model might write, knowing only the tools' declarations.
const sendEach = `
  const reviews = await tools.list_reviews();
  for (const review of reviews) {
    let body = review.text;
    if (review.score > 7) body += " A raise follows.";
    await tools.send_email({ to: review.email, subject: "Your review", body });
  }
  return \`Sent \${reviews.length} reviews.\`;`;

const mixUp = `
  const [first, second] = await tools.list_reviews();
  const body = first.score < second.score ? "Someone did better." : "Well done.";
  await tools.send_email({ to: first.email, subject: "Your rank", body });`;

const state = mkdtempSync(join(tmpdir(), "mayflow-"));
const flow = await open(fileURLToPath(new URL("mayflow.yaml", import.meta.url)), { state });
try {
  const task = await flow.task(undefined, { conversation: "reviews" });
  for (const code of [sendEach, mixUp]) console.log(`${outcomeText(await runPlan(task, tools, code))}\n`);
} finally {
  await flow.close();
  rmSync(state, { recursive: true });
}
