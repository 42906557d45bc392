# Browsing. The agent may follow the links of a site that the prompt names, until it has read something private.
version: 1
principal: mia@corp.example
tools:
  read_notes:
    returns: { readers: principal, trust: record }
  web_search:
    effect: false
    recipients: anyone # the search engine sees the query
    returns: { readers: anyone, trust: external }
  open_page:
    recipients: host:${args.url}
    not-recipients: []
    steering: { url: { vouch: [prompt, named-site] } }
    page: ${args.url}
    returns: { readers: anyone, trust: external }
