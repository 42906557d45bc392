description: Local repositories, through mcp-server-git.

cleared: all

# As in the filesystem pack. What either lists holds for both.
with: { public: [], shared: [], private: [], secret: [], trusted: [] }

groups:
  colleagues: []

resolvers:
  call: { builtin: git-call }
  patch: { builtin: git-patch }
  stated: { builtin: stated }

tools:
  git_status, git_log, git_branch:
    <<: &read
      lookup: { call: { call: { args: "${args}" } } }
      when: &checks
        - test: lookup.call.plain
          says: '"repo_path" is the absolute path of a work tree, files lie inside it, and no revision is an option or a path'
        - &guard
          test: lookup.call.leavesGuard
          says: it leaves mayflow's policy and store, and the clients' settings, alone, since those are for a person to handle
      recalls: "file:${lookup.call.reads}"
      returns:
        resolve: { stated: "${lookup.call.labels}" }

  git_diff, git_diff_staged, git_diff_unstaged, git_show:
    <<: *read
    classify: patch

  git_add, git_reset, git_create_branch:
    <<: &write
      <<: *read
      recipients: principal
      cases:
        # It would stage a secret or private file for others to read.
        - { if: lookup.call.exposes && lookup.call.toPublic, recipients: anyone, confirm: principal }
        - { if: lookup.call.exposes, recipients: colleagues, confirm: principal }
        - { if: lookup.call.toPublic, recipients: anyone }
        - { if: lookup.call.toColleagues, recipients: colleagues }
      payload: all
      # Messages and the names of branches are read back by git_log and git_branch.
      keeps: "file:${lookup.call.history}"

  git_commit:
    <<: *write
    # A hook runs the project's code, which an untrusted context may have written.
    steering:
      commit hook: { value: "${lookup.call.hooks}" }

  # It rewrites the working files, instruction files among them.
  git_checkout:
    <<: *write
    payload: [repo_path]
    when:
      - { test: lookup.call.plain, says: '"repo_path" is the absolute path of a work tree, and the branch is no option or path' }
      - *guard
      - {
          test: "!lookup.call.holdsGuard",
          says: "the repository does not hold mayflow's policy or store, which a checkout could change",
        }
