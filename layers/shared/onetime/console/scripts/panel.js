// A part of the page that shows the answer to the newest question, and never to an earlier one.

import { fill, h } from "./dom.js";
import { Failure } from "./failure.js";
import { button, prose } from "./parts.js";

/** @import { Child } from "./dom.js" */

export class Panel {
  element = h("div", { class: "panel", tabindex: -1 });
  #newest = new AbortController();

  /**
   * Shows these in place of whatever is shown or awaited.
   * @param {Child[]} children
   */
  show(...children) {
    this.#newest.abort();
    // The focus would otherwise fall back to the top of the page.
    const hadFocus = this.element.contains(document.activeElement);
    fill(this.element, ...children);
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  /** @param {(signal: AbortSignal) => Promise<Child[]>} ask */
  async load(ask) {
    this.show(h("p", { class: "loading" }, "Loading…"));
    this.#newest = new AbortController();
    const { signal } = this.#newest;
    const children = await ask(signal).catch((error) => {
      if (!(error instanceof Failure)) throw error;
      return [problem(error.message, error.canRetry && button("Try again", () => this.load(ask)))];
    });
    if (!signal.aborted) this.show(...children);
  }
}

/** @param {string} message @param {Child} remedy */
export function problem(message, remedy = null) {
  return h("div", { class: "notice bad", role: "alert" }, h("p", {}, ...prose(message)), remedy);
}
