/** A person's OAuth login to a remote server: the browser comes back to a listener on loopback that lives for one use. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams, OAuthError, OAuthErrorCode } from "@modelcontextprotocol/client";
import { MayflowError } from "../../../core/errors.ts";
import { atMost, deferred } from "../wait.ts";
import { expand, type RemoteConfig } from "./config.ts";
import { fetchByProxy } from "./fetch-by-proxy.ts";
import { Credentials, oauthProvider, scopeUnion } from "./oauth.ts";
import { endpointOf } from "./remote.ts";

const PATIENCE_MS = 10 * 60_000;

/** The server's refusal of a request with no token says where its metadata is, and which scope it wants. */
async function challengeOf(url: URL, headers: Headers) {
  headers.set("content-type", "application/json");
  headers.set("accept", "application/json, text/event-stream");
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" });
  const response = await fetchByProxy(url, { method: "POST", headers, body, redirect: "manual" });
  await response.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(response);
  return { serverUrl: url, resourceMetadataUrl, scope };
}

function causeOf(error: unknown): string {
  if (error instanceof MayflowError) return error.message;
  if (error instanceof TypeError) return "the server could not be reached";
  const code = error instanceof OAuthError && Object.values(OAuthErrorCode).find((code) => code === error.code);
  if (code) return `the authorisation server answered ${code}`;
  return 'the server offers no OAuth that a new client can use; give it "headers", or "oauth": { "clientId": ... }';
}

/** Gives the address to which the browser comes back. A client that was registered beforehand must keep to its own. */
async function listenForCallback(listener: Server, { oauth = {} }: RemoteConfig): Promise<string> {
  const written = expand(oauth.redirectUri ?? "http://127.0.0.1/callback");
  const address = URL.parse(written);
  if (!address) throw new MayflowError("login_failed", 'its "redirectUri" is not an address');
  const host = address.hostname === "[::1]" ? "::1" : "127.0.0.1";
  const port = Number(oauth.callbackPort ?? address.port);
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw new MayflowError("login_failed", 'its "callbackPort" is not a port');
  await once(listener.listen(port, host), "listening").catch(() => {
    throw new MayflowError("login_failed", "the port for its callback is in use");
  });
  if (address.port !== "" || address.protocol !== "http:") return written;
  address.port = String((listener.address() as AddressInfo).port);
  return address.href;
}

/** `show` gets the address that the person must open. An earlier login stays until this one has succeeded. */
export async function logIn(config: RemoteConfig, state: string, show: (url: URL) => void): Promise<void> {
  const nonce = randomBytes(24).toString("base64url");
  const callback = deferred<URLSearchParams>();
  const listener = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split("?")[1]);
    const ours = query.get("state") === nonce;
    response.writeHead(ours ? 200 : 400, { "content-type": "text/plain", connection: "close" });
    response.end(ours ? "You can go back to the terminal." : "This is not the login that mayflow started.");
    if (ours) callback.resolve(query);
  });
  try {
    const draft = { redirect: await listenForCallback(listener, config) };
    const unsaved = { read: () => draft, save: (change: object) => void Object.assign(draft, change) };
    const begin = (address: URL) => {
      unsaved.save({ scope: address.searchParams.get("scope") ?? undefined });
      show(address);
    };
    const provider = { ...oauthProvider(config, unsaved, begin), state: () => nonce };
    const { url, headers } = endpointOf(config);
    const credentials = new Credentials(state, config);
    const found = await challengeOf(url, headers);
    const { scope: wanted, tokens } = credentials.read();
    const scope = scopeUnion(config.oauth?.scopes?.join(" ") ?? found.scope, wanted && tokens?.scope, wanted);
    const challenge = { ...found, scope, fetchFn: fetchByProxy };
    await auth(provider, challenge);
    const query = await atMost(PATIENCE_MS, callback.promise);
    const authorizationCode = query?.get("code");
    if (!authorizationCode) throw new MayflowError("login_failed", query ? "access was refused" : "nobody finished it");
    await auth(provider, { ...challenge, authorizationCode, iss: query?.get("iss") ?? undefined });
    credentials.save(draft);
  } catch (cause) {
    throw new MayflowError("login_failed", `The login failed: ${causeOf(cause)}.`, { cause });
  } finally {
    listener.close();
  }
}
