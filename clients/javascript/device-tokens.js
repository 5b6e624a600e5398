// The two kinds of token that stay on the device, also after logging out. With them, a stranger's
// requests cannot hold its owner up. The stack treats a token that does not fit as none.

/** @import { SendCode, Sent } from "./onetime.js" */
/** @import { Shelf } from "./shelf.js" */

import { digestOf } from "./digest.js";

const MOST_KEPT = 20;

/**
 * Give the usual spellings of an address one name. Only the stack can read a phone
 * number in full, but its last digits are the same with or without the country's code.
 * @param {string} typed
 */
function nameOf(typed) {
  const text = typed.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/[‘’ʼ]/g, "'");
  const mailbox = text.match(/[^\s<(:"]+@[^\s>)?"]+/)?.[0];
  const number = text.match(/(?:^|[\s<:(+])(\d[\d\s().\p{Pd}/]{6,})(?:$|[>;?])/u)?.[1];
  return (mailbox ?? number?.replace(/\D/g, "").slice(-7) ?? text).trim().toLowerCase();
}

/** Addresses are stored as digests, so that the next person at the device cannot read them. */
const storedNameOf = (/** @type {string} */ to) => digestOf(nameOf(to));

/**
 * Version 0.2.0 stored addresses and logins in the clear. Keep its tokens, and drop those.
 * @param {Shelf} shelf
 */
export async function hideStoredAddresses(shelf) {
  /** @type {(name: string, isPlain: (entry: any) => boolean, hidden: (entry: any) => object) => unknown} */
  const hide = (name, isPlain, hidden) => shelf.update(name, (/** @type {object[] | null} */ all) => (
    all?.some(isPlain) ? all.map((entry) => (isPlain(entry) ? { ...entry, ...hidden(entry) } : entry)) : all
  ));
  await Promise.all([
    hide("recipients", ({ name }) => !/^\d+(-\d+){3}$/.test(name), ({ name }) => ({ name: digestOf(name) })),
    hide("devices", ({ logins }) => logins.length > 0, () => ({ logins: [] })),
  ]);
}

/** Each address's newest recipient token, and the code that this device is waiting for. */
export class Recipients {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /**
   * @param {string} to
   * @returns {Promise<string | undefined>}
   */
  async tokenFor(to) {
    const name = storedNameOf(to);
    return (await this.#shelf.read("recipients"))?.find((/** @type {{name: string}} */ each) => each.name === name)?.token;
  }

  /**
   * @param {string} to
   * @param {string} token
   */
  async keepToken(to, token) {
    const name = storedNameOf(to);
    await this.#shelf.update("recipients", putFirst({ name, token }, (each) => each.name === name));
    await this.awaitNoCode();
  }

  /**
   * @param {SendCode} request
   * @param {Sent} sent
   */
  awaitCode({ purpose = "verify" }, sent) {
    return this.#shelf.update("awaited", () => ({ purpose, sent, until: Date.now() + sent.expires_in * 1000 }));
  }

  awaitNoCode() {
    return this.#shelf.update("awaited", () => null);
  }

  /**
   * @param {SendCode} request
   * @returns {Promise<Sent | undefined>}
   */
  async awaitedCode({ to, purpose = "verify" }) {
    const awaited = await this.#shelf.read("awaited");
    if (!awaited || Date.now() >= awaited.until) return undefined;
    return awaited.purpose === purpose && nameOf(awaited.sent.to) === nameOf(to) ? awaited.sent : undefined;
  }
}

/** A device token for each account that has logged in here, since people share devices. */
export class Devices {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /** Only the stack knows whose login has been typed, so it gets them all and uses the one that fits. */
  async tokens() {
    /** @type {{token: string}[]} */
    const all = (await this.#shelf.read("devices")) ?? [];
    return all.map(({ token }) => token);
  }

  /**
   * @param {string} account
   * @param {string} token
   */
  keep(account, token) {
    const entry = { account, token, logins: [] }; // A tab that still runs version 0.2.0 needs `logins`.
    return this.#shelf.update("devices", putFirst(entry, (each) => each.account === account));
  }

  /** @param {string} account */
  forget(account) {
    return this.#shelf.update("devices", (/** @type {{account: string}[] | null} */ all) => all && all.filter((each) => each.account !== account));
  }
}

/** @type {<Entry>(entry: Entry, isReplaced: (other: Entry) => boolean) => (all: Entry[] | null) => Entry[]} */
const putFirst = (entry, isReplaced) => (all) => [entry, ...(all ?? []).filter((other) => !isReplaced(other))].slice(0, MOST_KEPT);
