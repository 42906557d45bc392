// The time from loading each of the console's pages in Chromium until its content has been drawn.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { median } from "../support.js";

const ROUNDS = 3;

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);

/** Each view's address, and what it shows last. */
const viewsOf = ({ lasting, wide, listed }) => ({
  Decisions: ["decisions", ".rows .row"],
  "Decisions, one context's": [`decisions?context=${lasting.split("-")[0]}`, ".rows .row"],
  "A decision": [`decisions/${lasting}`, ".graph .sink"],
  "A decision, wide context": [`decisions/${wide}`, ".graph .sink"],
  "A decision, after the large result": [`decisions/${listed}`, ".graph .sink"],
  Inbox: ["inbox", ".rows .row"],
  Contexts: ["contexts", ".rows .row"],
  "A context, wide": [`contexts/${wide.split("-")[0]}`, "article .row"],
  Permissions: ["permissions", ".item"],
  Changes: ["changes", ".empty"],
  Rules: ["rules", ".item"],
});

/** Nothing if there is no `chromium` on the PATH. */
export async function timeViews(service) {
  if (!executablePath) return undefined;
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage();
    await page.goto(`${service.url}/#sign-in=${service.key("--role", "approver", "--role", "operator")}`);
    await page.waitForSelector("nav");
    const rows = new Map();
    for (const [name, [address, last]] of Object.entries(viewsOf(service))) {
      const times = [];
      for (let round = 0; round < ROUNDS; round++) {
        await page.goto("about:blank");
        await page.goto(`${service.url}/#/${address}`, { waitUntil: "commit" });
        const drawn = await page.waitForFunction((last) => document.querySelector(last) && performance.now(), last);
        times.push((await drawn.jsonValue()) * 1000);
      }
      rows.set(name, median(times));
    }
    return rows;
  } finally {
    await browser.close();
  }
}
