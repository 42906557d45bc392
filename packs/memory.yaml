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

  # What is left tells what was chosen.
  delete_observations:
    lookup: { call: { call: { names: "${args.deletions.map(each, each.entityName)}" } } }
    <<: &delete
      effect: irreversible
      recipients: principal
      keeps: "note:${lookup.call.writes}"
      returns: status

  delete_relations:
    lookup: { call: { call: { names: "${args.relations.map(each, [each.from, each.to])}" } } }
    <<: *delete

  # Their relations go too.
  delete_entities:
    lookup: { call: { call: { names: "${args.entityNames}" } } }
    <<: *delete
    keeps: ["note:${lookup.call.writes}", "note:${lookup.call.related}"]

channels:
  resources:
    lookup: *whole
    <<: *read
    cases:
      # Its one resource has a fixed name.
      - { if: "args.method != 'resources/read'", recalls: [], returns: { readers: anyone, trust: record } }
