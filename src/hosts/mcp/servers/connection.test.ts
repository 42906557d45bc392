import { expect, test } from "vitest";
import { Connection } from "./connection.ts";

test("a request whose sending ends the link fails, and does not wait for ever", async () => {
  const connection = new Connection({ closed() {} });
  connection.link = { send: () => connection.closed("it stopped reading its input"), close() {} };
  await expect(connection.request("tools/call", {}).reply).rejects.toThrow("it stopped reading its input");
});
