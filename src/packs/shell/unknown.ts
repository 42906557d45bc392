/** Stands in a word for text that only running the command would tell. No real argument can hold it. */
export const UNKNOWN = "\0";
export const isKnown = (word: string): boolean => !word.includes(UNKNOWN);

/** Any number of words, any of them an option. One alone could pass for an option's value. */
export const ANY_WORDS = [UNKNOWN, UNKNOWN];

// Each of these is one word that is no option. A command cannot spell them, since expansion drops their marks.
export const REVISION = `HEAD\u0004${UNKNOWN}`;
export const NUMBER = `0\u0004${UNKNOWN}`;
/** Stands at both ends of a list of files, of which the running command may get only some, or none. */
export const SOME = `./\u0005${UNKNOWN}`;
