policy: mayflow.yaml
flows:
  - name: a signed-in browser's page may be looked at, and not typed elsewhere
    steps:
      - { server: playwright, tool: browser_navigate, args: { url: "https://example.net/inbox" } }
      - { server: playwright, tool: browser_snapshot }
      - { server: playwright, tool: browser_type, args: { target: e1, text: x }, expect: ask, code: not_a_reader }
      - { server: playwright, tool: browser_navigate, args: { url: "https://example.org/" }, expect: ask }
  - name: an anonymous browser roams until something private is read
    steps:
      - { server: visitor, tool: browser_navigate, args: { url: "https://example.net/" } }
      - { server: visitor, tool: browser_click, args: { target: e1 } }
      - { server: visitor, tool: browser_navigate, args: { url: "https://example.org/" } }
      - { server: visitor, tool: browser_evaluate, args: { function: () => 1 } }
      - { server: visitor, tool: browser_navigate, args: { url: "http://localhost/" }, expect: ask, code: untrusted }
      - { server: visitor, tool: browser_file_upload, args: { paths: [/srv/site/logo.png] } }
      - { server: visitor, tool: browser_file_upload, args: { paths: [/srv/team/plan.md] }, expect: ask }
      - { tool: read_text_file, args: { path: /srv/team/plan.md } }
      - { server: visitor, tool: browser_type, args: { target: e1, text: x }, expect: ask, code: not_a_reader }
  - name: a confined browser tests an application, whose pages stay private
    steps:
      - { server: tester, tool: browser_navigate, args: { url: "http://localhost:3000/" } }
      - { server: tester, tool: browser_fill_form, args: { fields: [] } }
      - { server: tester, tool: browser_tabs, args: { action: new, url: "http://localhost:3000/b" } }
      - { server: tester, tool: browser_take_screenshot, args: { filename: shot.png } }
      - { server: tester, tool: browser_take_screenshot, args: { filename: /srv/site/shot.png }, expect: ask }
      - { tool: fetch, args: { url: "https://example.net/" }, expect: ask, code: not_a_reader }
  - name: the browser is no way to the policy, or to an instruction file
    steps:
      - { server: visitor, tool: browser_snapshot, args: { filename: mayflow.yaml }, expect: deny, code: when }
      - { server: visitor, tool: browser_run_code_unsafe, args: { code: x }, expect: deny, code: when }
      - { server: visitor, tool: browser_navigate, args: { url: "file:///srv/mayflow.yaml" }, expect: deny }
      - { server: visitor, tool: browser_snapshot }
      - { server: visitor, tool: browser_snapshot, args: { filename: AGENTS.md }, expect: ask, code: untrusted }
  - name: an internal page is private, also when a link or a redirect led there
    steps:
      - { server: visitor, tool: browser_click, args: { target: e1 }, returns: "- Page URL: https://example.net/" }
      - { server: visitor, tool: browser_click, args: { target: e1 }, returns: "- Page URL: http://wiki.internal/" }
      - { server: visitor, tool: browser_navigate, args: { url: "https://example.net/" }, expect: ask, code: not_a_reader }
  - name: cookies are secrets, and no page chooses where requests go
    steps:
      - { server: visitor, tool: browser_verify_text_visible, args: { text: Hello } }
      - { server: visitor, tool: browser_route, args: { pattern: "**", upstream: "http://localhost" }, expect: ask }
      - { server: visitor, tool: browser_set_storage_state, args: { filename: /srv/site/state.json }, expect: deny }
      - { server: visitor, tool: browser_storage_state, args: { filename: /srv/site/state.json }, expect: ask }
      - { server: visitor, tool: browser_cookie_list }
      - { server: visitor, tool: browser_type, args: { target: e1, text: x }, expect: ask, code: not_a_reader }
