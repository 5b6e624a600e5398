// Keeps JSON values across restarts, apart for each stack.
//
// It answers as its store does: at once from localStorage, and with a promise from an app's
// asynchronous store. So a web page can ask who is logged in while it renders.

/** @import { AsyncKeyValueStore, KeyValueStore } from "./onetime.js" */

const isPromise = (/** @type {any} */ value) => typeof value?.then === "function";
const nothing = () => {};

/** @type {(value: any, next: (value: any) => any) => any} Like `then`, but a plain value is not put off. */
export const after = (value, next) => (isPromise(value) ? value.then(next) : next(value));

export class Shelf {
  #url;
  #store;
  /** @type {Map<string, unknown>} What the store would not take. It lasts as long as the page. */
  #unsaved = new Map();
  /** @type {Promise<void> | undefined} */
  #latestTurn;

  /**
   * @param {string} url
   * @param {KeyValueStore | AsyncKeyValueStore} [store]
   */
  constructor(url, store) {
    if (!store && globalThis.navigator?.product === "ReactNative") {
      throw new TypeError("React Native has no localStorage. Give createClient a `storage`, such as AsyncStorage.");
    }
    this.#url = url;
    this.#store = () => store ?? localStorage; // Even naming it throws where storage is blocked.
  }

  /** @type {(name: string) => any} */
  read = (name) => this.update(name, (value) => value);

  /**
   * Change a value, with no other change by this client in between. Answers with the new value.
   * @param {string} name
   * @param {(value: any) => unknown} change Null stands for no value.
   * @returns {any}
   */
  update(name, change) {
    const key = `onetime:${name}:${this.#url}`;
    const result = after(this.#latestTurn, () => after(this.#get(key), (old) => {
      const value = change(old);
      return value === old ? old : after(this.#set(key, value), () => value);
    }));
    if (isPromise(result)) this.#latestTurn = result.then(nothing, nothing);
    return result;
  }

  /**
   * A rejection is passed on. A keychain that is locked for a moment must not look empty.
   * @param {string} key
   */
  #get(key) {
    if (this.#unsaved.has(key)) return this.#unsaved.get(key);
    try {
      return after(this.#store().getItem(key), parsed);
    } catch {
      return null;
    }
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  #set(key, value) {
    const keepInMemory = () => this.#unsaved.set(key, value);
    this.#unsaved.delete(key);
    try {
      /** @type {any} */
      const saving = value === null ? this.#store().removeItem(key) : this.#store().setItem(key, JSON.stringify(value));
      return isPromise(saving) && saving.then(nothing, keepInMemory);
    } catch {
      return keepInMemory();
    }
  }
}

/** @param {string | null | undefined} text */
function parsed(text) {
  try {
    return JSON.parse(text ?? "null");
  } catch {
    return null;
  }
}
