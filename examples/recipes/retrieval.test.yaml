# Run with: mayflow test examples/recipes/retrieval.test.yaml
flows:
  - name: each document goes only to those on its list
    steps:
      - { tool: search_documents, returns: [{ acl: [staff] }, { acl: [legal] }], withheld: 1 }
      - { tool: post_notice, args: { text: A summary. } }
      - { tool: search_documents, returns: [{ acl: [legal, mia@corp.example] }], withheld: 0 }
      - { tool: post_notice, args: { text: More. }, expect: deny }
