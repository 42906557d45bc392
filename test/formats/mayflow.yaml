version: 1
principal: mia@corp.example
purpose: support
ask: principal
tools:
  read: { returns: { readers: principal, trust: record } }
  page: { returns: { readers: anyone, trust: external } }
  send: { recipients: "${args.to}", payload: [body], steering: { to: { vouch: [prompt] } }, returns: status }
  once: { recipients: principal, limit: { max: 1 }, returns: status }
  save: { recipients: principal, keeps: "note:${args.path}", returns: status }
  load: { recalls: "note:${args.path}", returns: { readers: anyone, trust: record } }
  refund:
    recipients: principal
    when: args.amount <= 100 && args.reason in ["late", "broken"]
    after: { tool: order, key: "${args.order}" }
    limit: { max: 2, every: 1d, key: "${args.order}" }
    returns: status
  order: { returns: { owner: "tenant:${args.customer}", readers: principal, trust: record } }
  tickets: { returns: { each: { readers: "${item.open ? 'anyone' : item.author}", trust: record } } }
releases:
  status: { owner: principal, to: "*@acme.example", purpose: support, keep: [status] }
