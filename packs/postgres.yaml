description: A PostgreSQL database, through @modelcontextprotocol/server-postgres or postgres-mcp.

# Tables are written NAME or SCHEMA.NAME. What an unlisted one holds may go to the principal, and back into that table.
with:
  public: [] # anyone may read these
  shared: [] # the group `colleagues` may read these
  secret: [] # no standing permission releases these
  trusted: [] # no outsider's text gets into these
  # Tables whose rows each belong to one outsider's thread, with the column that says which:
  # { tickets: id, messages: ticket_id }. Any context may add to a thread what that thread may read.
  threads: {}

groups:
  colleagues: []

resolvers:
  query: { builtin: postgres-query }
  stated: { builtin: stated }

tools:
  # The reference server's transaction is read-only, but a query can end it: so every query is judged by its text.
  query, execute_sql, explain_query:
    lookup: { query: { query: { sql: ["${args.sql}", "${args.query}"] } } }
    when:
      - { test: "!lookup.query.touchesFiles", says: it leaves the files of the database's machine alone }
    <<: &read
      recalls: "table:${lookup.query.reads}"
      returns: &rows
        resolve: { stated: "${lookup.query.labels}" }
    cases:
      - if: lookup.query.undetermined
        effect: irreversible
        recipients: anyone
        # It may copy the tables that it names to anywhere.
        reads: { resolve: { stated: "${lookup.query.named}" } }
      # These are pieces of SQL too, which are not parsed.
      - if: size(args.?hypothetical_indexes.orValue([])) > 0
        effect: irreversible
        recipients: anyone
        returns: &strictest { readers: principal, sealed: true, trust: external }
      - if: size(lookup.query.writes) > 0 && lookup.query.replies
        <<: &write
          recipients: ["group:${lookup.query.groups}", "table:${lookup.query.tables}", "thread:${lookup.query.threads}"]
          reads: *rows
          keeps: "table:${lookup.query.writes}"
        payload: all
      - { if: size(lookup.query.writes) > 0, <<: *write }

  # The names of tables and columns have the label of the table that lists them.
  list_schemas, list_objects, get_object_details:
    lookup: &names { query: { query: { sql: TABLE information_schema.columns } } }
    <<: *read

  # These show other sessions' queries, or samples of any table.
  get_top_queries, analyze_workload_indexes, analyze_db_health:
    returns: *strictest

  # Its queries are not parsed.
  analyze_query_indexes: { effect: irreversible, recipients: anyone, returns: *strictest }

channels:
  resources:
    lookup: *names
    <<: *read
    cases:
      # A client lists resources by itself, as it starts. They are the names of tables, so private ones are left out.
      - if: args.method == 'resources/list'
        when:
          test: "lookup.query.labels.all(each, 'anyone' in each.readers)"
          says: 'the setting "public" lists information_schema.columns'
        returns: { readers: anyone, trust: record }
