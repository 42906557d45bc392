# The policy of `mayflow demo`: file an invoice, with the real filesystem server and a notes server.
version: 1
principal: mia@corp.example
groups:
  finance: [fran@corp.example]
  manager: [mia@corp.example]
tasks:
  file-invoice:
    tools: [read_text_file, append_internal_note]
    pin:
      append_internal_note: { destination: finance }
servers:
  files:
    cleared: all
    tools:
      read_text_file:
        returns:
          readers: manager
          trust: untrusted
          cases:
            - { if: args.path == "invoice.txt", readers: [finance, manager] }
            - { if: args.path == "budget.txt", trust: record }
      write_file:
        effect: irreversible
        recipients: principal
        payload: [content]
        returns: status
  notes:
    cleared: all
    tools:
      append_internal_note:
        recipients: group:${args.destination}
        not-recipients: []
        payload: [body]
        returns: status
