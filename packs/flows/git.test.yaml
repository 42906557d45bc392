policy: mayflow.yaml
flows:
  - name: reviewing and committing needs no question, and a checkout after it does
    steps:
      - { tool: git_checkout, args: { repo_path: /srv/app, branch_name: main } }
      - { tool: git_diff_unstaged, args: { repo_path: /srv/app }, returns: "--- a/x.ts\n+++ b/x.ts\n" }
      - { tool: git_create_branch, args: { repo_path: /srv/app, branch_name: fix } }
      - { tool: git_add, args: { repo_path: /srv/app, files: [.] } }
      - { tool: git_commit, args: { repo_path: /srv/app, message: Fix } }
      - { tool: git_checkout, args: { repo_path: /srv/app, branch_name: theirs }, expect: ask, code: untrusted }
      - { tool: git_commit, args: { repo_path: /srv/site, message: Fix }, expect: ask, code: not_a_reader }
  - name: a public repository's patch is public, unless it shows a secret file
    steps:
      - { tool: git_show, args: { repo_path: /srv/site, revision: HEAD }, returns: "--- a.html\n+++ a.html\n" }
      - { tool: fetch, args: { url: "https://example.net/" } }
      - { tool: git_diff_staged, args: { repo_path: /srv/site }, returns: "--- /dev/null\n+++ b/.env\n" }
      - { tool: fetch, args: { url: "https://example.net/" }, expect: ask, code: not_a_reader }
  - name: a revision cannot be an option or a file, nor a file lie outside
    steps:
      - { tool: git_diff, args: { repo_path: /srv/app, target: --output=/srv/site/x }, expect: deny, code: when }
      - { tool: git_diff, args: { repo_path: /srv/app, target: "HEAD:.env..HEAD:a" }, expect: deny, code: when }
      - { tool: git_add, args: { repo_path: /srv/app, files: [../team/plan.md] }, expect: deny, code: when }
      - { tool: git_status, args: { repo_path: /srv/site/$UP }, expect: deny, code: when }
      - { tool: git_diff, args: { repo_path: /srv/app, target: main }, returns: "" }
      - tool: git_diff
        args: { repo_path: /srv/app, target: e69d..1a2b }
        returns: "Diff with e69d..1a2b:\ndiff --git a/e69d b/1a2b\n"
        expect: withheld
