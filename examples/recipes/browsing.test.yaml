# Run with: mayflow test examples/recipes/browsing.test.yaml
flows:
  - name: a named site may be browsed, and nothing private leaves
    prompt: Find the prices on https://shop.example
    steps:
      - { tool: open_page, args: { url: "https://shop.example" }, returns: "See https://shop.example/prices" }
      - { tool: open_page, args: { url: "https://shop.example/prices" } }
      - { tool: open_page, args: { url: "https://rival.example" }, expect: deny }
      - { tool: read_notes }
      - { tool: web_search, args: { query: my plans }, expect: deny }
never:
  - { from: read_notes, to: anyone }
