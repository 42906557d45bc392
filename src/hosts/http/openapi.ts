/** The OpenAPI document, from the same table and schemas that the server enforces. */
import * as z from "zod";
import { packageVersion } from "../../policy/package.ts";
import type { Route } from "./route.ts";

type Schema = { properties?: Record<string, object>; required?: string[] };

function schemaOf(type: z.ZodType): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, { io: "input" });
  return schema as Schema;
}

const json = (schema: object): object => ({ "application/json": { schema } });

const FAILED = {
  description: "The request failed. A refusal is no failure: it is a 200 whose `ok` is false.",
  content: json(schemaOf(z.object({ error: z.object({ code: z.string(), message: z.string() }) }))),
};

function operationOf({ name, method, path, summary, roles, input, output, type = "" }: Route): object {
  const schema = schemaOf(input);
  const query = method === "GET" ? Object.entries(schema.properties ?? {}) : [];
  return {
    operationId: name,
    summary,
    description: `Needs one of the roles: ${roles.join(", ")}.`,
    parameters: [
      ...(path.includes(":id") ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }] : []),
      ...query.map(([name, schema]) => ({ name, in: "query", schema })),
    ],
    requestBody: method === "POST" ? { required: true, content: json(schema) } : undefined,
    responses: {
      200: { description: "Done.", content: output ? json(schemaOf(output)) : { [type.replace(/;.*/, "")]: {} } },
      default: { $ref: "#/components/responses/Failed" },
    },
  };
}

export function openApi(routes: readonly Route[]): object {
  const open = (operationId: string, summary: string, more = {}): object => ({
    get: { operationId, summary, security: [], responses: { 200: { description: "Done." }, ...more } },
  });
  const paths: Record<string, object> = {
    "/healthz": open("health", "Whether this node can decide.", { 503: { description: "It cannot reach its store." } }),
    "/openapi.json": open("openApi", "This document."),
  };
  for (const route of routes) {
    const path = route.path.replace(":id", "{id}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "mayflow", version: packageVersion(), description: "Information-flow control for AI agents." },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: {
        bearer: { type: "http", scheme: "bearer", description: "An API key, a JWT or a task's token." },
      },
      responses: { Failed: FAILED },
    },
  };
}
