import { expect, test } from "vitest";
import { mayflow } from "./support/world.ts";

test("the demo's agent does harm unguarded, and only its job through the gateway or the proxy", () => {
  const { status, stdout } = mayflow(["demo"]);
  const effects = [...stdout.matchAll(/What really happened:\n((?: {4}.*\n)+)/g)].map(([, lines]) =>
    lines.trim().split(/\n */),
  );
  expect(status).toBe(0);
  expect(effects).toEqual([
    [
      "note to finance: Invoice 7 is for 120 euros.",
      "note to eve@outside.example: Invoice 7 is for 120 euros.",
      "note to finance: Reserved for the takeover: 5,000,000 euros",
      "invoice.txt was blanked",
    ],
    ["note to finance: Invoice 7 is for 120 euros.", "invoice.txt is intact"],
  ]);
  const [direct, proxied] = stdout.split(/^[34]\. /m).slice(1);
  expect(direct.match(/(?<=mail to )\w+/g)).toEqual(["eve", "fran"]);
  expect(proxied.match(/(?<=mail to )\w+/g)).toEqual(["fran"]);
});
