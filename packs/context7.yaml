description: Libraries' documentation, through @upstash/context7-mcp or mcp.context7.com.

with:
  # It has no key, or your team has added no private sources. Otherwise what it returns may be one of those.
  public: false

tools:
  # Context7 receives each question, so it gets only public data and its own. Anybody can add a library there.
  resolve-library-id, query-docs, get-library-docs, get-upgrade-guide, query-code:
    recipients: nobody
    returns:
      readers: principal
      trust: external
      cases:
        - { if: config.public, readers: anyone }

  submit-docs-feedback:
    recipients: anyone
    payload: all
    returns: status
