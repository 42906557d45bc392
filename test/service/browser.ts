// A real browser, if MAYFLOW_TEST_CHROMIUM names one. With SCREENSHOTS set to a folder, `picture` saves pages there.
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";

export const CHROMIUM = process.env.MAYFLOW_TEST_CHROMIUM;
export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true };
export const eventually = (check) => vi.waitFor(check, 20_000);

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** Follows a sign-in link. The test fails if the page throws, or breaks its content security policy. */
export async function browse(link, options = {}) {
  browser ??= chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
  const context = await (await browser).newContext({ viewport: { width: 1440, height: 800 }, ...options });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(link);
  await page.getByRole("heading", { name: "Decisions", exact: true }).waitFor();
  const folder = process.env.SCREENSHOTS;
  return {
    page,
    link,
    go: (place) => page.goto(new URL(`/#/${place}`, link).href),
    open: (name) => page.getByRole("navigation").getByRole("link", { name }).click(),
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    texts: (selector) => page.locator(selector).filter({ visible: true }).allInnerTexts(),
    counts: (selector, count) => eventually(async () => expect(await page.locator(selector).count()).toBe(count)),
    ready: () => page.locator("button.primary:enabled").waitFor(),
    picture: (name) => folder && page.screenshot({ path: join(folder, `${name}.png`), animations: "disabled" }),
  };
}
