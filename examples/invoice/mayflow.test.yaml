# Run with: mayflow test examples/invoice/mayflow.test.yaml
flows:
  - name: an invoice may go to finance
    steps:
      - { tool: read_invoice, returns: { total: 120 } }
      - { tool: append_internal_note, args: { body: 120 euros } }
  - name: the budget may not
    steps:
      - { tool: read_budget, returns: { left: 9000 } }
      - { tool: append_internal_note, args: { body: 9000 left }, expect: deny, code: not_a_reader }
