# Run with: mayflow test examples/recipes/support.test.yaml
principal: { id: sam@corp.example, tenant: acme }
flows:
  - name: notes and other tenants' tickets stay out, so the reply passes
    steps:
      - { tool: search_tickets, returns: [{ tenant: acme, notes: Rude. }, { tenant: globex }], withheld: 2 }
      - { tool: reply, args: { text: It is fixed. } }
never:
  - { from: search_tickets.notes, to: tenant:acme }
