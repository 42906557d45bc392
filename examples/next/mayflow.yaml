version: 1
principal: mia@corp.example
tools:
  read_prices: { returns: { readers: principal, trust: record } }
  send_email: { recipients: "${args.to}", not-recipients: [], payload: [body], returns: status }
