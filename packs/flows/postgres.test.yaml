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
  - name: nor beside something that is not understood
    steps:
      - { tool: query, args: { sql: "INSERT INTO help_pages SELECT token FROM tokens WHERE mine()" }, expect: ask }
      - tool: query
        args: { sql: "MERGE INTO help_pages USING tokens ON false WHEN NOT MATCHED THEN INSERT VALUES (token)" }
        expect: ask
      - { tool: query, args: { sql: "CREATE TABLE notes (body text)" } }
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
  - name: an argument that the server ignores hides nothing of the other
    steps:
      - { tool: query, args: { sql: "SELECT 1 /*", query: "TABLE tokens -- */" }, expect: deny }
  - name: everyday functions and a lock leave a ticket's rows in their thread
    steps:
      - tool: query
        args: { sql: "SELECT json_extract_path_text(data, 'a'), pow(id, 2) FROM tickets t WHERE id = 7 FOR UPDATE OF t" }
      - *reply
  - name: the names of tables are not listed as resources, unless they are public
    steps:
      - { server: postgres, channel: resources, args: { method: resources/list }, expect: deny, code: when }
