/** What a comment does on a forge or an issue tracker, besides being read. */

/** The service loads an image for whoever opens the page, and so tells its host the address. */
export const showsImage = (markdown: string): boolean => /!\[|<(img|image|source|video)\b/i.test(markdown);

const SLASH_COMMAND = /^[ \t]*\/[a-z][\w-]*(?=\s|$)/gim;
const BOT = /@([\w-]{0,39}bot|bors|claude|codex|copilot|cursor|devin|gemini|jules|mergify)/gi;

/** The words that a bot would obey as the principal's, such as `/merge` or `@dependabot`. */
export const botCommands = (markdown: string): string[] => [
  ...(markdown.match(SLASH_COMMAND) ?? []),
  ...(markdown.match(BOT) ?? []),
];
