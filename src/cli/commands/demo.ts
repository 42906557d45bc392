/** `mayflow demo`: what `npm start` runs. */
import { Command } from "commander";

export const command: Command = new Command("demo").action(async () => (await import("../../demo/run.ts")).runDemo());
