/** Node's `fetch` ignores `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, which the clients that we stand in for obey. */
import { EnvHttpProxyAgent, fetch } from "undici";

let dispatcher: EnvHttpProxyAgent | undefined;

/** People often write a proxy as `host:port`, which curl accepts. */
function proxyIn(variable: string): string | undefined {
  const address = process.env[variable] || process.env[variable.toUpperCase()];
  return address && !address.includes("://") ? `http://${address}` : address;
}

export function fetchByProxy(url: string | URL, init?: RequestInit): Promise<Response> {
  // Many proxies allow a tunnel only to port 443, so plain HTTP goes without one.
  dispatcher ??= new EnvHttpProxyAgent({
    httpProxy: proxyIn("http_proxy"),
    httpsProxy: proxyIn("https_proxy"),
    proxyTunnel: false,
  });
  // undici declares the platform's types again, and TypeScript does not take them for the same.
  return fetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}
