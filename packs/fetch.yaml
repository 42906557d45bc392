description: Web pages, through mcp-server-fetch.

# It runs on the person's own machine. What counts is the host that it is sent to.
cleared: all

with:
  # Your own domains, such as corp.example. Their pages are private, and only a trusted context may choose one.
  internal: []

resolvers:
  address: { builtin: web-address }

tools:
  fetch:
    lookup: { address: { address: { url: "${args.url}" } } }
    recipients: host:${args.url}
    not-recipients: [max_length, start_index, raw]
    <<: &fetch
      when: { test: lookup.address.web, says: the address is an http or https one }
      payload: all
      steering:
        internal host: { value: "${lookup.address.internal}" }
      returns:
        readers: anyone
        trust: external
        cases:
          - { if: "size(lookup.address.internal) > 0", readers: principal }

channels:
  # Its one prompt fetches a page too.
  prompts:
    lookup: { address: { address: { url: "${args.arguments.url}" } } }
    recipients: host:${args.arguments.url}
    <<: *fetch
