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
releases:
  status: { owner: principal, to: "*@acme.example", purpose: support, keep: [status] }
