// Loaded into a real server before it starts: sends whatever it would ask over HTTPS to the test's mock instead.
import http from "node:http";
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";

const { MOCK_SERVICE } = process.env;
const realFetch = globalThis.fetch;

globalThis.fetch = (address, options) => {
  const { pathname, search } = new URL(address);
  return realFetch(MOCK_SERVICE + pathname + search, options);
};
https.request = ({ method, path, headers }, onResponse) =>
  http.request(MOCK_SERVICE + path, { method, headers }, onResponse);
syncBuiltinESMExports();
