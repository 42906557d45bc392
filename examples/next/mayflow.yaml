version: 1
principal: mia@corp.example
tools:
  read_prices: { returns: { readers: principal, trust: record } }
  send_email: { recipients: "${args.to}", payload: [body], returns: status }
