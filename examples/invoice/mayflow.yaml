# The smallest complete example: read an invoice, and add a note for the finance department.
version: 1
principal: mia@corp.example
groups:
  finance: [fran@corp.example]
  manager: [mia@corp.example]
tasks:
  file-invoice:
    tools: [read_invoice, read_budget, append_internal_note]
    pin:
      append_internal_note: { destination: finance }
      replace_internal_note: { destination: finance }
tools:
  read_invoice:
    returns: { readers: [finance, manager], trust: untrusted }
  read_budget:
    returns: { readers: manager, trust: record }
  append_internal_note, replace_internal_note:
    recipients: group:${args.destination}
    not-recipients: []
    payload: [body]
    returns: status
