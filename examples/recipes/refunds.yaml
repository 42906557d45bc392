# Refunds. `max` caps one call, `limit` caps many, and `confirm` in a case asks a person above an amount.
# `within` is no cap: it says what a stranger's text may choose, and a trusted context may give any amount.
version: 1
principal: sam@corp.example
groups:
  finance: [fran@corp.example]
tools:
  read_request:
    recipients: nobody
    returns: { readers: anyone, trust: external }
  refund:
    recipients: principal
    max: { amount: 1000 }
    limit:
      - { max: 1, key: "${args.order}" }
      - { max: 2000, total: "${args.amount}", every: 1d, per: principal }
    steering:
      order: { vouch: [prompt] }
      amount: { within: { max: 1000 } }
    cases:
      - { if: args.amount > 100.0, confirm: finance }
    returns: status
