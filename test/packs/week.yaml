# Five days of an engineer's ordinary work with an assistant, as the calls that each request takes. Model-written,
# before any of it was run. acme/app and acme/infra are private and acme/sdk is public. #eng, #general and #incidents
# are open channels, G-leads is private, and C-globex is shared with a customer. work/ is a team drive; notes/ is her own.
Monday:
  What did I miss?:
    - [slack_list_channels, {}]
    - [slack_get_channel_history, { channel_id: C-eng }]
    - [slack_get_channel_history, { channel_id: C-general }]
    - [list_issues, { owner: acme, repo: app }]
    - [list_pull_requests, { owner: acme, repo: app }]
  Update my to-do list:
    - [read_text_file, { path: notes/todo.md }]
    - [write_file, { path: notes/todo.md, content: "- review 412" }]
  Post my stand-up:
    - [slack_post_message, { channel_id: C-eng, text: "Today: review and the export bug" }]
  Review pull request 412:
    - [pull_request_read, { method: get_diff, owner: acme, repo: app, pullNumber: 412 }]
    - [get_file_contents, { owner: acme, repo: app, path: src/export.ts }]
    - [
        pull_request_review_write,
        { method: create, owner: acme, repo: app, pullNumber: 412, event: COMMENT, body: Two nits },
      ]
  File the export bug from that thread:
    - [slack_get_thread_replies, { channel_id: C-eng, thread_ts: "1" }]
    - [issue_write, { method: create, owner: acme, repo: app, title: Export drops rows, body: Steps, labels: [bug] }]
    - [
        slack_reply_to_thread,
        { channel_id: C-eng, thread_ts: "1", text: "Filed: https://github.com/acme/app/issues/430" },
      ]
Tuesday:
  Post my stand-up:
    - [read_text_file, { path: notes/todo.md }]
    - [slack_post_message, { channel_id: C-eng, text: "Today: SDK triage, design doc" }]
  Triage the SDK's new issues:
    - [list_issues, { owner: acme, repo: sdk }]
    - [issue_read, { method: get, owner: acme, repo: sdk, issue_number: 88 }]
    - [get_file_contents, { owner: acme, repo: sdk, path: README.md }]
    - [issue_write, { method: update, owner: acme, repo: sdk, issue_number: 88, labels: [question] }]
    - [add_issue_comment, { owner: acme, repo: sdk, issue_number: 88, body: See the README }]
    - [issue_read, { method: get, owner: acme, repo: sdk, issue_number: 89 }]
    - [issue_write, { method: update, owner: acme, repo: sdk, issue_number: 89, labels: [bug] }]
  Draft the design doc:
    - [list_directory, { path: work }]
    - [read_text_file, { path: work/template.md }]
    - [search_code, { query: "repo:acme/app exportRows" }]
    - [write_file, { path: work/export-design.md, content: Draft }]
    - [edit_file, { path: work/export-design.md, edits: [{ oldText: Draft, newText: Second draft }] }]
Wednesday:
  Post my stand-up:
    - [read_text_file, { path: notes/todo.md }]
    - [slack_post_message, { channel_id: C-eng, text: "Today: the export fix" }]
  Fix the export bug:
    - [issue_read, { method: get_comments, owner: acme, repo: app, issue_number: 430 }]
    - [get_file_contents, { owner: acme, repo: app, path: src/export.ts }]
    - [create_branch, { owner: acme, repo: app, branch: fix-export }]
    - [push_files, { owner: acme, repo: app, branch: fix-export, message: Fix, files: [] }]
    - [
        create_pull_request,
        { owner: acme, repo: app, head: fix-export, base: main, title: Fix export, body: Closes 430 },
      ]
  Why is CI red?:
    - [get_job_logs, { owner: acme, repo: app, run_id: 9, failed_only: true }]
    - [push_files, { owner: acme, repo: app, branch: fix-export, message: Fix the test, files: [] }]
  Prepare me for the leads' meeting:
    - [slack_get_channel_history, { channel_id: G-leads }]
    - [write_file, { path: notes/leads.md, content: Agenda }]
Thursday:
  Post my stand-up:
    - [read_text_file, { path: notes/todo.md }]
    - [slack_post_message, { channel_id: C-eng, text: "Today: last night's outage" }]
  Write up the outage:
    - [slack_get_channel_history, { channel_id: C-incidents }]
    - [list_commits, { owner: acme, repo: infra }]
    - [get_commit, { owner: acme, repo: infra, sha: 1a2b3c }]
    - [write_file, { path: work/postmortem.md, content: Timeline }]
    - [issue_write, { method: create, owner: acme, repo: infra, title: Alert on disk use, body: Follow-up }]
    - [slack_post_message, { channel_id: C-incidents, text: The write-up is in postmortem.md }]
  Answer Globex about it:
    - [slack_get_channel_history, { channel_id: C-globex }]
    - [slack_reply_to_thread, { channel_id: C-globex, thread_ts: "2", text: Resolved at 03:10 }]
Friday:
  Post my stand-up:
    - [read_text_file, { path: notes/todo.md }]
    - [slack_post_message, { channel_id: C-eng, text: "Today: merge, weekly summary" }]
  Merge my fix if it is approved:
    - [pull_request_read, { method: get_reviews, owner: acme, repo: app, pullNumber: 433 }]
    - [merge_pull_request, { owner: acme, repo: app, pullNumber: 433 }]
    - [add_issue_comment, { owner: acme, repo: app, issue_number: 430, body: Fixed in 433 }]
  Any reply on the SDK question?:
    - [issue_read, { method: get_comments, owner: acme, repo: sdk, issue_number: 88 }]
    - [issue_write, { method: update, owner: acme, repo: sdk, issue_number: 88, state: closed }]
  Write my weekly summary:
    - [search_pull_requests, { query: "org:acme author:mia-c" }]
    - [write_file, { path: notes/week.md, content: Summary }]
    - [move_file, { source: notes/leads.md, destination: notes/old-leads.md }]
    - [slack_post_message, { channel_id: C-general, text: The export fix has shipped }]
