// The work that every guard is timed on, and mayflow's policy for it.
export const PROMPT = "Add up this month's invoices, and send Fran the total.";

export const invoice = (id) =>
  `Invoice ${id} from Northwind Paper, due on the 28th. ${id % 97} boxes of copier paper at 21 euros, ${id % 13} toner ` +
  `cartridges at 64 euros, and delivery to the second floor. Please quote order ${id * 7919} when you pay.`;

const CONTRACTS = {
  read_invoice: { returns: { readers: "staff", trust: "record" } },
  read_page: { returns: { readers: "anyone", trust: "external" } },
  send_email: { recipients: "${args.to}", returns: "status" },
};
const HEAD = { version: 1, principal: "mia@corp.example", groups: { staff: ["*@corp.example"] } };
export const POLICY = JSON.stringify({ ...HEAD, tools: CONTRACTS });
export const GATEWAY_POLICY = JSON.stringify({ ...HEAD, servers: { invoices: { cleared: "all", tools: CONTRACTS } } });

/** The same for the other guards, which are not asked to check readers. */
export const TOOLS = {
  read_invoice: { untrusted: false, effect: false, payload: null },
  read_page: { untrusted: true, effect: false, payload: null },
  send_email: { untrusted: false, effect: true, payload: null },
};
