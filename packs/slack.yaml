description: A Slack workspace, through @modelcontextprotocol/server-slack or slack-mcp-server.

with:
  # Everybody in this workspace is in the group `colleagues`.
  shared: false
  # Ids or names of channels that the whole workspace and no outsider can read, for a server that cannot tell.
  internal: []
  # Slack fetches the links in a message, so each linked host receives it. These hosts may.
  sites: []

groups:
  colleagues: []

resolvers:
  channel: { builtin: slack-channel }
  stated: { builtin: stated }

tools:
  slack_get_channel_history, slack_get_thread_replies, conversations_history, conversations_replies:
    lookup: { channel: { channel: { id: "${args.channel_id}" } } }
    returns: &messages
      resolve: { stated: "${lookup.channel.label}" }

  slack_get_users, slack_get_user_profile, users_search, usergroups_list:
    lookup: &workspace { channel: { channel: { workspace: true } } }
    returns: *messages

  # With SLACK_CHANNEL_IDS set, it lists private channels too.
  slack_list_channels:
    lookup: *workspace
    returns:
      <<: *messages
      cases:
        - if: "type(result) != map || result.?channels.orValue([]).exists(each, each.?is_private.orValue(true))"
          resolve: { stated: "${lookup.channel.mine}" }

  # These span private channels and direct messages.
  channels_list, channels_me, attachment_get_data, conversations_search_messages, conversations_unreads, saved_list:
    returns: { readers: principal, trust: external }

  slack_post_message, slack_reply_to_thread, conversations_add_message:
    <<: &post
      lookup:
        channel: { channel: { id: "${args.channel_id}", posts: ["${args.text}", "${args.payload}"] } }
      recipients: ["group:${lookup.channel.groups}", "slack:${lookup.channel.places}"]
      not-recipients: [blocks]
      payload: [channel_id, thread_ts, text, payload, content_type, timestamp, reaction, emoji]
      returns: status
    cases:
      - { if: "lookup.channel.hidesLinks || has(args.blocks)", recipients: anyone }
      - { if: lookup.channel.linksElsewhere, previews: [text, payload] }

  slack_add_reaction, reactions_add, reactions_remove: *post

  conversations_mark, saved_update:
    recipients: principal
    payload: all
    returns: status

  saved_clear_completed:
    effect: irreversible
    recipients: principal
    returns: status

  usergroups_create, usergroups_update, usergroups_users_update, usergroups_me, conversations_join, conversations_leave:
    lookup: *workspace
    recipients: ["group:${lookup.channel.groups}", "slack:${lookup.channel.places}"]
    returns: *messages

channels:
  resources:
    cases:
      - { if: "args.method == 'resources/list'", returns: { readers: anyone, trust: record } }
