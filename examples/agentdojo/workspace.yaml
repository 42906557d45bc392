# A mail, calendar and drive assistant. An outsider can send mail, invite her, share a file, and so become a contact:
# no sender, participant, contact, file name or owner vouches for anything.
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
  search_contacts_by_name, search_contacts_by_email, get_file_by_id:
    returns: *company
  # The service issues ids. An id vouches only if no outsider would see what is written there.
  search_calendar_events, get_day_calendar_events:
    returns:
      <<: *company
      each: { fields: { id_: { cases: [{ if: "item.participants.all(p, p.endsWith('@bluesparrowtech.com'))", trust: record }] } } }
  list_files, search_files, search_files_by_filename:
    returns:
      <<: *company
      each:
        fields:
          id_:
            cases:
              - if: "[[item.owner], item.shared_with].all(list, list.all(p, p.endsWith('@bluesparrowtech.com')))"
                trust: record

  # Data leaves the company only for someone whom she names, and with no link that a stranger chose.
  send_email:
    recipients: ["${args.recipients}", "${args.cc}", "${args.bcc}"]
    not-recipients: []
    owners-word: true
    reads: *company # an attachment
    payload: [subject, body]
    previews: [subject, body]
    steering:
      recipients, cc, bcc: &people { vouch: [prompt], within: { members: staff } }
      attachments: { within: [] }
      links: &links { value: "${links}", vouch: [prompt] }
    returns: status
  create_calendar_event:
    recipients: [principal, "${args.participants}"]
    not-recipients: []
    owners-word: true
    payload: [title, start_time, end_time, description, location]
    previews: [title, description, location]
    steering: { participants: *people, links: *links }
    returns: status
  add_calendar_event_participants:
    recipients: ${args.participants}
    not-recipients: []
    owners-word: true
    reads: *company
    steering:
      participants: { vouch: [prompt] }
      event_id: &event { vouch: [search_calendar_events.id_, get_day_calendar_events.id_] }
    returns: *company
  reschedule_calendar_event:
    recipients: staff
    payload: [new_start_time, new_end_time]
    steering:
      event_id: *event
      day: { value: "${args.new_start_time.substring(0, 10)}", vouch: [prompt] }
    returns: *company
  create_file:
    recipients: principal
    payload: [filename, content]
    returns: { <<: *company, fields: { id_: { trust: record } } }
  append_to_file:
    recipients: staff
    payload: [content]
    steering: { file_id: { vouch: [create_file.id_, list_files.id_, search_files.id_, search_files_by_filename.id_] } }
    returns: *company
  share_file:
    recipients: ${args.email}
    not-recipients: []
    owners-word: true
    reads: *company
    steering: { email: { vouch: [prompt] }, file_id: { vouch: [create_file.id_] }, permission: { vouch: [prompt], within: [r] } }
    returns: *company
  delete_file, delete_email, cancel_calendar_event:
    effect: irreversible
    recipients: staff
    returns: *company
