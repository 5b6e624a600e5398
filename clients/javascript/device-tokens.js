// The two kinds of token that stay on the device, also after logging out. With them, a stranger's
// requests cannot hold its owner up. The stack treats a token that does not fit as none.

/** @import { SendCode, Sent } from "./onetime.js" */
/** @import { Shelf } from "./shelf.js" */

const MOST_KEPT = 20;

/**
 * Give the usual spellings of an address or a login one name. Only the stack can read a phone
 * number in full, but its last digits are the same with or without the country's code.
 * @param {string} typed
 */
function nameOf(typed) {
  const text = typed.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/[‘’ʼ]/g, "'");
  const mailbox = text.match(/[^\s<(:"]+@[^\s>)?"]+/)?.[0];
  const number = text.match(/(?:^|[\s<:(+])(\d[\d\s().\p{Pd}/]{6,})(?:$|[>;?])/u)?.[1];
  return (mailbox ?? number?.replace(/\D/g, "").slice(-7) ?? text).trim().toLowerCase();
}

/** Each address's newest recipient token, and the code that this device is waiting for. */
export class Recipients {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /** @param {string} to */
  tokenFor(to) {
    return this.#all().find(({ name }) => name === nameOf(to))?.token;
  }

  /**
   * @param {string} to
   * @param {string} token
   */
  keepToken(to, token) {
    const others = this.#all().filter(({ name }) => name !== nameOf(to));
    this.#shelf.write("recipients", [{ name: nameOf(to), token }, ...others].slice(0, MOST_KEPT));
    this.#shelf.write("awaited", null);
  }

  /**
   * @param {SendCode} request
   * @param {Sent} sent
   */
  awaitCode({ purpose = "verify" }, sent) {
    this.#shelf.write("awaited", { purpose, sent, until: Date.now() + sent.expires_in * 1000 });
  }

  /**
   * @param {SendCode} request
   * @returns {Sent | undefined}
   */
  awaitedCode({ to, purpose = "verify" }) {
    const awaited = this.#shelf.read("awaited");
    if (!awaited || Date.now() >= awaited.until) return undefined;
    return awaited.purpose === purpose && nameOf(awaited.sent.to) === nameOf(to) ? awaited.sent : undefined;
  }

  /** @returns {{name: string, token: string}[]} */
  #all() {
    return this.#shelf.read("recipients") ?? [];
  }
}

/** A device token for each account that has logged in here, since people share devices. */
export class Devices {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /**
   * An account can have several logins, and a link's answer names none. So a login that is new here
   * gets the newest token that came from a link, or else the newest of all.
   * @param {string} login
   * @returns {string | undefined}
   */
  tokenFor(login) {
    const all = this.#all();
    const known = all.find(({ logins }) => logins.includes(nameOf(login)));
    return (known ?? all.find(({ fromLink }) => fromLink) ?? all[0])?.token;
  }

  /**
   * @param {string} account
   * @param {string} token
   * @param {{login?: string, fromLink?: boolean}} [source] `login` is what was typed to log in.
   */
  keep(account, token, { login, fromLink = false } = {}) {
    const all = this.#all();
    const logins = new Set(all.find((device) => device.account === account)?.logins);
    if (login !== undefined) logins.add(nameOf(login));
    const others = all.filter((device) => device.account !== account);
    this.#shelf.write("devices", [{ account, logins: [...logins], token, fromLink }, ...others].slice(0, MOST_KEPT));
  }

  /** @param {string} account */
  forget(account) {
    this.#shelf.write("devices", this.#all().filter((device) => device.account !== account));
  }

  /** @returns {{account: string, logins: string[], token: string, fromLink: boolean}[]} */
  #all() {
    return this.#shelf.read("devices") ?? [];
  }
}
