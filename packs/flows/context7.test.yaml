policy: mayflow.yaml
flows:
  - name: one answer may lead to the next question, and no private file may
    steps:
      - { server: context7, tool: resolve-library-id, args: { libraryName: zod, query: unions } }
      - { server: context7, tool: query-docs, args: { libraryId: /colinhacks/zod, query: unions } }
      - { tool: read_text_file, args: { path: /srv/team/plan.md } }
      - { server: context7, tool: query-docs, args: { libraryId: /a/b, query: x }, expect: ask, code: not_a_reader }
  - name: an answer may be of a private source, unless the policy says that there are none
    steps:
      - { server: docs, tool: query-docs, args: { libraryId: /colinhacks/zod, query: unions } }
      - { tool: fetch, args: { url: "https://example.net/" } }
      - { server: context7, tool: query-docs, args: { libraryId: /acme/payroll, query: rates } }
      - { tool: fetch, args: { url: "https://example.net/" }, expect: ask, code: not_a_reader }
