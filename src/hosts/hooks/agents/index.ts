/** The hosts, by the names that `mayflow hook` takes. */
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { cursor } from "./cursor.ts";
import { geminiCli } from "./gemini-cli.ts";

export const HOSTS = { "claude-code": claudeCode, codex, cursor, "gemini-cli": geminiCli };

export type HostName = keyof typeof HOSTS;

export const isHostName = (name: string): name is HostName => Object.hasOwn(HOSTS, name);
