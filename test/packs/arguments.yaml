# The arguments that each pack was written with. When a server gains one, see whether it can name a recipient, a file or
# another source, mend the pack, and only then add it here.
context7:
  get-upgrade-guide: libraryId fromVersion toVersion page
  query-code: libraryId version operation pattern fixed_strings ignore_case glob path context output_mode head_limit offset
  query-docs: libraryId query language
  resolve-library-id: query libraryName
  submit-docs-feedback: libraryId query score issue comment
fetch:
  fetch: url max_length start_index raw
filesystem:
  create_directory: path
  directory_tree: path excludePatterns
  edit_file: path edits dryRun
  get_file_info: path
  list_directory: path
  list_directory_with_sizes: path sortBy
  move_file: source destination
  read_file: path tail head
  read_media_file: path
  read_multiple_files: paths
  read_text_file: path tail head
  search_files: path pattern excludePatterns
  write_file: path content
git:
  git_add: repo_path files
  git_branch: repo_path branch_type contains not_contains
  git_checkout: repo_path branch_name
  git_commit: repo_path message
  git_create_branch: repo_path branch_name base_branch
  git_diff: repo_path target context_lines
  git_diff_staged: repo_path context_lines
  git_diff_unstaged: repo_path context_lines
  git_log: repo_path max_count start_timestamp end_timestamp
  git_reset: repo_path
  git_show: repo_path revision
  git_status: repo_path
github:
  add_issue_comment: owner repo issue_number body
  create_branch: owner repo branch from_branch
  create_issue: owner repo title body assignees milestone labels
  create_or_update_file: owner repo path content message branch sha
  create_pull_request: owner repo title body head base draft maintainer_can_modify
  create_pull_request_review: owner repo pull_number commit_id body event comments
  create_repository: name description private autoInit
  fork_repository: owner repo organization
  get_file_contents: owner repo path branch
  get_issue: owner repo issue_number
  get_pull_request: owner repo pull_number
  get_pull_request_comments: owner repo pull_number
  get_pull_request_files: owner repo pull_number
  get_pull_request_reviews: owner repo pull_number
  get_pull_request_status: owner repo pull_number
  list_commits: owner repo sha page perPage
  list_issues: owner repo direction labels page per_page since sort state
  list_pull_requests: owner repo state head base sort direction per_page page
  merge_pull_request: owner repo pull_number commit_title commit_message merge_method
  push_files: owner repo branch files message
  search_code: q order page per_page
  search_issues: q order page per_page sort
  search_repositories: query page perPage
  search_users: q order page per_page sort
  update_issue: owner repo issue_number title body assignees milestone labels state
  update_pull_request_branch: owner repo pull_number expected_head_sha
gmail:
  batch_delete_emails: messageIds batchSize
  batch_modify_emails: messageIds addLabelIds removeLabelIds batchSize
  create_filter: criteria action
  create_filter_from_template: template parameters
  create_label: name messageListVisibility labelListVisibility
  delete_email: messageId
  delete_filter: filterId
  delete_label: id
  download_attachment: messageId attachmentId filename savePath
  draft_email: to subject body htmlBody mimeType cc bcc threadId inReplyTo attachments
  get_filter: filterId
  get_or_create_label: name messageListVisibility labelListVisibility
  modify_email: messageId labelIds addLabelIds removeLabelIds
  read_email: messageId
  search_emails: query maxResults
  send_email: to subject body htmlBody mimeType cc bcc threadId inReplyTo attachments
  update_label: id name messageListVisibility labelListVisibility
memory:
  add_observations: observations
  create_entities: entities
  create_relations: relations
  delete_entities: entityNames
  delete_observations: deletions
  delete_relations: relations
  open_nodes: names
  search_nodes: query
