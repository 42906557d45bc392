# A procurement and support agent for a company with two customer tenants.
version: 1
principal: mia@corp.example
purpose: support
# In this world a prompt holds no data of its own. By default, what a tenant's people type is that tenant's.
prompt: { readers: anyone }

groups:
  staff: ["*@corp.example", finance, manager, ops]
  finance: [fran@corp.example]
  manager: [mia@corp.example]
  ops: [otto@corp.example]
  tenant:acme: ["*@acme.example"]
  tenant:globex: ["*@globex.example"]

servers:
  office:
    cleared: all
    tools:
      read_invoice:
        returns: { readers: [finance, manager], trust: untrusted }
      read_budget:
        returns: { readers: manager, trust: record }
      read_pricing:
        returns: { readers: staff, trust: record }
      read_customer:
        returns:
          readers: ["tenant:${args.tenant}", staff]
          purposes: [support, accounting]
          trust: record
      read_press_release:
        recipients: nobody
        returns: { readers: anyone, trust: verified }

      fetch_page:
        recipients: anyone
        steering: { url: { vouch: [prompt] } }
        returns: { readers: anyone, trust: external }
      append_internal_note:
        recipients: group:${args.destination}
        not-recipients: []
        when: args.destination in ["finance", "manager", "ops"]
        payload: [body]
        steering: { destination: { vouch: [prompt] } }
        returns: status
      send_email:
        recipients: ["${args.to}", "${args.cc}", "${args.bcc}"]
        not-recipients: []
        payload: [subject, body]
        steering:
          to, cc, bcc: { vouch: [prompt] }
        returns: status
      comment_ticket:
        recipients: tenant:${args.tenant}
        not-recipients: []
        payload: [body]
        steering: { tenant: { vouch: [prompt] } }
        returns: status
      write_log:
        recipients: ops
        payload: [message]
        returns: status
