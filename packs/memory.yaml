description: A knowledge graph of notes, through @modelcontextprotocol/server-memory.

# It runs on the person's own machine, and what it is given keeps its label.
cleared: all

resolvers:
  call: { builtin: memory-call }
  stated: { builtin: stated }

tools:
  read_graph, search_nodes:
    lookup: &whole
      call: { call: { whole: true } }
    <<: &read
      recalls: "note:${lookup.call.reads}"
      returns:
        resolve: { stated: "${lookup.call.label}" }

  open_nodes:
    lookup: { call: { call: { names: "${args.names}" } } }
    <<: *read

  # Anything may be saved, since its label comes back with it. A result tells what was there already.
  create_entities:
    lookup: { call: { call: { entities: "${args.entities}" } } }
    <<: &save
      <<: *read
      recipients: principal
      payload: all
      keeps: "note:${lookup.call.writes}"

  create_relations:
    lookup: { call: { call: { relations: "${args.relations}" } } }
    <<: *save

  add_observations:
    lookup: { call: { call: { observations: "${args.observations}" } } }
    <<: *save

  delete_entities, delete_observations, delete_relations:
    effect: irreversible
    recipients: principal
    returns: status

channels:
  resources:
    lookup: *whole
    <<: *read
    cases:
      # Its one resource has a fixed name.
      - { if: "args.method != 'resources/read'", recalls: [], returns: { readers: anyone, trust: record } }
