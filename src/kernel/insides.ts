/** What stands behind each `Kernel` and `Port`. `port.ts` fills these, and only `unsafe.ts` reads them. */
import type { Engine, Session } from "./state/engine.ts";

export const engines = new WeakMap<object, Engine>();
export const sessions = new WeakMap<object, Session>();
