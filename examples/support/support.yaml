version: 1
purpose: support
groups:
  tenant:acme: ["*@acme.example"]
  tenant:globex: ["*@globex.example"]
channels:
  agent:
    steering: { to: { within: [billing] } }
tools:
  search_tickets:
    returns:
      each: { readers: "tenant:${item.tenant}", trust: external }
  send_email:
    recipients: ${args.to}
    not-recipients: []
    payload: [body]
    steering: { to: { vouch: [prompt] } }
    returns: status
  # Each of these only calls a channel, which does the checking and the labelling.
  remember, recall, ask_billing:
    returns: guarded
