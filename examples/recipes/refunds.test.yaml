# Run with: mayflow test examples/recipes/refunds.test.yaml
flows:
  - name: small refunds pass once, and larger ones wait
    prompt: Settle the orders A-1 and A-2.
    steps:
      - { tool: read_request, returns: Refund me. }
      - { tool: refund, args: { order: A-1, amount: 60 } }
      - { tool: refund, args: { order: A-1, amount: 60 }, expect: deny, code: limit }
      - { tool: refund, args: { order: A-2, amount: 500 }, expect: ask }
never:
  - { tool: refund, above: { amount: 1000 } }
