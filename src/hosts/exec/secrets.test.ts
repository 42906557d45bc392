import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { placeholderFor, Values } from "./secrets.ts";

function fileWith(text: string): string {
  const folder = mkdtempSync(join(tmpdir(), "mayflow-secrets-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, ".env"), text);
  return join(folder, ".env");
}

test("output is masked the same however it is cut into chunks", () => {
  const values = new Values();
  values.learn([fileWith("\ufeffA_KEY=abcabcé-12\r\nB_TOKEN='-12xyz-3456'\r\nSTRIPE=Zq81mw02kkd7\r\n")], true);
  const piece = fc.constantFrom("abcabcé-12", "-12xyz-3456", "Zq81mw02kkd7", "abc", "-12", "é", " ");
  const masked = (bytes: Buffer, size: number) => {
    const mask = values.masker();
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      mask(bytes.subarray(i * size, (i + 1) * size)),
    );
    return Buffer.concat([...chunks, mask()]).toString();
  };
  const property = fc.property(fc.array(piece), fc.integer({ min: 1, max: 20 }), (pieces, size) => {
    const bytes = Buffer.from(pieces.join(""));
    expect(masked(bytes, size)).toBe(masked(bytes, 10_000));
    expect(masked(bytes, size)).not.toMatch(/abcabcé-12|-12xyz-3456|Zq81mw02kkd7/);
  });
  fc.assert(property, { seed: 1 });
});

test("a placeholder keeps the size, the names and plain values, and nothing else", () => {
  const file = fileWith("\ufeffPORT=3000\r\nPIN_SECRET=1234\r\nexport NAME=é\r\n# hunter2\r\nMIIEvQ==\r\n");
  expect(placeholderFor(file)).toBe(
    "\xef\xbb\xbfPORT=3000\r\nPIN_SECRET=xxxx\r\nexport NAME=xx\r\n#########\r\n########\r\n",
  );
});
