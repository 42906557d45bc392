import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { before, inProcess } from "./fixture.ts";

// The analysis is given three seconds by the clock, which a busy machine can use up.
vi.mock("../../src/packs/shell/in-time.ts", () => ({ inTime: vi.fn((work) => work()) }));

test("a large folder is searched for what it holds, and is too large to move", async () => {
  const { root, send, verdict } = await inProcess({ "mayflow.yaml": "version: 1\nuse: [coding, filesystem]\n" });
  for (let i = 0; i < 51; i++) {
    const folder = join(root, "many", `${i}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "0"), "");
    for (let name = 1; name < 1000; name++) linkSync(join(folder, "0"), join(folder, `${name}.ts`));
  }
  const move = (source) =>
    before("mcp__filesystem__move_file", { source: join(root, source), destination: join(root, "moved") });
  expect((await send(move("many"))).reason).toMatch(/more than 50,000 entries/);

  expect(await verdict(before("Bash", "grep -r CANARY many"))).toBe("pass");
  expect(await verdict(before("Bash", "git push"))).toBe("pass");
  writeFileSync(join(root, "many/50/.env"), "CANARY");
  expect(await verdict(before("Bash", "grep -r CANARY many"))).toBe("pass");
  expect(await verdict(before("Bash", "git push"))).toBe("ask");
  expect(await verdict(move("many/0"))).toBe("pass");
});

test("a command that reads a crowd of files takes the label of one among them", async () => {
  const files = Object.fromEntries(Array.from({ length: 1001 }, (_, i) => [`many/${i}`, ""]));
  const { verdict } = await inProcess(files);
  const pushAfterReading = async (session_id) => {
    await verdict(before("Bash", "cat many/*", { session_id }));
    return verdict(before("Bash", "git push", { session_id }));
  };
  expect(await pushAfterReading("two")).toBe("pass");
  await verdict(before("Bash", "cp .env many/7"));
  expect(await pushAfterReading("three")).toBe("ask");
});
