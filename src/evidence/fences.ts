/**
 * Follows Markdown word by word, to tell when it is certainly inside a fenced code block, where nothing is rendered.
 * Only plain fences at the start of a line count. After anything that renderers might read differently, nothing does.
 */
export class Fences {
  #state: "outside" | "opening" | "inside" | "closing" | "unsure" = "outside";
  #length = 0;
  #lineStart = true;

  get inside(): boolean {
    return this.#state === "inside";
  }

  blank(text: string): void {
    this.#lineStart = /[\r\n]$/.test(text);
    if (!/[\r\n]/.test(text)) return;
    if (this.#state === "opening") this.#state = "inside";
    if (this.#state === "closing") this.#state = "outside";
  }

  word(text: string): void {
    const fence = this.#lineStart ? /^(`{3,})([^`]*)$/.exec(text) : null;
    const length = fence?.[1]?.length ?? 0;
    this.#lineStart = false;
    if (this.#state === "outside" && fence) {
      this.#state = "opening";
      this.#length = length;
    } else if (this.#state === "inside" && fence?.[2] === "" && length >= this.#length) this.#state = "closing";
    else if (this.#confuses(text)) this.#state = "unsure";
  }

  #confuses(text: string): boolean {
    if (this.#state === "inside") return text.includes("```");
    if (this.#state === "opening") return text.includes("`");
    // A block of HTML or of mathematics would swallow the next fence.
    return this.#state === "closing" || /```|~~~|\$\$|^>*</.test(text);
  }

  /** The next text may be shown joined to this one, or by itself. */
  pause(): void {
    if (this.#state !== "outside") this.#state = "unsure";
  }
}
