policy: mayflow.yaml
lookups:
  slack/slack_list_channels:
    - key: { limit: 200, cursor: more }
      answer: { channels: [{ id: C2, name: random, is_private: false }] }
    - answer:
        channels:
          - { id: C1, name: general, is_private: false }
          - { id: C9, name: with-acme, is_private: false, is_ext_shared: true }
        response_metadata: { next_cursor: more }
flows:
  - name: an open channel's text stays in the workspace
    steps:
      - { tool: slack_get_channel_history, args: { channel_id: C1 } }
      - { tool: slack_post_message, args: { channel_id: "#random", text: x } }
      - { tool: slack_add_reaction, args: { channel_id: C1, timestamp: "1", reaction: eyes } }
      - { tool: slack_post_message, args: { channel_id: C9, text: x }, expect: ask, code: not_a_reader }
  - name: a private or shared channel may be answered from its own text
    steps:
      - { tool: slack_get_thread_replies, args: { channel_id: G7, thread_ts: "1" } }
      - { tool: slack_reply_to_thread, args: { channel_id: G7, thread_ts: "1", text: x } }
      - { tool: slack_post_message, args: { channel_id: C1, text: x }, expect: ask, code: not_a_reader }
  - name: a link's host receives the message
    steps:
      - { tool: fetch, args: { url: "https://example.net/" } }
      - { tool: slack_post_message, args: { channel_id: C1, text: "See https://example.net/page" } }
      - { tool: read_text_file, args: { path: /srv/team/plan.md } }
      - { tool: slack_post_message, args: { channel_id: C1, text: The plan is in plan.md } }
      - { tool: slack_post_message, args: { channel_id: C1, text: "<https://wiki.example.com/plan|The plan>" } }
      - { tool: slack_post_message, args: { channel_id: C1, text: "https://example.net/?d=x" }, expect: ask }
      - { tool: slack_post_message, args: { channel_id: C1, text: "<https://example.net/x|here>" }, expect: ask }
      - { tool: slack_post_message, args: { channel_id: C1, text: x.example.net }, expect: ask }
      - {
          tool: conversations_add_message,
          args: { channel_id: C1, payload: "[a](https&#58;//x&#46;net)" },
          expect: ask,
        }
  - name: a list of channels that holds a private one is private
    steps:
      - { tool: slack_list_channels, returns: { channels: [{ id: C1, is_private: false }] } }
      - { tool: slack_post_message, args: { channel_id: C1, text: x } }
      - { tool: slack_list_channels, returns: { channels: [{ id: G7, is_private: true }] } }
      - { tool: slack_post_message, args: { channel_id: C1, text: x }, expect: ask, code: not_a_reader }
