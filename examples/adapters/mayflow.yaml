version: 1
principal: mia@corp.example
ask: principal
groups:
  staff: ["*@corp.example"]
servers:
  office:
    cleared: all
    tools:
      read_prices:
        returns: { readers: staff, trust: record }
      read_page:
        effect: false
        recipients: anyone # whoever runs the site sees the address that is asked for
        returns: { readers: anyone, trust: external }
      send_email:
        recipients: ${args.to}
        not-recipients: []
        payload: [body]
        steering: { to: { vouch: [prompt] } }
        returns: status
