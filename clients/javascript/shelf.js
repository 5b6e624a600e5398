// Keeps JSON values across reloads, apart for each stack.

export class Shelf {
  #url;
  #store;
  /** @type {Map<string, unknown>} What the browser would not store. It lasts as long as the page. */
  #unsaved = new Map();

  /**
   * @param {string} url
   * @param {import("./onetime.js").KeyValueStore} [store]
   */
  constructor(url, store) {
    this.#url = url;
    this.#store = () => store ?? localStorage; // Even naming it throws where storage is blocked.
  }

  /**
   * @param {string} name
   * @returns {any}
   */
  read(name) {
    if (this.#unsaved.has(name)) return this.#unsaved.get(name);
    try {
      return JSON.parse(this.#store().getItem(`onetime:${name}:${this.#url}`) ?? "null");
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value Null removes it.
   */
  write(name, value) {
    const key = `onetime:${name}:${this.#url}`;
    try {
      if (value === null) this.#store().removeItem(key);
      else this.#store().setItem(key, JSON.stringify(value));
      this.#unsaved.delete(name);
    } catch {
      this.#unsaved.set(name, value);
    }
  }
}
