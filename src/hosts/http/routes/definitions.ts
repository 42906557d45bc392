/** Changes to MCP servers and their tools that the gateway holds back. They bear on every tenant, so are the operator's. */
import * as z from "zod";
import { Definitions } from "../../mcp/definitions.ts";
import { notFound } from "../identity.ts";
import { type Route, route } from "../route.ts";
import { nothing } from "./schemas.ts";

export const DEFINITION_ROUTES: readonly Route[] = [
  route({
    name: "listDefinitions",
    method: "GET",
    path: "/v1/definitions",
    summary: "The changes that are held. Nobody has checked their text: show it to no model.",
    roles: ["operator"],
    input: nothing,
    output: z.object({
      held: z.array(z.looseObject({ id: z.string(), server: z.string(), kind: z.string(), name: z.string() })),
    }),
    run: async ({ kernel }) => ({ held: await new Definitions(kernel).held() }),
  }),
  route({
    name: "acceptDefinition",
    method: "POST",
    path: "/v1/definitions/:id/accept",
    summary: "Accept one held change, exactly as it was listed.",
    roles: ["operator"],
    input: nothing,
    output: z.object({ accepted: z.string() }),
    async run({ kernel, who, id }) {
      const definitions = new Definitions(kernel);
      const change = (await definitions.held()).find((each) => each.id === id);
      if (!change) throw notFound("held change");
      await definitions.accept(change, who.principal.id);
      return { accepted: id };
    },
  }),
];
