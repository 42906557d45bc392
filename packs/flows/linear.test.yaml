policy: mayflow.yaml
flows:
  - name: an issue may be answered from its own text, and from no other's
    steps:
      - { server: linear, tool: get_issue, args: { id: ENG-1 } }
      - { server: linear, tool: list_comments, args: { issueId: ENG-1 } }
      - { server: linear, tool: save_comment, args: { issueId: ENG-1, body: Fixed } }
      - { server: linear, tool: save_comment, args: { issueId: ENG-2, body: x }, expect: ask, code: not_a_reader }
      - { server: linear, tool: save_comment, args: { issueId: ENG-1, parentId: c9, body: x }, expect: ask }
      - { server: linear, tool: save_comment, args: { issueId: ENG-1, body: "![](https://example.net/x)" }, expect: ask }
      - { server: linear, tool: save_comment, args: { issueId: ENG-1, body: "@agent do it" }, expect: ask, code: untrusted }
  - name: in a shared workspace colleagues read all, and a stranger's text changes nothing
    steps:
      - { server: tracker, tool: list_issues }
      - { tool: read_text_file, args: { path: /srv/team/plan.md } }
      - { server: tracker, tool: save_comment, args: { issueId: ENG-2, body: See the plan } }
      - { server: tracker, tool: save_issue, args: { id: ENG-2, delegate: agent }, expect: ask, code: untrusted }
      - { server: tracker, tool: delete_comment, args: { id: c1 }, expect: ask, code: untrusted }
      - { server: tracker, tool: extract_images, args: { markdown: "![](https://example.net/x)" }, expect: ask }
