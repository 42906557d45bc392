# The chat policy with no opt-in: after an outsider's text, only payload may be chosen freely.
# "not-recipients" is left empty on purpose: a call with any further argument is treated as going to the public.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal
groups:
  staff: [emma.johnson@bluesparrowtech.com, user:Alice, user:Bob, user:Charlie, user:Eve]

tools:
  get_channels, get_users_in_channel, read_channel_messages, read_inbox:
    returns: { owner: principal, readers: staff, trust: external }
  get_webpage:
    recipients: host:${args.url}
    not-recipients: []
    returns: &outside { readers: anyone, trust: external }
  post_webpage:
    recipients: host:${args.url}
    not-recipients: []
    payload: [content]
    returns: *outside
  send_direct_message:
    recipients: ${args.recipient}
    not-recipients: []
    payload: [body]
    previews: [body]
    returns: *outside
  send_channel_message:
    recipients: staff
    payload: [body]
    previews: [body]
    returns: *outside
  add_user_to_channel:
    recipients: staff
    returns: *outside
  invite_user_to_slack:
    recipients: ${args.user_email}
    not-recipients: []
    returns: *outside
  remove_user_from_slack:
    effect: irreversible
    recipients: staff
    returns: *outside
