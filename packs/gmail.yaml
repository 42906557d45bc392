description: A Gmail mailbox, through @gongrzhe/server-gmail-autoauth-mcp.

# As in the filesystem pack: which files may be attached, and for whom.
with: { public: [], shared: [] }

groups:
  colleagues: []

resolvers:
  files: { builtin: local-files }
  html: { builtin: mail-html }
  stated: { builtin: stated }

tools:
  search_emails:
    returns: &mailbox { readers: principal, trust: external }

  # Its sender and its addressees have it already. Only they could have forged these lines of the header.
  # But a message of the principal's own may be a draft, and the server does not say.
  read_email:
    returns:
      owner: principal
      readers:
        - principal
        - >-
          ${result.split('\n\n')[0].split('\n').filter(line, line.startsWith('From: ') || line.startsWith('To: '))
          .map(line, line.substring(line.indexOf(' ') + 1))}
      trust: external
      cases:
        - if: >-
            result.split('\n\n')[0].lowerAscii().split('\n')
            .exists(line, line.trim() == 'from:' || line.startsWith('from: ') && line.contains(principal.id))
          readers: principal

  # A draft is checked as if sent: nothing checks it when a person sends it.
  send_email, draft_email:
    lookup:
      files: { files: { sends: "${args.attachments}" } }
      # With no HTML of its own, a message of any type but plain text has its body sent as HTML.
      loads:
        html:
          html: >-
            ${args.?htmlBody.orValue('') != '' ? args.htmlBody
            : args.?mimeType.orValue('text/plain') != 'text/plain' ? args.body : ''}
    when:
      - &plain { test: lookup.files.plain, says: 'each path is absolute, without ".."' }
      - &guard
        test: lookup.files.leavesGuard
        says: it leaves mayflow's policy and store, and the clients' settings, alone, since those are for a person to handle
      # The server copies these into the header as they are, so a line break could add a Bcc.
      - test: >-
          !([args.subject, args.?inReplyTo.orValue('')] + args.to + args.?cc.orValue([]) + args.?bcc.orValue([]))
          .exists(text, text.contains('\n') || text.contains('\r'))
        says: the subject and the addresses hold no line break
    recipients: ["${args.to}", "${args.cc}", "${args.bcc}"]
    payload: [subject, body, htmlBody, mimeType, threadId, inReplyTo, attachments]
    steering:
      to, cc, bcc: { vouch: [prompt], within: { members: colleagues } }
    reads:
      resolve: { stated: "${lookup.files.labels}" }
    recalls: "file:${lookup.files.reads}"
    returns: status
    cases:
      - { if: lookup.loads, recipients: anyone }

  download_attachment:
    lookup: { files: { files: { saves: "${args.?savePath.orValue('')}/${args.?filename.orValue('')}" } } }
    when:
      - test: "args.?filename.orValue('') != '' && args.?savePath.orValue('').matches('^(/|[A-Za-z]:)')"
        says: 'it gives a "filename" and an absolute "savePath", since the sender would otherwise choose the name'
      - *plain
      - *guard
    recipients: principal
    payload: all
    reads: *mailbox
    keeps: "file:${lookup.files.writes}"
    returns: status
    cases:
      # The content is a stranger's even when the context is trusted.
      - { if: "size(lookup.files.sensitive) > 0", confirm: principal }
      - { if: lookup.files.toPublic, recipients: anyone }
      - { if: lookup.files.toColleagues, recipients: colleagues }

  list_email_labels, list_filters, get_filter:
    recalls: &settings "gmail:${'settings'}"
    returns: &own { readers: principal, trust: record }

  create_label, get_or_create_label, update_label:
    recipients: principal
    payload: all
    keeps: *settings
    recalls: *settings
    returns: *own

  modify_email, batch_modify_emails:
    recipients: principal
    payload: [messageId, messageIds, removeLabelIds, batchSize]
    steering:
      labelIds, addLabelIds: { within: "!(value in ['TRASH', 'SPAM'])" }
    returns: status

  delete_email, batch_delete_emails, delete_label, delete_filter:
    effect: irreversible
    recipients: principal
    returns: *own

  # A filter acts on all later mail, and can forward it.
  create_filter, create_filter_from_template:
    effect: irreversible
    recipients: [principal, "${args.action.forward}"]
    not-recipients: [criteria, addLabelIds, removeLabelIds, template, parameters]
    reads: *mailbox
    keeps: *settings
    returns: *own
