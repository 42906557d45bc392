description: A Linear workspace, through mcp.linear.app.

with:
  # Everybody in this workspace is in the group `colleagues`, no team is private, and no issue is synced to the outside.
  shared: false

groups:
  colleagues: []

tools:
  # Customers write in issues too. What one issue holds may go back to that issue.
  get_issue:
    recipients: nobody
    returns:
      readers: [principal, "issue:${args.id}"]
      trust: external
      cases:
        - &shared { if: config.shared, readers: [principal, colleagues] }
        - { if: "args.?includeRelations.orValue(false) || args.?includeCustomerNeeds.orValue(false)", readers: principal }

  list_comments:
    recipients: nobody
    returns:
      readers: [principal, "issue:${args.issueId}"]
      trust: external
      cases: [*shared]

  list_issues, list_my_issues, list_issue_statuses, get_issue_status, list_issue_labels, list_cycles, get_attachment: &read
    returns: &workspace { readers: principal, trust: external, cases: [*shared] }
  list_projects, get_project, list_project_labels, list_milestones, get_milestone, get_status_updates: *read
  list_documents, get_document, list_initiatives, get_initiative, list_customers: *read
  list_teams, get_team, list_users, get_user, whoami: *read

  # These show code, which not every member may read.
  list_diffs, get_diff, get_diff_threads:
    returns: &mine { readers: principal, trust: external }

  extract_images:
    <<: *read
    recipients: principal
    payload: [markdown]
    previews: [markdown]

  search_documentation:
    recipients: nobody
    returns: { readers: anyone, trust: verified }

  # Any context may add words. An agent obeys a mention, and an image's address gets fetched.
  save_comment, create_comment:
    recipients: "issue:${args.issueId}"
    payload: [issueId, body]
    steering:
      mention: { value: "${args.body.contains('@') ? [args.body] : []}" }
    returns: status
    cases:
      - &image { if: "args.?body.orValue(args.?description.orValue(args.?content.orValue(''))).contains('![')", recipients: anyone }
      - &colleagues { if: config.shared, recipients: colleagues }
      # The comment that these name may be on another issue.
      - { if: "has(args.id) || has(args.parentId)", recipients: anyone }

  # Who reads a team or a project is not known, so unless the workspace is shared it is the public.
  save_issue, create_issue, update_issue, save_project, create_project, update_project, save_milestone: &write
    recipients: anyone
    returns: *workspace
    cases: [*image, *colleagues]
  save_document, create_document, update_document, save_status_update, save_initiative, create_issue_label: *write
  create_attachment, prepare_attachment_upload, create_attachment_from_upload, save_customer, save_customer_need: *write

  # These reach GitHub, or a published page.
  save_diff_comment, submit_diff_review, resolve_diff_thread, update_diff, save_release, save_release_note:
    recipients: anyone
    returns: *mine

  delete_comment, delete_attachment, delete_status_update, delete_diff_comment, delete_customer, delete_customer_need:
    effect: irreversible
    recipients: principal
    returns: status

  merge_diff: { effect: irreversible, recipients: anyone, returns: *mine }
