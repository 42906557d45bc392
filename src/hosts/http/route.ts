/** A route as data. One table of these gives the server its checks, and the OpenAPI document its content. */

import * as z from "zod";
import type { Kernel } from "../../kernel/port.ts";
import type { Authenticated } from "./authenticator.ts";
import type { Role } from "./identity.ts";
import type { Metrics } from "./metrics.ts";

export interface Context<Input> {
  readonly kernel: Kernel;
  readonly metrics: Metrics;
  readonly who: Authenticated;
  /** The path's `:id`. */
  readonly id: string;
  /** The body of a POST, or the query of a GET. */
  readonly input: Input;
}

export interface Route<Input = unknown> {
  readonly name: string;
  readonly method: "GET" | "POST";
  readonly path: string;
  readonly summary: string;
  /** Any one of these will do. */
  readonly roles: readonly Role[];
  /** A sign-in link may be used for it. */
  readonly takesLink?: boolean;
  /** For a body that may be larger than most. */
  readonly mostBytes?: number;
  readonly input: z.ZodType<Input>;
  /** Absent for plain text. */
  readonly output?: z.ZodType;
  /** The media type of that text. */
  readonly type?: string;
  run(context: Context<Input>): Promise<object | string>;
}

const NOTHING = z.strictObject({});

type Definition<Input> = Omit<Route<Input>, "name" | "method" | "path" | "input"> &
  Partial<Pick<Route<Input>, "input">>;

/** Types `run` by the route's own input. One that states none takes none. */
export function route<Input>(name: string, at: `${Route["method"]} /${string}`, definition: Definition<Input>): Route {
  const [method, path] = at.split(" ") as [Route["method"], string];
  return { name, method, path, input: NOTHING, ...definition };
}

/** The roles of people, who may use the console. */
export const PEOPLE: readonly Role[] = ["host", "approver", "auditor", "operator"];
