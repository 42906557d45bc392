/** Stands in a word for text that only running the command would tell. No real argument can hold it. */
export const UNKNOWN = "\0";
export const isKnown = (word: string): boolean => !word.includes(UNKNOWN);
