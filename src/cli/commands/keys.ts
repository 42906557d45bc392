/** `mayflow keys`: the service's credentials, and the keys that sign envelopes. */
import { Command, Option } from "commander";
import { open } from "../../api/flow.ts";
import { envelopeKeys, rotateEnvelopeKeys } from "../../hosts/boundaries/envelope-keys.ts";
import { createKey, createLink, type KeyOptions, listKeys, revokeKey } from "../../hosts/http/api-keys.ts";
import { ROLES, type Role } from "../../hosts/http/identity.ts";
import { origin, SERVICE_PORT, wholeNumber } from "../../hosts/http/options.ts";
import { misuse, policyOption, print, printVisible, stateOption, withStore } from "../options.ts";

interface Options {
  readonly state?: string;
  readonly role: readonly Role[];
  readonly tenant?: string;
  readonly days?: number;
  readonly task?: string;
  readonly conversation?: string;
  readonly url: string;
}

const holderOf = (id: string, { role, tenant }: Options): KeyOptions => ({ principal: { id, tenant }, roles: role });

export const command: Command = new Command("keys");

const subcommand = (name: string, description: string): Command =>
  command.command(name).description(description).addOption(stateOption());

const issuing = (name: string, description: string, roles: readonly Role[]): Command =>
  subcommand(name, description)
    .argument("<principal>", "the person or service that it stands for")
    .addOption(new Option("--role <roles...>", "what it may do").choices(roles).makeOptionMandatory())
    .option("--tenant <name>", "their tenant, if the policy does not say");

issuing("create", "make an API key, and print it this once", ROLES)
  .option("--days <number>", "how long it lasts (default: until revoked)", wholeNumber(1, 36_500))
  .option("--task <name>", "for an agent: its task (default: the policy's)")
  .option("--conversation <id>", "for an agent: its conversation (default: gateway)")
  .action((id: string, options: Options) =>
    withStore(options, async (kernel) => {
      const { days, task, conversation } = options;
      const holder = holderOf(id, options);
      // A task that the policy lacks is found now, rather than by the agent.
      if (options.role.includes("agent")) kernel.rejoin(task, { ...holder, conversation });
      else if ((task ?? conversation) !== undefined)
        throw misuse("--task and --conversation limit only an agent's key (--role agent). Leave them out.");
      const expires = days && Date.now() + days * 86_400_000;
      print(await createKey(kernel, { ...holder, expires, binding: { task, conversation } }));
    }),
  );

issuing("link", "print a one-time link that signs a person in to the console", ["approver", "auditor", "operator"])
  .option("--url <url>", "the service's address", origin, `http://127.0.0.1:${SERVICE_PORT}`)
  .action((id: string, options: Options) =>
    withStore(options, async (kernel) => print(await createLink(kernel, options.url, holderOf(id, options)))),
  );

subcommand("list", "list the keys and sign-ins that are in force").action((options: Options) =>
  withStore(options, async (kernel) => {
    const lines = (await listKeys(kernel)).map(({ id, principal, roles, expires, link }) => {
      const whose = principal.tenant ? `${principal.id} of ${principal.tenant}` : principal.id;
      const until = expires ? `, until ${new Date(expires).toISOString().slice(0, 16)}Z` : "";
      return `${id}  ${link ? "sign-in" : "key"} for ${whose}, as ${roles.join(" and ")}${until}`;
    });
    printVisible(...(lines.length > 0 ? lines : ["There is no key."]));
  }),
);

subcommand("revoke", "end a key or a sign-in, and every token that came from it")
  .argument("<id>", 'as "mayflow keys list" shows it')
  .action(async (id: string, options: Options) => {
    await withStore(options, (kernel) => revokeKey(kernel, id));
    print("Revoked. Every node stops accepting it within a second.");
  });

subcommand("envelope", 'print this service\'s public keys, for other services to list under "envelopes"')
  .addOption(policyOption())
  .option("--rotate", "start signing with the next key, and make a new next one")
  .action(async ({ policy, state, rotate }: { policy: string; state?: string; rotate?: boolean }) => {
    // Peers need these before the service first runs, so this makes the store if there is none.
    const flow = await open(policy, { state });
    const keys = await (rotate ? rotateEnvelopeKeys(flow) : envelopeKeys(flow)).finally(() => flow.close());
    print(`keys: ${JSON.stringify(keys)}`);
  });
