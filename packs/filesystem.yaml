description: Local files, through @modelcontextprotocol/server-filesystem.

# It runs on the person's own machine, and what it is given keeps its label.
cleared: all

# Each is a list of folders or files. The innermost one that holds a file decides; the rest is private.
with:
  public: [] # anyone may read these, so what is written here is published
  shared: [] # the group `colleagues` may read these
  private: [] # the principal's alone, though inside one of the above
  secret: [] # like keys and .env files: no standing permission releases them
  trusted: [] # no outsider's text is ever saved here, so reading leaves the context trusted

groups:
  colleagues: []

resolvers:
  call: { builtin: filesystem-call }
  stated: { builtin: stated }

tools:
  read_file, read_text_file, read_media_file, get_file_info:
    lookup: { call: { call: { reads: "${args.path}" } } }
    <<: &read
      when: &checks
        - { test: lookup.call.located, says: each path is absolute }
        - test: lookup.call.leavesGuard
          says: it leaves mayflow's policy and store, and the clients' settings, alone, since those are for a person to handle
      recalls: "file:${lookup.call.reads}"
      returns: &content
        resolve: { stated: "${lookup.call.labels}" }

  read_multiple_files:
    lookup: { call: { call: { reads: "${args.paths}" } } }
    <<: *read

  list_directory, list_directory_with_sizes, directory_tree, search_files:
    lookup: { call: { call: { lists: "${args.path}" } } }
    <<: *read

  list_allowed_directories:
    returns: { readers: anyone, trust: record }

  write_file, create_directory:
    lookup: { call: { call: { writes: "${args.path}" } } }
    <<: &write
      when: *checks
      recipients: principal
      cases:
        - { if: lookup.call.toPublic, recipients: anyone }
        - { if: lookup.call.toColleagues, recipients: colleagues }
      # The server confines paths to its folders. Within them, only these files need a trusted context.
      payload: all
      steering:
        instruction or secret file: { value: "${lookup.call.sensitive}" }
      keeps: "file:${lookup.call.writes}"
    returns: status

  edit_file:
    lookup: { call: { call: { reads: "${args.path}", writes: "${args.path}" } } }
    <<: *write
    recalls: "file:${lookup.call.reads}"
    returns: *content # a diff

  move_file:
    lookup: { call: { call: { moves: "${args.source}", writes: "${args.destination}" } } }
    <<: *write
    reads: *content
    recalls: "file:${lookup.call.reads}"
    returns: status
