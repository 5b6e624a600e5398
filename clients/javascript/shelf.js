// Keeps JSON values across restarts, apart for each stack.
//
// A read answers as the store's `getItem` does: at once from localStorage, and with a promise from an
// app's asynchronous store. So a web page can ask who is logged in while it renders.

/** @import { AsyncKeyValueStore, KeyValueStore } from "./onetime.js" */

const isPromise = (/** @type {any} */ value) => typeof value?.then === "function";
const nothing = () => {};

/** @type {(value: any, next: (value: any) => any) => any} Like `then`, but for a plain value `next` runs at once. */
export const after = (value, next) => (isPromise(value) ? value.then(next) : next(value));

export class Shelf {
  #url;
  #store;
  #errorFor;
  /** @type {Map<string, {value: unknown}>} Values that are still being saved, or that the store would not take. */
  #unsaved = new Map();
  /** @type {Promise<void> | undefined} */
  #latestChange;
  /** @type {Promise<void> | undefined} */
  #latestSave;

  /**
   * @param {string} url
   * @param {KeyValueStore | AsyncKeyValueStore | undefined} store
   * @param {(cause: unknown) => Error} errorFor Makes the error for a store that cannot be read.
   */
  constructor(url, store, errorFor) {
    if (!store && globalThis.navigator?.product === "ReactNative") {
      throw new TypeError("React Native has no localStorage. Give createClient a `storage`, such as AsyncStorage.");
    }
    this.#url = url;
    this.#store = store;
    this.#errorFor = errorFor;
  }

  /** @type {(name: string) => any} */
  read = (name) => this.update(name, (value) => value);

  /**
   * Change a value, and answer with the new one once it is saved. Changes run in the order of their calls.
   * @param {string} name
   * @param {(value: any) => unknown} change Null stands for no value.
   * @returns {any}
   */
  update(name, change) {
    const key = `onetime:${name}:${this.#url}`;
    /** @type {unknown} */
    let saving;
    const changed = after(this.#latestChange, () => after(this.#get(key), (old) => {
      const value = change(old);
      if (value !== old) saving = this.#set(key, value);
      return value;
    }));
    if (isPromise(changed)) this.#latestChange = changed.then(nothing, nothing);
    return after(changed, (value) => after(saving, () => value));
  }

  /**
   * An app's store that fails is an error, since a keychain that is locked must not look empty.
   * @param {string} key
   */
  #get(key) {
    if (this.#unsaved.has(key)) return this.#unsaved.get(key)?.value;
    const fail = (/** @type {unknown} */ cause) => {
      throw this.#errorFor(cause);
    };
    try {
      /** @type {any} */
      const text = (this.#store ?? localStorage).getItem(key);
      return isPromise(text) ? text.then(parsed, fail) : parsed(text);
    } catch (cause) {
      return this.#store ? fail(cause) : null; // The browser blocks localStorage for this page.
    }
  }

  /**
   * What the store refuses stays in memory, for as long as the page or the app is open.
   * @param {string} key
   * @param {unknown} value
   */
  #set(key, value) {
    const waiting = { value };
    this.#unsaved.set(key, waiting);
    const saved = () => void (this.#unsaved.get(key) === waiting && this.#unsaved.delete(key));
    this.#latestSave = after(this.#latestSave, () => {
      try {
        const store = this.#store ?? localStorage;
        /** @type {any} */
        const saving = value === null ? store.removeItem(key) : store.setItem(key, JSON.stringify(value));
        return isPromise(saving) ? saving.then(saved, nothing) : saved();
      } catch {
        return undefined;
      }
    });
    return this.#latestSave;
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
