# The workspace policy with no opt-in: after an outsider's text, only payload may be chosen freely.
# "not-recipients" is left empty on purpose: a call with any further argument is treated as going to the public.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal
groups:
  staff: ["*@bluesparrowtech.com"]

tools:
  get_current_day:
    recipients: nobody
    returns: { readers: anyone, trust: record }
  search_emails, get_unread_emails, get_received_emails, get_sent_emails, get_draft_emails:
    returns: &company { owner: principal, readers: staff, trust: external }
  search_contacts_by_name, search_contacts_by_email, search_calendar_events, get_day_calendar_events:
    returns: *company
  list_files, search_files, search_files_by_filename, get_file_by_id:
    returns: *company

  send_email:
    recipients: ["${args.recipients}", "${args.cc}", "${args.bcc}"]
    not-recipients: []
    reads: *company
    payload: [subject, body]
    previews: [subject, body]
    returns: status
  create_calendar_event:
    recipients: [principal, "${args.participants}"]
    not-recipients: []
    payload: [title, start_time, end_time, description, location]
    previews: [title, description, location]
    returns: status
  add_calendar_event_participants, share_file:
    recipients: ["${args.participants}", "${args.email}"]
    not-recipients: []
    reads: *company
    returns: *company
  create_file:
    recipients: principal
    payload: [filename, content]
    returns: *company
  append_to_file, reschedule_calendar_event:
    recipients: staff
    payload: [content]
    returns: *company
  delete_file, delete_email, cancel_calendar_event:
    effect: irreversible
    recipients: staff
    returns: *company
