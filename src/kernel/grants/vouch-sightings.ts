/** Finds where a value has been seen: in a prompt, in a trusted field, on a named site, or in a named sender's message. */
import type { EarlierResult, Prompt, Sighting } from "../../core/endorse.ts";
import { join, lowerTrust } from "../../core/label.ts";
import { isLink, spellingsOf, webSpelling } from "../../evidence/links.ts";
import { placeOpenedBy, placesAbove } from "../../evidence/sites.ts";
import type { Words } from "../../evidence/words.ts";
import { bareAddress, fromData } from "../../policy/names.ts";
import type { Prepared } from "../admit/prepare.ts";
import { loadPrompts } from "./prompt.ts";
import { contactsOf, type Directory } from "./vouch-contacts.ts";
import { givenUnder, placeSentBy, sentBy } from "./vouch-links.ts";
import { findVouchers } from "./vouchers.ts";

/** A link rests on the page that gave it, and on the message that led there. */
const bothOf = (message: EarlierResult, page: EarlierResult): EarlierResult => ({
  decision: page.decision,
  trust: lowerTrust(message.trust, page.trust),
  label: join(message.label, page.label),
});

/** For one call. The prompts and the directory are loaded once, and only if they are needed. */
export class Sightings {
  readonly #prepared: Prepared;
  #prompts: readonly Words[] | undefined;
  #directory: Directory | undefined;
  #namedContacts: (readonly [contact: string, prompt: Prompt])[] | undefined;

  constructor(prepared: Prepared) {
    this.#prepared = prepared;
  }

  /** Looks only in the places that `vouch` lists. */
  async of(value: unknown, vouch: readonly string[]): Promise<Sighting[]> {
    if (typeof value !== "string" && typeof value !== "number") return [];
    const found: Sighting[] = [];
    for (const name of vouch) {
      if (name === "prompt") found.push(...(await this.#inPrompts(value)));
      else if (name === "named-site") found.push(...(await this.#onNamedSite(String(value))));
      else if (name === "named-sender") found.push(...(await this.#fromNamedSender(String(value))));
      else found.push(...(await this.#inField(name, String(value))));
    }
    return found;
  }

  /** The latest prompt of which this holds. */
  async #prompt(test: (words: Words) => boolean): Promise<Prompt | undefined> {
    this.#prompts ??= await loadPrompts(this.#prepared);
    const words = this.#prompts.find(test);
    return words && { digest: this.#prepared.engine.keys.digest(words.text), isLatest: words === this.#prompts[0] };
  }

  async #contacts(): Promise<Directory> {
    this.#directory ??= await contactsOf(this.#prepared);
    return this.#directory;
  }

  async #inPrompts(value: string | number): Promise<Sighting[]> {
    // A display name beside an address could say anything, so only the bare address or login is the contact's.
    const text = String(value);
    const [id] =
      (this.#prepared.rules.policy.contacts && fromData("", text.includes("@") ? bareAddress(text) : text)) || [];
    const names = (id && (await this.#contacts()).get(this.#prepared.rules.person(id))) || [];
    const prompt = await this.#prompt((words) => words.names(value) || names.some((name) => words.namesPerson(name)));
    return prompt ? [{ kind: "prompt", prompt }] : [];
  }

  async #inField(field: string, text: string): Promise<Sighting[]> {
    const other = text.includes(".") && isLink(text) ? webSpelling(text) : bareAddress(text);
    const results = await findVouchers(this.#prepared, field, other && other !== text ? [text, other] : [text]);
    return results.map((result) => ({ kind: "field", field, result }));
  }

  async #onNamedSite(link: string): Promise<Sighting[]> {
    const places = placesAbove(link);
    const { sharedHosts } = this.#prepared.rules.policy;
    const found: Sighting[] = [];
    for (const [i, place] of places.entries()) {
      const opensIt = (named: string): boolean =>
        places.slice(0, i + 1).includes(placeOpenedBy(named, sharedHosts) ?? "");
      for (const result of await findVouchers(this.#prepared, givenUnder(place), spellingsOf(link))) {
        const prompt = await this.#prompt((words) => [...words.links].some(opensIt));
        if (prompt) found.push({ kind: "named-site", prompt, result });
      }
    }
    return found;
  }

  async #named(): Promise<readonly (readonly [contact: string, prompt: Prompt])[]> {
    if (this.#namedContacts) return this.#namedContacts;
    this.#namedContacts = [];
    for (const [id, names] of await this.#contacts()) {
      const prompt = await this.#prompt((words) => words.names(id) || names.some((name) => words.namesPerson(name)));
      if (prompt) this.#namedContacts.push([id, prompt]);
    }
    return this.#namedContacts;
  }

  /** The contact sent this very link, or one to a site that then gave it. */
  async #fromNamedSender(link: string): Promise<Sighting[]> {
    const find = (name: string, values: readonly string[]) => findVouchers(this.#prepared, name, values);
    const [spellings, places] = [spellingsOf(link), placesAbove(link)];
    const found: Sighting[] = [];
    for (const [contact, prompt] of spellings.length > 0 ? await this.#named() : []) {
      for (const result of await find(sentBy(contact), spellings)) found.push({ kind: "named-sender", prompt, result });
      for (const [i, place] of places.entries()) {
        for (const message of await find(placeSentBy(contact), places.slice(0, i + 1)))
          for (const page of await find(givenUnder(place), spellings))
            found.push({ kind: "named-sender", prompt, result: bothOf(message, page) });
      }
    }
    return found;
  }
}
