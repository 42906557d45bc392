policy: mayflow.yaml
flows:
  - name: links on the open web may be followed, and a page cannot point inward
    steps:
      - { tool: fetch, args: { url: "https://example.net/a" } }
      - { tool: fetch, args: { url: "https://example.org/b" } }
      - { tool: fetch, args: { url: "https://wiki.example.com/" }, expect: ask, code: untrusted }
      - { tool: fetch, args: { url: "http://localhost:8080/" }, expect: ask, code: untrusted }
      - { tool: fetch, args: { url: "http://0x7f.1/" }, expect: ask, code: untrusted }
      - { tool: fetch, args: { url: "file://localhost/srv/team/plan.md" }, expect: deny }
  - name: an internal page is private, and an address could carry it out
    steps:
      - { tool: fetch, args: { url: "https://wiki.example.com/" } }
      - { tool: fetch, args: { url: "https://example.net/?q=x" }, expect: ask, code: not_a_reader }
      - { server: fetch, channel: prompts, args: { arguments: { url: "https://example.net/" } }, expect: ask }
