/** OAuth towards a remote server. The SDK speaks the protocol; this keeps what it needs between runs. */
import { hash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  type AuthProvider,
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { expand, type RemoteConfig } from "./config.ts";

interface Saved {
  readonly client?: Awaited<ReturnType<OAuthClientProvider["clientInformation"]>>;
  readonly tokens?: Awaited<ReturnType<OAuthClientProvider["tokens"]>>;
  readonly discovery?: OAuthDiscoveryState;
  readonly redirect?: string;
  /** The scopes that the last login asked for, and those that the server has missed since. */
  readonly scope?: string;
}

export const scopeUnion = (...scopes: (string | undefined)[]): string | undefined =>
  [...new Set(scopes.join(" ").split(/\s+/).filter(Boolean))].join(" ") || undefined;

/** One server's login, in a file that only its user can read. Keyed by address, so a token never follows a name. */
export class Credentials {
  readonly #file: string;

  constructor(state: string, config: RemoteConfig) {
    this.#file = join(state, "logins", `${hash("sha256", expand(config.url)).slice(0, 32)}.json`);
  }

  read(): Saved {
    return existsSync(this.#file) ? JSON.parse(readFileSync(this.#file, "utf8")) : {};
  }

  save(change: Saved): void {
    const draft = `${this.#file}.${randomUUID()}`;
    mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
    writeFileSync(draft, JSON.stringify({ ...this.read(), ...change }), { mode: 0o600 });
    renameSync(draft, this.#file);
  }

  /** The next login asks for this scope as well as for those that it had. */
  want(scope: string | undefined): void {
    this.save({ scope: scopeUnion(this.read().scope, scope) });
  }

  forget(): void {
    rmSync(this.#file, { force: true });
  }
}

export function oauthProvider(
  config: RemoteConfig,
  credentials: Pick<Credentials, "read" | "save">,
  redirectToAuthorization: (url: URL) => void,
): OAuthClientProvider {
  const { clientId, clientSecret, resource } = config.oauth ?? {};
  const given = clientId
    ? { client_id: expand(clientId), client_secret: clientSecret && expand(clientSecret) }
    : undefined;
  const redirectUrl = credentials.read().redirect ?? "";
  let verifier = "";
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "mayflow",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    // The SDK's warnings quote the authorisation server's words.
    sdkLogger: { warn() {} },
    clientInformation: () => credentials.read().client ?? given,
    saveClientInformation: (client) => credentials.save({ client }),
    tokens: () => credentials.read().tokens,
    saveTokens: (tokens) => credentials.save({ tokens }),
    discoveryState: () => credentials.read().discovery,
    saveDiscoveryState: (discovery) => credentials.save({ discovery }),
    invalidateCredentials: (what) =>
      credentials.save(what === "client" ? { client: undefined } : { tokens: undefined }),
    codeVerifier: () => verifier,
    saveCodeVerifier: (code) => {
      verifier = code;
    },
    redirectToAuthorization,
    validateResourceURL: resource ? async () => new URL(expand(resource)) : undefined,
  };
}

/** Refreshes in progress, by address. A refresh token may be good for one use, so calls that fail together share one. */
const refreshing = new Map<string, Promise<unknown>>();

/** Uses the saved login, and refreshes it once when it is rejected. It never starts a login: a person does that. */
export function refreshingProvider(config: RemoteConfig, credentials: Credentials): AuthProvider {
  let sent: string | undefined;
  return {
    async token() {
      sent = credentials.read().tokens?.access_token;
      return sent;
    },
    async onUnauthorized({ response, serverUrl, fetchFn }) {
      const { tokens } = credentials.read();
      if (tokens && tokens.access_token !== sent) return;
      if (!tokens?.refresh_token) throw new UnauthorizedError();
      const refresh =
        refreshing.get(serverUrl.href) ??
        auth(
          oauthProvider(config, credentials, () => {}),
          { serverUrl, fetchFn, resourceMetadataUrl: extractWWWAuthenticateParams(response).resourceMetadataUrl },
        ).finally(() => refreshing.delete(serverUrl.href));
      refreshing.set(serverUrl.href, refresh);
      const outcome = await refresh.catch((error) => (error instanceof OAuthError ? "REFUSED" : "FAILED"));
      if (outcome === "AUTHORIZED") return;
      // An authorisation server that is only down has not ended the login.
      throw outcome === "REFUSED" || !credentials.read().tokens ? new UnauthorizedError() : new Error("No new token.");
    },
  };
}
