/**
 * Signed envelopes: a JWS that binds a label to one payload, one audience and a few minutes. What carries them is
 * elsewhere. A peer's word counts only as far as the policy's `envelopes` says, and its silence counts for nothing.
 */

import { hash } from "node:crypto";
import { Task } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { joinAll, type Label, label, lowerTrust, restrict } from "../../core/label.ts";
import { canonicalJson } from "../../data/data.ts";
import {
  type Admitted,
  FROM_CONTEXT,
  type Kernel,
  type Port,
  type Provenance,
  type Refused,
} from "../../kernel/port.ts";
import { UNSAFE_attested } from "../../kernel/unsafe.ts";
import { own } from "../../policy/evaluate.ts";
import type { Peer } from "../../policy/types.ts";
import { verifySigned } from "../../store/keys.ts";
import { type Claims, isClaims } from "./claims.ts";
import { signerOf } from "./envelope-keys.ts";

/** What travels. Only a service that the policy lists under `envelopes` gets, and must give, an envelope. */
export interface AgentMessage {
  readonly payload: unknown;
  readonly envelope?: string;
}

const TYPE = "mayflow-envelope";
const LIFETIME_SECONDS = 300;
const MAX_LENGTH = 8 * 1024 * 1024;

/** Of the payload as JSON carries it. */
const digestOf = (payload: unknown): string =>
  hash("sha256", canonicalJson(JSON.parse(JSON.stringify(payload ?? null))), "base64url");

export const peersOf = ({ rules }: Kernel, role: Peer["role"]): Peer[] =>
  rules.policy.envelopes?.peers.filter((peer) => peer.role === role) ?? [];

/** The label is that of the admitted call: the caller has no say in it. */
async function sign(port: Port, { ticket }: Admitted, to: Peer, payload: unknown, re?: string): Promise<string> {
  const { kernel, principal, purpose } = port;
  const { control, argumentsLabel, reads } = port.describe(ticket);
  const turn = await port.turn();
  return (await signerOf(kernel)).sign(TYPE, {
    iss: kernel.rules.policy.envelopes?.name as string,
    aud: to.name,
    exp: Math.floor(Date.now() / 1000) + LIFETIME_SECONDS,
    jti: ticket.decision,
    re,
    principal,
    purpose,
    policy: kernel.rules.policy.version,
    context: turn.scope,
    digest: digestOf(payload),
    label: joinAll([control ?? turn.label, argumentsLabel, reads]),
  } satisfies Claims);
}

/** What a peer has signed need not be JSON, and a payload may nest too deeply to be written out again. */
function orNull<T>(read: () => T): T | null {
  try {
    return read();
  } catch {
    return null;
  }
}

/** The claims, or why they do not count. */
function verify(kernel: Kernel, from: readonly Peer[], envelope: unknown, payload: unknown): [Peer, Claims] | string {
  if (typeof envelope !== "string") return "is missing";
  if (envelope.length > MAX_LENGTH) return "is larger than 8 MB";
  for (const peer of from) {
    for (const x of peer.keys) {
      const claims = orNull(() => verifySigned(TYPE, envelope, { kty: "OKP", crv: "Ed25519", x }));
      if (own(claims, "iss") !== peer.name) continue;
      if (!isClaims(claims)) return "says what this version of mayflow cannot read";
      if (claims.aud !== kernel.rules.policy.envelopes?.name) return "is meant for another service";
      if (Date.now() >= claims.exp * 1000) return "has expired";
      return claims.digest === orNull(() => digestOf(payload)) ? [peer, claims] : "belongs to another payload";
    }
  }
  return 'is not signed by a key that the policy lists for its sender under "envelopes"';
}

/**
 * A server may be sent what it yielded itself, and `source` is how that is known. So a foreign restriction takes the
 * name of the local call that brought it, whatever it was called at home.
 */
const adopt = (peer: Peer, { trust, restrictions }: Label, source: string): Label =>
  joinAll([
    label(lowerTrust(trust, peer.trust)),
    ...restrictions.map((each) => label("task", [restrict({ ...each, source })])),
  ]);

export interface Request {
  readonly envelope: string;
  /** What `settle` may know of a reply. One with no valid envelope is readable by nobody: its label is unknown. */
  provenance(reply?: { readonly payload?: unknown; readonly envelope?: unknown }): Provenance;
}

/** Signs an admitted call to a callee. Gives nothing if the policy lists none by this name. */
export async function signRequest(
  port: Port,
  admitted: Admitted,
  to: string,
  payload: unknown,
): Promise<Request | undefined> {
  const { kernel, principal } = port;
  const peer = peersOf(kernel, "callees").find(({ name }) => name === to);
  if (!peer) return undefined;
  const source = port.describe(admitted.ticket).contract.key;
  return {
    envelope: await sign(port, admitted, peer, payload),
    provenance(reply) {
      const found = verify(kernel, [peer], own(reply, "envelope"), own(reply, "payload"));
      if (typeof found !== "string" && found[1].re === admitted.ticket.decision)
        return UNSAFE_attested(adopt(peer, found[1].label, source));
      const unreadable = label("external", [{ owner: principal.id, readers: [], source, sealed: true }]);
      return { kind: "stricter", label: unreadable };
    },
  };
}

export interface Received {
  /** It acts for the principal who began the caller's task, for the same purpose, under the payload's label. */
  readonly task: Task;
  /** The caller's name under `envelopes.callers`. */
  readonly from: string;
  readonly payload: unknown;
  /** Checks a reply against the caller and the principal, fills in its handles and signs it. Send `message` as JSON. */
  reply(payload: unknown): Promise<{ readonly ok: true; readonly message: Required<AgentMessage> } | Refused>;
}

/** Whoever sees a request could otherwise send it again, and have its effects repeated and its answer made anew. */
function isFirstUse(kernel: Kernel, { name }: Peer, jti: string, exp: number): Promise<boolean> {
  const key = kernel.digest(JSON.stringify([name, jti]));
  return kernel.table("heard/").change(async (rows) => {
    if (await rows.read(key)) return false;
    rows.write(key, { expires: exp * 1000 });
    return true;
  });
}

/** Starts a task for whoever began the caller's, in a context that holds the envelope's label. */
export async function openRequest(
  kernel: Kernel,
  task: string | undefined,
  envelope: unknown,
  payload: unknown,
): Promise<Received> {
  const found = verify(kernel, peersOf(kernel, "callers"), envelope, payload);
  const refuse = (why: string) => new MayflowError("bad_envelope", `The call's envelope ${why}, so nothing was done.`);
  if (typeof found === "string") throw refuse(found);
  const [peer, { principal, purpose, context, jti, re, exp, label: theirs }] = found;
  if (re !== undefined) throw refuse("is that of a reply");
  if (!(await isFirstUse(kernel, peer, jti, exp))) throw refuse("has been used already");
  const caller = `agent:${peer.name}`;
  const options = { principal, purpose, conversation: `${caller}:${context}`, audience: [caller] };
  const port = await kernel.start(task, options);
  await port.taint(adopt(peer, theirs, "#agent"), "#agent", jti);
  return {
    task: new Task(port),
    from: peer.name,
    payload,
    async reply(text) {
      const admitted = await port.admitAsking({ channel: "answer", args: { text } }, FROM_CONTEXT, "shown");
      if (!admitted.ok) return admitted;
      const message = {
        payload: admitted.args.text,
        envelope: await sign(port, admitted, peer, admitted.args.text, jti),
      };
      await port.settle(admitted.ticket, { value: undefined });
      return { ok: true, message };
    },
  };
}
