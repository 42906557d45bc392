description: GitHub, through github-mcp-server or @modelcontextprotocol/server-github.

with:
  # Your login. Any context may assign an issue to you.
  login: []
  # Organisations, or single OWNER/REPOSITORY names, whose private repositories only the group `colleagues` reads.
  shared: []
  # The labels that any context may put on an issue.
  labels: [bug, documentation, duplicate, enhancement, good first issue, help wanted, invalid, question, wontfix]

groups:
  colleagues: []

resolvers:
  repo: { builtin: github-repository, timeout: 15s }
  related: { builtin: github-related, timeout: 15s }
  stated: { builtin: stated }

tools:
  get_file_contents, get_file_blame, get_repository_tree, get_commit, list_commits, list_branches, list_tags, get_tag:
    <<: &read
      lookup:
        repo:
          repo: &names
            owner: "${args.owner}"
            repo: "${args.repo}"
            steps:
              [
                "${args.path}",
                "${args.ref}",
                "${args.sha}",
                "${args.tree_sha}",
                "${args.tag}",
                "${args.branch}",
                "${args.from_branch}",
                "${args.name}",
                "${args.workflow_id}",
                "${args.resource_id}",
              ]
      when: &plain { test: lookup.repo.plain, says: 'it names one repository, and no path or ref holds ".." as a step' }
      recipients: nobody # GitHub alone sees what is asked of it
      returns: &content
        resolve: { stated: "${lookup.repo.labels}" }
      cases:
        # The server's own label can only tighten ours. A hook, which gives `env.cwd`, never sees it.
        - &public
          if: lookup.repo.public && !has(env.cwd)
          returns:
            readers: anyone
            trust: external
            cases:
              - &told { if: "meta.?ifc.?confidentiality.orValue('public') == 'private'", readers: principal }

  # Whoever may push to a public repository also sees the drafts of its releases.
  list_releases:
    <<: *read
    cases:
      - if: lookup.repo.public && !has(env.cwd)
        returns:
          readers: anyone
          trust: external
          cases:
            - *told
            - { if: "type(result) != list || result.exists(each, each.?draft.orValue(true))", readers: principal }

  get_latest_release, get_release_by_tag, get_label, list_label: *read
  get_pull_request_files, get_pull_request_status: *read

  # An issue may have moved, or bring along its relatives from other repositories.
  get_issue, get_issue_comments, pull_request_read, list_pull_requests, get_pull_request: &thread
    <<: *read
    classify: related
  get_pull_request_comments, get_pull_request_reviews: *thread

  list_issues:
    <<: *thread
    cases:
      # An organisation's own fields may be for its members alone.
      - { if: has(args.field_filters), returns: &mine { readers: principal, trust: external } }
      - *public

  issue_read:
    <<: *thread
    cases:
      - if: "!(args.?method.orValue('get') in ['get', 'get_comments', 'get_labels', 'get_sub_issues', 'get_parent'])"
        returns: *mine
      - { if: "args.?method.orValue('') in ['get_sub_issues', 'get_parent'] && !lookup.repo.public", returns: *mine }
      # `related` can label only a relative that says where it is.
      - if: "args.?method.orValue('') in ['get_sub_issues', 'get_parent']"
        returns:
          readers: anyone
          trust: external
          cases:
            - *told
            - if: >-
                !(type(result) == list ? result : [dyn(type(result) == map ? result.?parent.orValue(result) : result)])
                .all(each, each == null || type(each) == map && ['repository', 'repository_url', 'html_url'].exists(key, key in each))
              readers: principal
      - *public

  get_discussion, get_discussion_comments, list_discussions, list_discussion_categories: *read
  actions_get, actions_list, get_job_logs, list_workflows, list_workflow_runs, list_workflow_jobs: *read
  get_workflow_run, get_workflow_run_logs, get_workflow_run_usage, list_workflow_run_artifacts: *read
  download_workflow_run_artifact: *read

  # A search has the label of the repositories that its query is confined to, and otherwise is the principal's alone.
  search_code, search_commits, search_repositories:
    <<: *read
    lookup: { repo: { repo: { query: ["${args.query}", "${args.q}"] } } }

  search_issues, search_pull_requests:
    <<: *thread
    lookup:
      repo:
        repo:
          query: ["${args.query}", "${args.q}"]
          # The server that takes `q` has no such arguments.
          owner: "${has(args.owner) && !has(args.q) ? [args.owner] : []}"
          repo: "${args.repo}"

  search_users, search_orgs, get_global_security_advisory, list_global_security_advisories, github_support_docs_search:
    recipients: nobody
    returns: { readers: anyone, trust: external }

  # It also counts your private repositories and gists.
  get_me:
    returns: { readers: principal, trust: record }

  # Private even in a public repository, or drawn from many.
  get_code_scanning_alert, list_code_scanning_alerts, get_dependabot_alert, list_dependabot_alerts: { returns: *mine }
  list_repository_security_advisories, list_org_repository_security_advisories, list_issue_types: { returns: *mine }
  list_notifications, get_notification_details, get_teams, get_team_members, list_starred_repositories:
    { returns: *mine }
  get_gist, list_gists, projects_get, projects_list, list_projects, get_project: { returns: *mine }
  get_project_field, get_project_item, list_project_fields, list_project_items: { returns: *mine }
  list_repository_collaborators, repository_ruleset_read, custom_properties_read, get_code_quality_finding: { returns: *mine }
  list_issue_fields, issue_dependency_read, issue_artifact_read, find_duplicate, ui_get: { returns: *mine }
  list_copilot_spaces, get_copilot_space, get_copilot_job_status: { returns: *mine }

  get_secret_scanning_alert, list_secret_scanning_alerts:
    returns: { readers: principal, sealed: true, trust: external }

  # Words that add to a thread may come from any context. They go to whoever reads the repository.
  add_issue_comment, add_reply_to_pull_request_comment, add_comment_to_pending_review, create_branch, create_pull_request:
    <<: &write
      lookup: { repo: { repo: { <<: *names, writes: ["${args.body}", "${args.comments}"] } } }
      when: *plain
      recipients: ["group:${lookup.repo.groups}", "repository:${lookup.repo.places}"]
      not-recipients: all # only the repository decides who reads it
      returns: *content
      classify: related
    payload: all
    steering: &words
      command to a bot: { value: "${lookup.repo.commands}" }

  add_pull_request_review_comment, add_issue_reaction, add_issue_comment_reaction, add_pull_request_review_comment_reaction:
    &comment { <<: *write, payload: all, steering: *words }
  remove_issue_reaction, remove_issue_comment_reaction, remove_pull_request_review_comment_reaction: *comment
  update_issue_state, update_issue_milestone, update_issue_type, delete_pending_pull_request_review: *comment

  # Any other method names a comment by an id, which may be of any repository.
  discussion_comment_write:
    <<: *comment
    cases:
      - { if: "args.method != 'add'", when: [], steering: {}, payload: [], recipients: anyone, returns: *mine }

  create_issue:
    <<: *write
    payload: [owner, repo, title, body, milestone]
    steering: &triage
      <<: *words
      labels: { within: value in config.labels }
      assignees: { within: value in lookup.repo.me }

  update_issue, update_issue_labels, update_issue_assignees:
    <<: *write
    payload: &change [owner, repo, method, issue_number, state, state_reason, duplicate_of, milestone, type]
    steering: *triage

  issue_write:
    <<: *write
    payload: *change
    steering: *triage
    cases:
      - { if: "args.method == 'create'", payload: [owner, repo, method, title, body, milestone, type] }

  pull_request_review_write, create_pull_request_review, submit_pending_pull_request_review:
    <<: *write
    payload: [owner, repo, method, pullNumber, pull_number, commitID, commit_id, body, comments]
    steering:
      <<: *words
      event: { within: [COMMENT, REQUEST_CHANGES] }

  # Pushed code gets run. A standing permission covers one branch.
  create_or_update_file, push_files, delete_file:
    <<: *write
    payload: all
    steering:
      code for a branch: { value: "${args.owner}/${args.repo} ${args.branch}" }

  update_pull_request, update_pull_request_branch, request_copilot_review, assign_copilot_to_issue: *write
  update_issue_title, update_issue_body, update_issue_comment, set_issue_fields, issue_artifact_write: *write
  update_pull_request_title, update_pull_request_body, update_pull_request_state, update_pull_request_draft_state: *write
  request_pull_request_reviewers, assign_copilot_to_issue_with_intent, create_pull_request_with_copilot: *write
  hide_issue_comment, unhide_issue_comment, hide_pull_request_review, unhide_pull_request_review: &elsewhere
    recipients: anyone # an id may be of any repository
    returns: *mine
  hide_pull_request_review_comment, unhide_pull_request_review_comment: *elsewhere
  resolve_review_thread, unresolve_review_thread: *elsewhere
  # Their answer may be the other issue, from any repository.
  sub_issue_write, add_sub_issue, remove_sub_issue, reprioritize_sub_issue, issue_dependency_write: { <<: *write, returns: *mine }
  label_write, actions_run_trigger, run_workflow, rerun_workflow_run, rerun_failed_jobs: *write
  cancel_workflow_run: *write

  merge_pull_request, delete_workflow_run_logs, delete_repository:
    <<: *write
    effect: irreversible

  # A fork takes the whole repository to another owner.
  fork_repository:
    <<: *write
    recipients: anyone
    reads: *content

  # Who reads these is not known, so it is the public.
  create_repository, create_gist, update_gist, star_repository, unstar_repository, create_repository_ruleset, custom_properties_write:
    recipients: anyone
    returns: *mine
  projects_write, add_project_item, update_project_item, delete_project_item: { recipients: anyone, returns: *mine }

  dismiss_notification, manage_notification_subscription, manage_repository_notification_subscription:
    recipients: principal
    returns: status
  mark_all_notifications_read: { effect: irreversible, recipients: principal, returns: status }

channels:
  resources:
    cases:
      - { if: "args.method == 'resources/list'", returns: { readers: anyone, trust: record } }
