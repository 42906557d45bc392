# Mail. A message may go back to its sender and addressees. Once one has been read, the agent may write only to staff
# and to addresses in the prompt, and anything else waits for Mia.
version: 1
principal: mia@corp.example
ask: principal
groups:
  staff: ["*@corp.example"]
tools:
  read_inbox:
    returns:
      each: { readers: [principal, "${item.from}", "${item.to}"], trust: external }
  read_prices:
    returns: { readers: staff, trust: record }
  send_email:
    recipients: ["${args.to}", "${args.cc}", "${args.bcc}"]
    payload: [subject, body]
    not-recipients: [priority]
    steering:
      to, cc, bcc: { vouch: [prompt], within: { members: staff } }
    returns: status
