version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example"]
owners:
  staff: mia@corp.example
tools:
  read_pricing:
    returns: { readers: staff, trust: record }
  send_email:
    recipients: "${args.to}"
    not-recipients: []
    payload: [body]
    returns: status
