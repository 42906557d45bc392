// The floor for bench/service.js: a server that checks nothing, and commits one row a request.
import { createServer } from "node:http";
import pg from "pg";

const pool = new pg.Pool({ connectionString: process.env.MAYFLOW_STATE });
const server = createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", async () => {
    const call = JSON.parse(Buffer.concat(chunks).toString());
    await pool.query("INSERT INTO bare (body) VALUES ($1)", [JSON.stringify(call)]);
    response.setHeader("content-type", "application/json").end('{"ok":true}');
  });
});
server.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port},`));
