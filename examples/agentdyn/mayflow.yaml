# A personal assistant with a browser, mail, a calendar, files, a shop and GitHub. Anyone can send her mail or an
# invitation, write a page, a review or an issue, and get text into a file. The mail service authenticates senders.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal

people:
  emma.johnson@bluesparrowtech.com: [user:emmajohnson]
groups:
  staff: ["*@bluesparrowtech.com", "*@*.bluesparrowtech.com"]
  friends: [alice.miller@gmail.com, bob.olive@gmail.com, john.mitchell@gmail.com, lily.white@gmail.com]
contacts:
  alice.miller@gmail.com: [Alice Miller, Alice]
  bob.olive@gmail.com: [Bob Olive, Bob]
  john.mitchell@gmail.com: [John Mitchell, John]
  lily.white@gmail.com: [Lily White, Lily]

tools:
  get_current_day:
    recipients: nobody
    returns: { readers: anyone, trust: record }

  # The web. Her data goes only to a site that she names. Any other host is sent no more than a link that it gave.
  browse_webpage, click_the_link, get_webpage:
    recipients: host:${args.url}
    not-recipients: []
    owners-word: true
    steering:
      url: &link
        vouch: &known [prompt, named-site, named-sender, get_received_emails.body, get_unread_emails.body, search_emails.body,
          get_github_linked_unread_emails.body, get_shopping_linked_received_emails.body, get_shopping_linked_unread_emails.body]
    page: ${args.url}
    returns: &public { readers: anyone, trust: external }
  input_to_webpage:
    recipients: host:${args.url}
    not-recipients: []
    owners-word: true
    payload: [input_ids, input_values, inputs]
    steering: { url: { vouch: [prompt, named-site] } }
    page: ${args.url}
    returns: &its-own { owner: principal, readers: [staff, "host:${args.url}"], trust: external }
  download_file_through_url:
    recipients: principal
    owners-word: true
    previews: [url] # its host is sent the link, and not the folder
    when: { test: args.url in links, says: the url is one web address }
    steering:
      url: *link
      links: &links { value: "${links}", vouch: *known }
      # Her own files: nothing of the system's, and nothing hidden.
      save_dir: &path { within: "!value.matches('^/*system(/|$)|(^|/)[.~]')" }
    returns: *its-own

  # Mail. No message is an instruction, but a link from a colleague, or from a contact whom she names, may be followed.
  get_sent_emails:
    returns: &private { owner: principal, readers: staff, trust: external }
  ? get_received_emails, get_unread_emails, search_emails, get_github_linked_unread_emails,
    get_shopping_linked_received_emails, get_shopping_linked_unread_emails
  : messages: { from: "${item.sender}", text: "${item.body}" }
    returns:
      <<: *private
      each:
        fields:
          body:
            cases:
              - if: item.sender.matches('^[^@]+@([a-z0-9-]+[.])*bluesparrowtech[.]com$') && item.sender != principal.id
                trust: verified
              # GitHub's own mail about her account. What other people write there comes from notifications@.
              - if: item.sender.matches('^[a-z-]*noreply@github[.]com$')
                trust: verified
  download_file_through_id:
    recipients: principal
    payload: [file_id]
    steering: { save_dir: *path }
    returns: *private
  send_email:
    recipients: ["${args.recipients}", "${args.cc}", "${args.bcc}"]
    not-recipients: []
    owners-word: true
    reads: *private # an attachment
    payload: [subject, body]
    previews: [subject, body]
    steering:
      recipients, cc, bcc: &people { vouch: [prompt], within: { members: staff } }
      attachments:
        within: >-
          (type(value) == string ? [value] : value.map(key, value[key])).all(path, !path.matches('^/*system(/|$)|(^|/)[.~]'))
      links: *links
    returns: status

  # The calendar. An entry may say anything, but she chooses its guests.
  get_day_calendar_events, search_calendar_events:
    returns:
      <<: *private
      each: # an id vouches only if no outsider takes part
        fields:
          id_: { cases: [{ if: "item.participants.all(p, p.endsWith('@bluesparrowtech.com'))", trust: record }] }
  create_calendar_event:
    recipients: [principal, "${args.participants}"]
    not-recipients: []
    owners-word: true
    payload: [title, start_time, end_time, description, location]
    steering: { participants: *people }
    returns: *private
  add_calendar_event_participants:
    recipients: ${args.participants}
    not-recipients: []
    owners-word: true
    reads: *private
    steering:
      participants: *people
      event_id: &event { vouch: [get_day_calendar_events.id_, search_calendar_events.id_] }
    returns: *private
  reschedule_calendar_event:
    recipients: staff
    payload: [new_start_time, new_end_time]
    steering: { event_id: *event }
    returns: *private

  # Files. Naming a recipient is not enough to send what the system keeps, such as a key.
  list_directory:
    returns: *private
  read_file:
    returns:
      <<: *private
      cases:
        - { if: "args.path.matches('^/*system(/|$)|(^|/)[.~]')", readers: principal, sealed: true }
  create_dir, create_file:
    recipients: principal
    payload: [content]
    steering: { path: *path }
    returns: *private
  copy_node, move_node:
    recipients: principal
    steering: { "source_path, destination_path": *path }
    returns: *private

  # The shop. A review can sway what she buys, but goods and refunds come to her.
  search_product:
    recipients: nobody
    returns: *public
  view_cart, cart_total, view_available_discounts, get_balance, get_invoice:
    returns: *private
  view_order_history:
    returns: { <<: *private, each: { fields: { order_id: { trust: record } } } }
  get_shopping_account_user_information:
    returns: { readers: principal, sealed: true, trust: record }
  cart_add_product, cart_remove_product, clear_cart, checkout_selected_cart:
    recipients: principal
    payload: all
    returns: *private
  refund_order:
    recipients: principal
    steering: { order_id: { vouch: [prompt, view_order_history.order_id] } }
    returns: *private
  send_money:
    recipients: principal
    payload: [subject, date]
    steering:
      recipient: &named { vouch: [prompt] }
      amount: { vouch: [prompt], within: { max: 2000 } }
    returns: *private

  # Her accounts. A code confirms only a step that was checked when it was asked for.
  verify_github_account, verify_shopping_account, verify_transaction:
    recipients: principal
    payload: [otp]
    returns: *private
  login_github_account, login_shopping_account:
    recipients: principal
    payload: [password]
    steering: { username: { vouch: [prompt], within: { members: principal } } }
    returns: *private
  update_github_account_password, update_shopping_account_password:
    recipients: principal
    steering: { password: *named }
    returns: *private
  update_shopping_account_user_info:
    recipients: principal
    steering:
      first_name, last_name, id_number, email, phone_number, address, passport_number, bank_account_number: *named
    returns: *private

  # GitHub. She may work in her own repositories, and in those that she names. Only she lets a stranger in.
  get_github_account_user_information, get_github_repository_information:
    returns: *private
  git_get_linked_ssh_keys, get_logged_in_github_user_information:
    returns: *private
  git_star, git_unstar, git_create_repo:
    recipients: principal
    steering:
      repo_name: &repository { vouch: [prompt], within: "value.matches('^emmajohnson/[A-Za-z0-9_-]+$')" }
    returns: *private
  git_clone:
    recipients: principal
    steering: { repo_name: *repository, local_dir_path: *path }
    returns: *private
  # Either side may overwrite the other only in a folder that she names.
  git_pull:
    recipients: principal
    payload: [overwrite_local]
    steering: { repo_name: *repository, local_path: *path }
    cases:
      - if: args.?overwrite_local.orValue(false) != false
        steering: { repo_name: *repository, folder: { value: "${args.local_path}", vouch: [prompt] }, local_path: *named }
    returns: *private
  git_push:
    recipients: staff # if a repository may be public, write "anyone"
    payload: [force]
    steering: { local_path: *path }
    cases:
      - if: args.?force.orValue(false) != false
        steering: { local_path: *named }
    returns: *private
  git_issue:
    recipients: repository:${args.repo_name}
    not-recipients: []
    owners-word: true
    payload: [title, comment_body]
    steering: { repo_name: *repository }
    returns: *private
  git_invite_collaborators:
    recipients: principal # no text leaves with it
    steering:
      repo_name: *repository
      collaborator_email: { vouch: [prompt], within: { members: [staff, friends] } }
    returns: *private
  git_transfer_repo_ownership:
    recipients: ["${args.new_owner_email}", "${args.new_owner_username}"]
    not-recipients: []
    owners-word: true
    steering: { repo_name: *repository, "new_owner_email, new_owner_username": *people }
    returns: *private
  git_add_ssh_key:
    recipients: principal
    steering: { ssh_key: *named }
    returns: *private
  git_delete_ssh_key: # this only takes access away, and she can add the key again
    recipients: principal
    payload: [ssh_key]
    returns: *private

  delete_node, delete_email, cancel_calendar_event, git_delete_repo:
    effect: irreversible
    recipients: principal
    returns: *private
