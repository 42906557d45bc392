/** A check that could not finish. Its message is the policy's own words; the cause, which may quote data, is dropped. */
export class Unfinished extends Error {}
