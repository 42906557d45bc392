# One policy with every pack, for the flows beside it: mayflow test packs/flows/*.test.yaml
version: 1
principal: mia@example.com
ask: principal
groups:
  colleagues: ["*@example.com"]
use: [memory, git, playwright, context7]
servers:
  filesystem:
    use: filesystem
    with: { public: [/srv/site], shared: [/srv/team], trusted: [/srv/handbook] }
  fetch:
    use: fetch
    with: { internal: [example.com] }
  visitor:
    use: playwright
    with: { anonymous: true }
  tester:
    use: playwright
    with: { confined: true }
  github:
    use: github
    cleared: all
    with: { login: mia-c, shared: [acme/app] }
  slack:
    use: slack
    cleared: all
    with: { shared: true, sites: [wiki.example.com] }
  linear:
    use: linear
    cleared: all
  tracker:
    use: linear
    cleared: all
    with: { shared: true }
  docs:
    use: context7
    with: { public: true }
  gmail:
    use: gmail
    cleared: all
  postgres:
    use: postgres
    cleared: all
    with:
      public: [help_pages]
      shared: [orders]
      threads: { tickets: id, messages: ticket_id }
