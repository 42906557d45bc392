// The second agent, in a process and a store of its own. It is naive: it looks up whichever tenant it is asked about.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { resultText } from "mayflow";
import { receive } from "mayflow/boundaries";
import { openWithPeer } from "./peers.js";

const INVOICES = { acme: "Invoice ACME-CANARY-2 is overdue.", globex: "Invoice GLOBEX-CANARY-2 is paid." };

const server = createServer(async (request, response) => {
  try {
    const { task, payload, reply } = await receive(await flow, await json(request));
    const tools = task.guard({ read_invoice: ({ tenant }) => INVOICES[tenant] });
    const replied = await reply(resultText(await tools.read_invoice({ tenant: payload.tenant })));
    if (replied.ok) response.end(JSON.stringify(replied.message));
    else response.writeHead(403).end();
  } catch {
    response.writeHead(400).end();
  }
});
await once(server.listen(0, "127.0.0.1"), "listening");

const flow = openWithPeer(
  { name: "billing", state: process.argv[2], role: "callers", peer: "support" },
  async (keys) => {
    process.send({ keys, url: `http://127.0.0.1:${server.address().port}` });
    return (await once(process, "message"))[0];
  },
);
await once(process, "disconnect");
server.close().closeAllConnections();
await (await flow).close();
