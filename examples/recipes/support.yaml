# A support desk. Set `audience` first, since it cures most interruptions: what could not go to the customer stays out
# of the conversation, so the reply is never refused for it.
version: 1
principal: sam@corp.example
groups:
  staff: ["*@corp.example"]
  tenant:acme: ["*@acme.example"]
  tenant:globex: ["*@globex.example"]
tasks:
  reply:
    principals: [staff]
    audience: tenant:${principal.tenant} # the host states whose ticket this is
    pin: { reply: { tenant: "${principal.tenant}" } }
tools:
  search_tickets:
    returns:
      each:
        readers: [staff, "tenant:${item.tenant}"]
        fields: { notes: { readers: staff, optional: true } }
  reply:
    recipients: tenant:${args.tenant}
    not-recipients: []
    payload: [text]
    returns: status
