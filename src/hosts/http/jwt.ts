/** Identities from an OpenID Connect provider, or any issuer of JWTs that publishes its keys. */
import { createLocalJWKSet, createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { MayflowError } from "../../core/errors.ts";
import { own } from "../../policy/evaluate.ts";
import { fromData } from "../../policy/names.ts";
import { readText } from "../../policy/text.ts";
import type { VerifyJwt } from "./authenticator.ts";
import { type Claims, ROLES, unauthenticated } from "./identity.ts";

export interface JwtOptions {
  readonly issuer: string;
  readonly audience: string;
  /** A file or a URL. Default: what the issuer's discovery document names. */
  readonly jwks?: string;
  /** Default: `email` if `email_verified`, else `sub`. */
  readonly principalClaim?: string;
  readonly tenantClaim?: string;
  readonly rolesClaim?: string;
}

/** Its keys came late, not at all, or as something else. That says nothing of the token. */
const ISSUER_FAULTS = ["ERR_JWKS_TIMEOUT", "ERR_JOSE_GENERIC", "ERR_JWKS_INVALID"];
const FOR_ITSELF = ["host", "agent", "monitor"];

/** Anybody on the path could swap keys that came in the clear. */
export function secureUrl(text: string, what: string): URL {
  const url = URL.parse(text);
  const isLocal = url?.protocol === "http:" && ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
  if (url?.username || url?.password) throw new MayflowError("misuse", `${what} cannot hold a login or a password.`);
  if (url && (url.protocol === "https:" || isLocal)) return url;
  throw new MayflowError("misuse", `${what} must be an https URL, or an http one on loopback.`);
}

async function discover(issuer: string): Promise<string> {
  const url = secureUrl(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`, "The issuer");
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  const document: unknown = await response.json();
  if (own(document, "issuer") !== issuer) throw new Error(`${url} names another issuer`);
  return String(own(document, "jwks_uri"));
}

async function keysOf({ issuer, jwks }: JwtOptions): Promise<JWTVerifyGetKey> {
  try {
    if (jwks && !jwks.includes("://")) return createLocalJWKSet(JSON.parse(readText(jwks, "the issuer's keys")));
    return createRemoteJWKSet(secureUrl(jwks ?? (await discover(issuer)), "The address of the issuer's keys"));
  } catch (cause) {
    if (cause instanceof MayflowError) throw cause;
    const why = (cause as Error).message;
    throw new MayflowError("misuse", `The issuer's keys cannot be had (${why}). Check --issuer and --jwks.`, { cause });
  }
}

/** A claim's name may itself hold dots, as a URL does. Otherwise they lead into nested claims. */
const claim = (payload: JWTPayload, name: string): unknown =>
  own(payload, name) ?? name.split(".").reduce<unknown>(own, payload);

/** A claim is data: it can name one person, and never a group or a pattern. */
function personIn(payload: JWTPayload, name: string | undefined): string {
  const verified = payload.email_verified === true;
  // Entra ID sends no `email_verified`, and `xms_edov` only if asked. Naming the claim says that the issuer controls it.
  const isDoubted = [payload.email_verified, payload.xms_edov].some(
    (flag) => flag !== undefined && `${flag}` !== "true",
  );
  if (name === "email" && isDoubted) throw unauthenticated("The JWT's address is not verified.");
  // A subject that looks like an address is not thereby that mailbox.
  const names = name || verified ? fromData("", claim(payload, name ?? "email")) : fromData("user", payload.sub);
  const [id, other] = names ?? [];
  if (id && !other && id !== "user:") return id;
  throw unauthenticated(`The JWT's claim "${name ?? (verified ? "email" : "sub")}" does not name one person.`);
}

function claimsIn(payload: JWTPayload, options: JwtOptions): Claims {
  const { principalClaim, tenantClaim, rolesClaim = "roles" } = options;
  const listed = claim(payload, rolesClaim);
  const granted = typeof listed === "string" ? listed.split(" ") : [listed].flat();
  const named = ROLES.filter((role) => granted.includes(`mayflow:${role}`));
  // A model may get hold of an agent's token, so whatever else its person may do stays out of it.
  const roles: Claims["roles"] = named.includes("agent") ? ["agent"] : named;
  const tenant = tenantClaim === undefined ? undefined : claim(payload, tenantClaim);
  // With no tenant, a role that acts for others would reach beyond any one. Only an operator is meant to.
  const mayHaveNone = !tenantClaim || roles.includes("operator") || roles.every((role) => FOR_ITSELF.includes(role));
  if (typeof tenant !== "string" && (tenant !== undefined || !mayHaveNone))
    throw unauthenticated(`The JWT's claim "${tenantClaim}" does not name one tenant.`);
  const id = personIn(payload, principalClaim);
  const expires = (payload.exp as number) * 1000;
  return { principal: { id, tenant }, roles, credential: `jwt ${payload.sub ?? id}`, expires };
}

export async function jwtVerifier(options: JwtOptions): Promise<VerifyJwt> {
  const rules = { issuer: options.issuer, audience: options.audience, requiredClaims: ["exp"], clockTolerance: 5 };
  const keys = await keysOf(options);
  return async (token) => {
    const { payload } = await jwtVerify(token, keys, rules).catch((error) => {
      const code = error instanceof errors.JOSEError ? error.code : undefined;
      if (!code || ISSUER_FAULTS.includes(code))
        throw new MayflowError("issuer_unavailable", "The issuer's keys could not be fetched. Try again.");
      throw unauthenticated(`The JWT is not valid here (${error.claim ? `its claim "${error.claim}"` : code}).`);
    });
    return claimsIn(payload, options);
  };
}
