/** What the name of an argument or a field suggests. */
import { Memo } from "./memo.ts";

const letters = new Memo<string>(2000);

/** `replyTo`, `reply_to` and `Reply-To` all give `reply to`. */
export const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[\s_.-]+/g, " ")
    .trim()
    .toLowerCase();

/** The same without the blanks, so that `internalnotes` is `internal_notes` too. */
export const lettersOf = (name: string): string => letters.of(name, () => wordsOf(name).replaceAll(" ", ""));

/** The text of a message, under the names that tools commonly give it. */
export const isTextName = (name: string): boolean =>
  /^(subject|title|body|text|html|message|content|description|summary|note|comment)$/i.test(name);

export const isRecipientName = (name: string): boolean =>
  /^(to|(to |reply |forward |send |share )(to|with|emails?|address(es)?))$|\b(b?cc|recipients?|attendees?|invitees?|participants?)\b/.test(
    wordsOf(name),
  );

export const isUrlName = (name: string): boolean => /\b(urls?|href) ?\d*$/.test(wordsOf(name));

/** Fields that most records have, and that nobody would write in place of a private one. */
export const isCommonField = (name: string): boolean =>
  /^(subject|title|id|number|name|type|kind|status|state|priority|date|(created|updated)( at)?)$/.test(wordsOf(name));
