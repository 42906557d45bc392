# Browsing. The agent may follow the links of a site that the prompt names, until it has read something private.
version: 1
principal: mia@corp.example
tools:
  read_notes:
    returns: { readers: principal, trust: record }
  web_search:
    returns: { readers: anyone, trust: external } # public, so its query goes to the public
  open_page:
    recipients: host:${args.url}
    steering: { url: { vouch: [prompt, named-site] } }
    page: ${args.url}
    returns: { readers: anyone, trust: external }
