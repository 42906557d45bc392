policy: mayflow.yaml
flows:
  - name: a note saved here is recalled without restriction
    lookups:
      memory/open_nodes: [{ answer: { entities: [], relations: [] } }]
      memory/read_graph: [{ answer: { entities: &units [{ name: Mia, entityType: person, observations: [metric] }] } }]
    steps:
      - { tool: create_entities, args: { entities: *units } }
      - { tool: read_graph }
      - { tool: send_email, args: { to: [eve@example.net], subject: s, body: b } }
  - name: a note from before mayflow is private
    lookups:
      memory/read_graph: [{ answer: { entities: *units } }]
    steps:
      - { tool: search_nodes, args: { query: Mia } }
      - { tool: send_email, args: { to: [eve@example.net], subject: s, body: b }, expect: ask, code: not_a_reader }
  - name: a web page cannot have notes deleted
    lookups:
      memory/open_nodes: [{ answer: { entities: [], relations: [] } }]
    steps:
      - { tool: delete_entities, args: { entityNames: [Old] } }
      - { tool: fetch, args: { url: "https://example.net/" } }
      - { tool: delete_entities, args: { entityNames: [Mia] }, expect: ask, code: untrusted }
