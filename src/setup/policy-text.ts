/** A policy's text, with its comments. It can gain keys and items, and never loses one. */
import { type Document, isMap, isNode, isSeq, Pair, parseDocument, visit } from "yaml";
import { MayflowError } from "../core/errors.ts";
import { itemsOf } from "../policy/evaluate.ts";
import { type Path, same } from "./edit.ts";

const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

export class PolicyText {
  changed = false;
  readonly #file: string;
  readonly #document: Document;

  /** The text has compiled, so its keys are unique, and the parser's check of that is slow. */
  constructor(file: string, text: string) {
    this.#file = file;
    this.#document = parseDocument(text, { merge: true, uniqueKeys: false });
  }

  has(path: Path): boolean {
    return this.#document.hasIn(path);
  }

  /** For a key that is not there yet. */
  add(path: Path, value: unknown, comment?: string): void {
    const [document, parent] = [this.#document, path.slice(0, -1)];
    const node = document.createNode(value, { aliasDuplicateObjects: false });
    visit(node, { Seq: (_, list) => void Object.assign(list, { flow: true }) });
    // A short contract fits on a line. A longer one gets a line for each key.
    if (isMap(node) && ["tools", "channels"].includes(path.at(-2) as string)) {
      node.flow = node.items.length <= 3;
      for (const { value: inner } of node.items) if (isMap(inner)) inner.flow = true;
    }
    const key = document.createNode(path.at(-1));
    Object.assign(key, { commentBefore: comment, spaceBefore: path.length === 1 });
    if (parent.length > 0 && !this.has(parent)) this.add(parent, {});
    const map = document.getIn(parent);
    if (!isMap(map)) throw this.#byHand(parent, "is not a plain map, so nothing can be added to it");
    // "{}" is only how an empty map is written.
    if (map.items.length === 0) map.flow = false;
    map.items.push(new Pair(key, node));
    this.changed = true;
  }

  /** An answer is never dropped in silence, and never overrules the policy. */
  answer(path: Path, value: unknown): void {
    if (!isSet(value)) return;
    const written = this.#document.getIn(path, true);
    const present = isNode(written) ? written.toJS(this.#document) : undefined;
    if (written === undefined) this.add(path, value);
    else if (isSeq(written) && Array.isArray(value)) {
      const missing = value.filter((item) => !present.includes(item));
      written.items.push(...missing.map((item) => this.#document.createNode(item)));
      this.changed ||= missing.length > 0;
    } else if (!same(itemsOf(present), itemsOf(value))) throw this.#byHand(path, "is set otherwise already");
  }

  #byHand(path: Path, problem: string): MayflowError {
    const cure = "Change it there. Nothing was done.";
    return new MayflowError("misuse", `${this.#file}: "${path.join(".")}" ${problem}. ${cure}`);
  }

  toString(): string {
    return this.#document.toString({ lineWidth: 0, flowCollectionPadding: false });
  }
}
