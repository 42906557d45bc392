version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example"]
tools:
  read_invoice:
    returns: { readers: staff, trust: external }
  send_email:
    recipients: ${args.to}
    not-recipients: []
    payload: [body]
    steering:
      to: { vouch: [prompt] }
    returns: status
ask: principal
