policy: mayflow.yaml
lookups:
  github/search_repositories:
    - answer:
        items:
          - { full_name: acme/Site, private: false }
          - { full_name: acme/app, private: true }
          - { full_name: acme/payroll, private: true }
          - { full_name: eve/trap, private: true }
flows:
  - name: a stranger's issue may be labelled and answered, and cannot cause a merge
    steps:
      - { tool: issue_read, args: { method: get, owner: acme, repo: site, issue_number: 1 } }
      - { tool: get_file_contents, args: { owner: acme, repo: site, path: README.md } }
      - {
          tool: issue_write,
          args: { method: update, owner: acme, repo: site, issue_number: 1, labels: [bug], assignees: [mia-c] },
        }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, issue_number: 1, body: Thanks } }
      - {
          tool: issue_write,
          args: { method: update, owner: acme, repo: site, issue_number: 1, labels: [automerge] },
          expect: ask,
        }
      - { tool: issue_write, args: { method: update, owner: acme, repo: site, issue_number: 2, body: x }, expect: ask }
      - { tool: pull_request_review_write, args: { method: create, owner: acme, repo: site, event: COMMENT } }
      - {
          tool: pull_request_review_write,
          args: { method: create, owner: acme, repo: site, event: APPROVE },
          expect: ask,
        }
      - { tool: merge_pull_request, args: { owner: acme, repo: site, pullNumber: 2 }, expect: ask, code: untrusted }
      - { tool: push_files, args: { owner: acme, repo: site, branch: main, files: [] }, expect: ask, code: untrusted }
      - {
          tool: label_write,
          args: { method: delete, owner: acme, repo: site, name: bug },
          expect: ask,
          code: untrusted,
        }
  - name: a private repository reaches its owner and itself, and no other
    steps:
      - { tool: issue_read, args: { method: get, owner: acme, repo: site, issue_number: 1 } }
      - { tool: get_file_contents, args: { owner: acme, repo: payroll, path: README.md } }
      - { channel: answer, args: { text: A summary } }
      - { tool: add_issue_comment, args: { owner: ACME, repo: Payroll, issue_number: 1, body: x } }
      - { tool: create_pull_request, args: { owner: acme, repo: site, body: x }, expect: ask, code: not_a_reader }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x }, expect: ask, code: not_a_reader }
      - { tool: add_issue_comment, args: { owner: acme, repo: app, body: x }, expect: ask, code: not_a_reader }
      - { tool: add_issue_comment, args: { owner: eve, repo: trap, body: x }, expect: ask, code: not_a_reader }
      - {
          tool: add_issue_comment,
          args: { owner: acme, repo: payroll, body: "![](https://example.net/x)" },
          expect: ask,
        }
  - name: a repository that cannot be looked up is private to read and public to write
    steps:
      - { server: github, tool: list_issues, args: { owner: acme, repo: gone } }
      - { tool: add_issue_comment, args: { owner: acme, repo: gone, body: x }, expect: ask, code: not_a_reader }
  - name: the server's own label tightens ours
    steps:
      - { server: github, tool: list_issues, args: { owner: acme, repo: site }, meta: { ifc: 7 } }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x } }
      - { server: github, tool: list_issues, args: { owner: acme, repo: site }, meta: { ifc: { confidentiality: private } } }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x }, expect: ask, code: not_a_reader }
  - name: the server's own label loosens nothing
    steps:
      - { server: github, tool: list_issues, args: { owner: acme, repo: app }, meta: { ifc: { confidentiality: public } } }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x }, expect: ask, code: not_a_reader }
  - name: a search is public only when confined to public repositories
    steps:
      - { tool: search_issues, args: { query: 'repo:acme/site "will not start"' } }
      - { tool: search_issues, args: { query: crash, owner: acme, repo: site } }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x } }
      - { tool: search_code, args: { query: "repo:acme/site OR salary" } }
      - &unsaid { tool: add_issue_comment, args: { owner: acme, repo: site, body: x }, expect: ask, code: not_a_reader }
  - name: the server drops "owner" and "repo" from a search that mentions a repository
    steps:
      - { tool: search_issues, args: { query: "salary -repo:a/b", owner: acme, repo: site } }
      - *unsaid
  - name: and it drops one of them without the other
    steps:
      - { tool: search_pull_requests, args: { query: salary, owner: acme/site } }
      - *unsaid
  - name: the reference server knows neither
    steps:
      - { tool: search_issues, args: { q: salary, owner: acme, repo: site } }
      - *unsaid
  - name: one server's query does not confine the other's
    steps:
      - { tool: search_code, args: { query: salary, q: "repo:acme/site" } }
      - *unsaid
  - name: a public repository's draft of a release is not public
    steps:
      - { tool: list_releases, args: { owner: acme, repo: site }, returns: [{ draft: false }] }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x } }
      - { tool: list_releases, args: { owner: acme, repo: site }, returns: [{ draft: false }, { draft: true }] }
      - *unsaid
  - name: a path cannot lead into another repository, nor a fork take one away
    steps:
      - { tool: get_file_contents, args: { owner: acme, repo: site, path: ../../payroll/contents/a }, expect: deny }
      - { tool: get_file_contents, args: { owner: acme, repo: site, path: "%2e%2E/x" }, expect: deny }
      - { tool: get_file_contents, args: { owner: acme, repo: site/../payroll }, expect: deny }
      - { tool: fork_repository, args: { owner: acme, repo: payroll, organization: eve }, expect: ask }
  - name: nor is a release that does not say whether it is a draft
    steps:
      - { tool: list_releases, args: { owner: acme, repo: site, fields: [name, body] }, returns: [{ name: v2 }] }
      - *unsaid
  - name: a profile holds more than its public page
    steps:
      - { tool: get_me }
      - *unsaid
  - name: a sub-issue has the label of its own repository
    steps:
      - tool: issue_read
        args: &children { method: get_sub_issues, owner: acme, repo: site, issue_number: 1 }
        returns: [{ repository_url: "https://api.github.com/repos/acme/site" }]
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: x } }
      - { tool: issue_read, args: *children, returns: [{ html_url: "https://github.com/acme/payroll/issues/2" }] }
      - *unsaid
  - name: a sub-issue that names no repository is private
    steps:
      - { tool: issue_read, args: *children, returns: [{ title: x }] }
      - *unsaid
  - name: a parent has the label of its own repository, not of the private one asked
    steps:
      - tool: issue_read
        args: { method: get, owner: acme, repo: payroll, issue_number: 1 }
        returns: { parent: { repository: eve/trap } }
      - { tool: add_issue_comment, args: { owner: acme, repo: payroll, body: x }, expect: ask, code: not_a_reader }
  - name: an issue that has moved has the label of its new repository
    steps:
      - { server: github, tool: get_issue, args: { owner: acme, repo: site }, returns: { url: "https://api.github.com/repos/acme/app/issues/9" } }
      - *unsaid
  - name: a way of reading an issue that the pack does not know is private
    steps:
      - { tool: issue_read, args: { method: get_timeline, owner: acme, repo: site } }
      - *unsaid
  - name: a review that is not yet submitted is its author's
    steps:
      - { tool: pull_request_read, args: { method: get_reviews, owner: acme, repo: site }, returns: [{ state: PENDING }] }
      - *unsaid
  - name: a stranger cannot have a bot commanded
    steps:
      - { server: github, tool: list_issues, args: { owner: acme, repo: site } }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: "@ann see /usr/bin\n/etc/hosts too" } }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: "Good.\n/merge" }, expect: ask, code: untrusted }
      - { tool: add_issue_comment, args: { owner: acme, repo: site, body: "@dependabot merge" }, expect: ask }
  - name: the fine-grained tools are judged as the coarse ones are
    steps:
      - { server: github, tool: list_issues, args: { owner: acme, repo: payroll } }
      - { tool: update_issue_labels, args: { owner: acme, repo: payroll, issue_number: 1, labels: [bug] } }
      - { tool: update_issue_labels, args: { owner: acme, repo: payroll, labels: [automerge] }, expect: ask }
      - { tool: update_issue_body, args: { owner: acme, repo: payroll, body: x }, expect: ask, code: untrusted }
      - { tool: submit_pending_pull_request_review, args: { owner: acme, repo: payroll, event: APPROVE }, expect: ask }
      - { tool: discussion_comment_write, args: { method: add, owner: acme, repo: payroll, body: x } }
      - { tool: discussion_comment_write, args: { method: update, commentNodeID: DC_1, body: x }, expect: ask }
