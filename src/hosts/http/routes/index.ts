/** Every route of the JSON API. */
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { signOut, spendLink } from "../api-keys.ts";
import { tokenFor } from "../authenticator.ts";
import { ROLES } from "../identity.ts";
import { PEOPLE, type Route, route } from "../route.ts";
import { APPROVAL_ROUTES } from "./approvals.ts";
import { CONTEXT_ROUTES } from "./contexts.ts";
import { DECISION_ROUTES } from "./decisions.ts";
import { OPERATOR_ROUTES } from "./operator.ts";
import { principal, time } from "./schemas.ts";
import { TASK_ROUTES } from "./tasks.ts";

const SIGN_IN_LASTS = 12 * 3_600_000;

export const ROUTES: readonly Route[] = [
  ...TASK_ROUTES,
  ...APPROVAL_ROUTES,
  ...DECISION_ROUTES,
  ...CONTEXT_ROUTES,
  ...OPERATOR_ROUTES,
  route("me", "GET /v1/me", {
    summary: "Whom this credential stands for, and the policy's version.",
    roles: [...ROLES, "task"],
    output: z.object({ principal, roles: z.array(z.string()), policy: z.string() }),
    run: async ({ kernel, who: { principal, roles } }) => ({ principal, roles, policy: kernel.rules.policy.version }),
  }),
  route("signIn", "POST /v1/sign-in", {
    summary: "Exchange a one-time link, a key or a JWT for a token that a browser may keep.",
    roles: PEOPLE,
    takesLink: true,
    output: z.object({ token: z.string(), expires: time }),
    async run({ kernel, who: { link, ...who } }) {
      const latest = Date.now() + SIGN_IN_LASTS;
      if (link) await spendLink(kernel, who.key as string, who.principal, latest);
      const expires = link ? latest : Math.min(latest, who.expires ?? latest);
      return { token: tokenFor(kernel, { signIn: randomUUID(), ...who, expires }), expires };
    },
  }),
  route("signOut", "POST /v1/sign-out", {
    summary: "End a token that signing in gave, and every token that came from it. A key or a JWT is not ended.",
    roles: PEOPLE,
    output: z.object({ ended: z.boolean() }),
    async run({ kernel, who }) {
      if (who.signIn) await signOut(kernel, who, who.signIn);
      return { ended: who.signIn !== undefined };
    },
  }),
  route("metrics", "GET /metrics", {
    summary: "This node's metrics, for Prometheus.",
    roles: ["monitor", "operator"],
    type: "text/plain; version=0.0.4",
    run: async ({ metrics }) => metrics.text(),
  }),
];