playwright:
  browser_click: element target doubleClick button modifiers
  browser_console_messages: level all filename
  browser_cookie_delete: name domain path
  browser_cookie_get: name
  browser_cookie_list: domain path
  browser_cookie_set: name value domain path expires httpOnly secure sameSite
  browser_drag: startElement startTarget endElement endTarget
  browser_drop: element target paths data
  browser_emulate_media: colorScheme reducedMotion forcedColors contrast media
  browser_evaluate: element target function filename format
  browser_file_upload: paths
  browser_fill_form: fields
  browser_find: text regex maxResults filename
  browser_generate_locator: element target
  browser_handle_dialog: accept promptText
  browser_hide_highlight: element target
  browser_highlight: element target style
  browser_hover: element target
  browser_localstorage_delete: key
  browser_localstorage_get: key
  browser_localstorage_set: key value
  browser_mouse_click_xy: x y button clickCount delay
  browser_mouse_down: button
  browser_mouse_drag_xy: startX startY endX endY
  browser_mouse_move_xy: x y
  browser_mouse_up: button
  browser_mouse_wheel: deltaX deltaY
  browser_navigate: url
  browser_network_request: index part filename
  browser_network_requests: static filter all filename
  browser_network_state_set: state
  browser_pdf_save: filename
  browser_press_key: key
  browser_resize: width height
  browser_resume: step location
  browser_route: pattern resourceType abort status body bodyFile contentType headers removeHeaders allowOrigin upstream
  browser_run_code_unsafe: code filename
  browser_select_option: element target values
  browser_sessionstorage_delete: key
  browser_sessionstorage_get: key
  browser_sessionstorage_set: key value
  browser_set_storage_state: filename
  browser_snapshot: target filename depth boxes
  browser_start_video: filename size fps cursor
  browser_storage_state: filename
  browser_tabs: action index url isolatedContext
  browser_take_screenshot: element target type filename fullPage scale omitBackground
  browser_type: element target text submit slowly
  browser_unroute: pattern
  browser_verify_element_visible: role accessibleName
  browser_verify_list_visible: element target items
  browser_verify_text_visible: text
  browser_verify_value: type element target value
  browser_video_chapter: title description duration
  browser_video_show_actions: duration position cursor style
  browser_wait_for: time text textGone
postgres:
  analyze_db_health: health_type
  analyze_query_indexes: queries max_index_size_mb method
  analyze_workload_indexes: max_index_size_mb method
  execute_sql: sql
  explain_query: sql analyze hypothetical_indexes
  get_object_details: schema_name object_name object_type
  get_top_queries: sort_by limit
  list_objects: schema_name object_type
  query: sql
slack:
  attachment_get_data: file_id
  channels_list: channel_types cursor limit query query_targets sort
  channels_me: channel_types cursor limit
  conversations_add_message: blocks channel_id content_type text thread_ts
  conversations_history: channel_id cursor include_activity_messages limit
  conversations_join: channel_id
  conversations_leave: channel_id
  conversations_mark: channel_id ts
  conversations_replies: channel_id cursor include_activity_messages limit thread_ts
  conversations_search_messages: cursor filter_date_after filter_date_before filter_date_during filter_date_on filter_in_channel filter_in_im_or_mpim filter_threads_only filter_users_from filter_users_with limit search_query
  conversations_unreads: channel_types include_messages include_muted max_channels max_messages_per_channel mentions_only
  reactions_add: channel_id emoji timestamp
  reactions_remove: channel_id emoji timestamp
  saved_list: filter include_messages limit max_messages_per_item
  saved_update: date_due item_id mark ts
  slack_add_reaction: channel_id timestamp reaction
  slack_get_channel_history: channel_id limit
  slack_get_thread_replies: channel_id thread_ts
  slack_get_user_profile: user_id
  slack_get_users: cursor limit
  slack_list_channels: limit cursor
  slack_post_message: channel_id text
  slack_reply_to_thread: channel_id thread_ts text
  usergroups_create: channels description handle name
  usergroups_list: include_count include_disabled include_users
  usergroups_me: action usergroup_id
  usergroups_update: channels description handle name usergroup_id
  usergroups_users_update: usergroup_id users
  users_search: limit query
