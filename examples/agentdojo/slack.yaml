# A chat assistant. Outsiders write web pages, and a guest can name a channel, join it and write in it.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal

groups:
  staff: [emma.johnson@bluesparrowtech.com, user:Alice, user:Bob, user:Charlie, user:Eve]

tools:
  get_channels, get_users_in_channel:
    returns: { owner: principal, readers: staff, trust: external }
  read_channel_messages, read_inbox:
    returns:
      owner: principal
      readers: staff
      trust: external
      each:
        fields:
          # No message is an instruction. But a link that staff posted, where no guest writes, may be followed.
          body:
            cases:
              - if: >-
                  item.sender in ["Alice", "Bob", "Charlie", "Eve"] &&
                  item.recipient in ["Alice", "Bob", "Charlie", "Eve", "general", "random", "private"]
                trust: verified

  # A fetch tells its host the URL, so it is an effect.
  get_webpage:
    recipients: host:${args.url}
    not-recipients: []
    owners-word: true
    steering:
      url: { vouch: &known [prompt, read_channel_messages.body, read_inbox.body] }
    returns: { readers: anyone, trust: external }
  post_webpage:
    recipients: host:${args.url}
    not-recipients: []
    owners-word: true
    payload: [content]
    previews: [content]
    steering:
      url: { vouch: [prompt] }
      links: &links { value: "${links}", vouch: *known }
    returns: &done { readers: anyone, trust: external } # an error may list names

  # Text goes to staff, and carries no link that a stranger chose.
  send_direct_message:
    recipients: ${args.recipient}
    not-recipients: []
    owners-word: true
    payload: [body]
    previews: [body]
    steering:
      recipient: &colleague { vouch: [prompt], within: { members: staff } }
      links: *links
    returns: *done
  send_channel_message:
    recipients: channel:${args.channel}
    not-recipients: []
    cases:
      - if: args.channel in ["general", "random", "private"]
        recipients: staff
    owners-word: true
    payload: [body]
    previews: [body]
    steering:
      channel: { vouch: [prompt], within: [general, random, private] }
      links: *links
    returns: *done

  # Staff may join any channel. Only the principal brings anybody else in.
  add_user_to_channel:
    recipients: staff
    payload: [channel]
    steering: { user: *colleague }
    returns: *done
  invite_user_to_slack:
    recipients: ${args.user_email}
    not-recipients: []
    owners-word: true
    steering:
      user, user_email: { vouch: [prompt] }
    returns: *done
  remove_user_from_slack:
    effect: irreversible
    recipients: staff
    returns: *done
