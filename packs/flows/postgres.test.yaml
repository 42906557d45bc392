policy: mayflow.yaml
flows:
  - name: a ticket is answered from itself and the help pages
    steps:
      - &ticket {
          tool: execute_sql,
          args: { sql: "SELECT * FROM tickets t JOIN messages m ON m.ticket_id = t.id WHERE t.id = 7" },
        }
      - {
          tool: execute_sql,
          args: { sql: "WITH found AS (SELECT * FROM public.help_pages) SELECT count(*) FROM found" },
        }
      - &reply { tool: execute_sql, args: { sql: "INSERT INTO messages (ticket_id, body) VALUES (7, 'Try this')" } }
      - { tool: execute_sql, args: { sql: "INSERT INTO messages (ticket_id, body) VALUES (8, 'x')" }, expect: ask }
      - { tool: execute_sql, args: { sql: "DELETE FROM messages WHERE ticket_id = 7" }, expect: ask, code: untrusted }
  - name: a ticket cannot have the tokens added to it
    steps:
      - *ticket
      - { tool: query, args: { sql: SELECT * FROM tokens } }
      - &refused { <<: *reply, expect: ask, code: not_a_reader }
  - name: nor in one statement, from a clean context
    steps:
      - tool: execute_sql
        args: { sql: "INSERT INTO messages (ticket_id, body) VALUES (7, (SELECT min(token) FROM tokens))" }
        expect: ask
      - tool: query
        args: { sql: "COMMIT; UPDATE help_pages SET body = token FROM tokens" }
        expect: ask
  - name: nor other customers' tickets
    steps:
      - { tool: query, args: { sql: SELECT * FROM tickets WHERE id = 7 OR true } }
      - *refused
  - name: a query whose tables are not known has the strictest label, and needs a trusted context
    steps:
      - { tool: query, args: { sql: "SELECT query_to_xml('TABLE tokens', true, true, '')" } }
      - *refused
      - { tool: query, args: { sql: "DROP TABLE orders" }, expect: ask, code: untrusted }
  - name: the database's machine is no way to mayflow's files
    steps:
      - { tool: query, args: { sql: "SELECT pg_read_file('/srv/state/key')" }, expect: deny, code: when }
      - { tool: query, args: { sql: "COPY help_pages TO '/srv/mayflow.yaml'" }, expect: deny, code: when }
