/** What the library's functions do to their arguments, by name, for foreseeing a call. */
const names = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

/** Changes its receiver, and cannot throw once that is of the right type. */
export const CHANGES = names(`push pop shift unshift splice reverse fill set add delete clear setTime
  setFullYear setMonth setDate setHours setMinutes setSeconds setMilliseconds
  setUTCFullYear setUTCMonth setUTCDate setUTCHours setUTCMinutes setUTCSeconds setUTCMilliseconds`);

/** May change any part of its receiver. */
export const MUTATES = new Set([...CHANGES, "sort", "test", "exec"]);

/** A method that may change its argument: the position of a pattern. The others that do so are in the prelude. */
export const MOVES_PATTERN = names("match");

/** Calls a function that it is given. */
export const CALLS_BACK = names(`map filter forEach find findIndex findLast findLastIndex some every reduce reduceRight
  flatMap sort toSorted replace replaceAll Array.from Object.groupBy $then $catch $report $finally $settle $sorted`);

/** Returns a new container, though what is in it may be shared. */
export const COPIES = names(`map filter slice concat flat flatMap split toSorted toReversed keys values entries match
  matchAll Array Array.from Array.of Object.keys Object.values Object.entries Object.fromEntries Promise.all
  JSON.parse structuredClone`);
