// A route of a Next.js app. The policy is imported, so it is part of the build.
import { open } from "mayflow";
import yaml from "../../../mayflow.yaml" with { type: "text" };

export async function GET() {
  const flow = await open({ yaml });
  const task = await flow.task({ conversation: crypto.randomUUID() });
  const tools = task.guard({ read_prices: () => "Widget: 12", send_email: () => "sent" });
  const prices = await tools.read_prices({});
  const sent = await tools.send_email({ to: "eve@example.net", body: prices.value });
  await flow.close();
  return Response.json({ verdict: sent.ok ? "allow" : sent.refusal.verdict });
}
