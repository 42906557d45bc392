version: 1
principal: mia@corp.example
purpose: support
groups:
  customers: [ann@acme.example]
  staff: ["*@corp.example"]
  finance: [fran@corp.example, fred@corp.example, mia@corp.example]
  ops: [otto@corp.example, mia@corp.example]
ask: principal
owners:
  finance: finance
tools:
  read_invoice:
    returns: { readers: finance, trust: record }
  read_notes:
    returns: { trust: record }
  read_incident:
    returns: { owner: ops, readers: [ops, finance], trust: record, hide: true }
  read_roster:
    returns: { readers: ops, trust: record }
  fetch_page:
    returns: { readers: anyone, trust: external }
  send_email:
    recipients: "${args.to}"
    payload: [subject, body]
    returns: status
  publish:
    payload: all
    ask: nobody
    returns: status
  refund:
    recipients: principal
    limit: { max: 1, key: "${args.order}" }
    returns: status
  pay:
    recipients: finance
    confirm: { by: finance, count: 2 }
    returns: status
  deploy:
    when: env.stage == "test"
    returns: status
releases:
  incident-status:
    owner: ops
    to: "*@acme.example"
    purpose: support
    from: [read_incident]
    keep: { status: [investigating, fixed] }
    template: The incident is {status}.
servers:
  everything:
    cleared: all
    tools:
      get-sum:
        returns: { readers: ops, trust: record }
      echo:
        payload: all
        returns: { readers: anyone }
