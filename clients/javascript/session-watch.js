// Knows whom the page takes to be logged in, and tells it when that changes, also in another tab.

/** @import { Session } from "./onetime.js" */

/** @typedef {(session: Session | null) => void} Listener */

// A page's callback runs by itself, so that neither its errors nor its own calls get in between.
const soon = (/** @type {() => void} */ callback) => void Promise.resolve().then(callback);

/** @type {(kept: Session) => Session} What the page sees of a stored session, which has its tokens too. */
export const sessionIn = ({ account_id, must_change_password }) => ({ account_id, must_change_password });

export class SessionWatch {
  /** @type {string | undefined} The account whose screens the page may be showing. */
  shown;
  /** @type {Session | null} */
  #seen = null;
  /** @type {Map<Listener, string>} Each with what it was last told. */
  #listeners = new Map();
  #onEnd;

  /** @param {() => void} [onEnd] */
  constructor(onEnd) {
    this.#onEnd = onEnd;
  }

  /**
   * It is first called when the session is next seen.
   * @param {Listener} listener
   */
  add(listener) {
    this.#listeners.set(listener, "");
    return () => void this.#listeners.delete(listener);
  }

  /**
   * Take note of what the shelf holds.
   * @param {Session | null} kept
   * @param {{isOwnChange?: boolean}} [how] The page has itself logged in or out.
   */
  see(kept, { isOwnChange = false } = {}) {
    const session = kept && sessionIn(kept);
    const hasEnded = this.#seen && this.#seen.account_id !== session?.account_id;
    if (hasEnded && !isOwnChange && this.#onEnd) soon(this.#onEnd);
    if (isOwnChange || this.#listeners.size || !this.shown) this.shown = session?.account_id;
    this.#seen = session;
    for (const [listener, told] of this.#listeners) {
      this.#listeners.set(listener, JSON.stringify(session));
      if (told !== JSON.stringify(session)) soon(() => this.#listeners.has(listener) && listener(session));
    }
  }
}
