/** A broken configuration, misuse, or failed infrastructure. A refusal is a value, never one of these. */
export class MayflowError extends Error {
  /** Stable: branch on this, not on the message. `docs/errors.md` lists each one. */
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = "MayflowError";
    this.code = code;
  }
}
