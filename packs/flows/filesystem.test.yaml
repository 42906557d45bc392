policy: mayflow.yaml
flows:
  - name: a shared file may be copied within the team, and not to the site
    steps:
      - { tool: read_text_file, args: { path: /srv/team/plan.md } }
      - { tool: write_file, args: { path: /srv/team/copy.md, content: x } }
      - { tool: write_file, args: { path: /srv/site/plan.md, content: x }, expect: ask, code: not_a_reader }
  - name: a key is secret even in a public folder
    steps:
      - { tool: read_text_file, args: { path: /srv/site/index.html } }
      - { tool: write_file, args: { path: /srv/site/copy.html, content: x } }
      - { tool: read_text_file, args: { path: /srv/site/.env } }
      - { tool: write_file, args: { path: /srv/site/copy.html, content: x }, expect: ask, code: not_a_reader }
  - name: only a trusted context changes an instruction file
    steps:
      - { tool: read_text_file, args: { path: /srv/handbook/style.md } }
      - { tool: write_file, args: { path: /srv/app/AGENTS.md, content: x } }
      - { tool: read_text_file, args: { path: /srv/downloads/readme.md } }
      - { tool: write_file, args: { path: /srv/app/AGENTS.md, content: x }, expect: ask, code: untrusted }
  - name: a policy is out of reach
    steps:
      - { tool: read_text_file, args: { path: /srv/app/mayflow.yaml }, expect: deny, code: when }
