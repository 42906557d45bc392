/** Stands in a word for text that only running the command would tell. No real argument can hold it. */
export const UNKNOWN = "\0";
export const isKnown = (word: string): boolean => !word.includes(UNKNOWN);

/** The name of a commit or a branch: one word that is no option, though which word is unknown. */
export const REVISION = `HEAD${UNKNOWN}`;
