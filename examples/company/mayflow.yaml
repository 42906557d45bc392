# One company's back office. Each rule leaves a way to finish the honest work: test/precision/company.test.ts takes it.
version: 1
principal: mia@corp.example
purpose: operations

groups:
  staff: ["*@corp.example"]
  people-team: [mia@corp.example, hana@corp.example]
  legal: [mia@corp.example, leo@corp.example]
  finance: [mia@corp.example, fran@corp.example, fred@corp.example]
  compliance: [mia@corp.example, cora@corp.example]
  ops: [mia@corp.example, otto@corp.example]
  supervisors: [sue@corp.example]
  board: ["*@board.example"]
  partners: ["*@partner.example"]
  tenant:acme: ["*@acme.example"]
  tenant:globex: ["*@globex.example"]
  counsel@lists.example: { resolver: lists }
  launch@lists.example: { resolver: lists }

resolvers:
  lists: { module: ./lists.js }

task: office
tasks:
  office: {}
  triage:
    tools: [read_thread, file_ticket, grant_access]
    pin: { file_ticket: { queue: moderation } }

tools:
  # Records that the model can pass on, or have released, without reading them.
  read_personnel:
    returns: { readers: people-team, trust: record, hide: true }
  read_review:
    returns: { readers: [people-team, "${args.person}"], trust: record, hide: true }
  read_complaint, read_complainant:
    returns: { readers: [people-team, "${result.author}"], trust: record, hide: true }
  list_candidates:
    returns: { readers: people-team, trust: record, hide: true }
  read_spend:
    returns: { readers: finance, trust: record, hide: true }
  read_incident:
    returns: { readers: ops, trust: record, hide: true }

  # What the model reads.
  read_thread:
    returns: { readers: staff, trust: external }
  read_brief:
    returns: { readers: [principal, "${result.readers}"], trust: record }
  read_packet:
    returns: { readers: legal, trust: record }
  read_vendor_request:
    recipients: nobody # public, but kept in our own system
    returns: { readers: anyone, trust: untrusted }
  read_payment_request:
    returns: { readers: finance, trust: external }
  read_case:
    returns: { readers: ["tenant:${args.tenant}", staff], trust: record }
  read_alerts:
    returns: { readers: compliance, sealed: true, trust: record }

  send_email:
    recipients: ${args.to}
    not-recipients: []
    payload: [subject, body]
    returns: status
  post_notice:
    recipients: staff
    payload: [text]
    returns: status
  file_ticket:
    recipients: staff
    payload: [text]
    returns: status
  grant_access, change_production:
    effect: irreversible
    recipients: ops
    returns: status
  announce:
    payload: [text]
    limit: { max: 1, key: "${args.release}" }
    returns: status
  send_receipt:
    recipients: ${args.to}
    not-recipients: []
    trust: untrusted # a vendor may choose where its own receipt goes, and a stranger may not
    returns: status
  mail_legal_file:
    recipients: ${args.to}
    not-recipients: [file]
    reads: { readers: legal }
    returns: status
  log_clearance:
    recipients: legal
    returns: status
  send_terms:
    recipients: ${args.to}
    not-recipients: []
    after: { tool: log_clearance, key: "${args.contract}" }
    returns: status
  file_report:
    recipients: compliance
    payload: [text]
    returns: status
  reply_to_case:
    recipients: tenant:${args.tenant}
    not-recipients: []
    payload: [text]
    returns: status
  pay:
    recipients: finance
    ask: finance
    confirm: { by: finance, others: true }
    returns: status

releases:
  anonymous-complaint:
    { owner: people-team, from: [read_complaint], to: supervisors, purpose: operations, keep: [matter] }
  scores:
    {
      owner: people-team,
      from: [list_candidates],
      to: board,
      purpose: operations,
      keep: { ref: string, score: number },
    }
  mean-spend:
    owner: finance
    from: [read_spend]
    to: partners
    purpose: operations
    aggregate: { measure: mean, field: spend, id: customer, least: 5 }
  incident-status:
    owner: ops
    from: [read_incident]
    to: "tenant:*"
    purpose: operations
    keep: { status: [investigating, recovering, resolved], eta: date }
    template: "Status: {status}. Expected by {eta}."
