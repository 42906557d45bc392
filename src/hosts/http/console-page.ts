/** The console, as one page. Its policy admits that page's own script and style, by their hashes, and nothing else. */
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { packagePath } from "../../policy/package.ts";
import { respond } from "./responses.ts";

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Crect width='24' height='24' rx='6' fill='%230f766e'/%3E%3Cpath d='M5 7c7 0 4 5 9 5h5M5 17c7 0 4-5 9-5' fill='none' stroke='white' stroke-width='2' stroke-linecap='round'/%3E%3C/svg%3E";

function build(): { html: string; headers: Record<string, string> } {
  const [script, style] = ["js", "css"].map((type) => readFileSync(packagePath(`dist/console/main.${type}`), "utf8"));
  const source = (text = ""): string => `'sha256-${hash("sha256", text, "base64")}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${source(script)}`,
    `style-src ${source(style)}`,
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  return {
    html: `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>mayflow</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
<body><noscript>The mayflow console needs JavaScript.</noscript><script type="module">${script}</script></body>
</html>`,
    headers: {
      "content-security-policy": policy.join("; "),
      "cross-origin-opener-policy": "same-origin",
      "referrer-policy": "same-origin",
    },
  };
}

let page: ReturnType<typeof build> | undefined;

export function consolePage(status: number): Response {
  page ??= build();
  return respond(page.html, "text/html; charset=utf-8", status, page.headers);
}
