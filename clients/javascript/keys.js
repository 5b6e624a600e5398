// Gives a request the same Idempotency-Key until it has succeeded, also after a reload. So whoever
// presses again gets the success that they missed.
//
// A password or a code could be guessed from a stored digest, and the key is such a digest. So only
// a random seed is stored, under a name made from the request's other fields. Requests that differ
// in nothing but a secret share a seed, and still get different keys.

/** @import { Shelf } from "./shelf.js" */
/** @import { Outcome } from "./transport.js" */

import { newIdempotencyKey } from "./tokens.js";

/**
 * @typedef {object} Unfinished
 * @property {string} name
 * @property {string} seed
 * @property {number} at When it was last tried.
 * @property {number} open How many presses may have succeeded unseen.
 * @property {string[]} grants The ids of the redemptions that this seed has already given the page.
 *
 * @typedef {{path: string, body: object, account?: string, lifeMs?: number}} Request
 */

const MOST_KEPT = 20;
// Each of these is either no secret or too long to guess.
const NAMING_FIELDS = [
  "campaign", "channel", "country", "email", "login", "phone", "proof", "purpose", "refresh_token", "to", "token",
  "verification_id",
];

/** @param {string} text */
async function digestOf(text) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return new Uint32Array(digest, 0, 4).join("-");
}

export class Keys {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /**
   * Make a request under its key.
   * @param {Request} request
   * @param {(key: string) => Promise<Outcome>} send
   */
  async use({ path, body, account, lifeMs = Infinity }, send) {
    if (!crypto.subtle) return send(newIdempotencyKey()); // A page on plain HTTP has no digests.
    const name = await digestOf(JSON.stringify([path, account, body], NAMING_FIELDS));
    const { seed, grants } = this.#begin(name, lifeMs);
    let key = await digestOf(JSON.stringify([seed, path, account, body]));
    let outcome = await send(key);
    // A redemption that the page has had is finished, so asking for it again is a new request.
    for (const grant of grants) {
      if (outcome.answer?.redemption_id !== grant) continue;
      key = await digestOf(key);
      outcome = await send(key);
    }
    this.#end(name, seed, outcome);
    return outcome;
  }

  /**
   * The press is counted before it leaves, because the page may be gone before its answer comes.
   * @param {string} name
   * @param {number} lifeMs
   */
  #begin(name, lifeMs) {
    const at = Date.now();
    const kept = this.#all().find((entry) => entry.name === name && at - entry.at <= lifeMs);
    const entry = kept ? { ...kept, at, open: kept.open + 1 } : { name, seed: newIdempotencyKey(), at, open: 1, grants: [] };
    this.#replace(name, entry);
    return entry;
  }

  /**
   * @param {string} name
   * @param {string} seed
   * @param {Outcome} outcome
   */
  #end(name, seed, { answer, problem, inDoubt }) {
    const kept = this.#all().find((entry) => entry.seed === seed);
    if (!kept) return;
    if (problem && inDoubt) return this.#replace(name, { ...kept, at: Date.now() });
    // One success ends the requests that share a seed, such as the guesses at one code. Redemptions
    // are the exception: only the secret tells them apart, and each can succeed.
    const grant = answer?.redemption_id;
    const grants = grant ? [...kept.grants, grant] : kept.grants;
    const isNeeded = (problem || grant) && kept.open > 1 && grants.length <= MOST_KEPT;
    this.#replace(name, isNeeded ? { ...kept, open: kept.open - 1, grants } : null);
  }

  /**
   * @param {string} name
   * @param {Unfinished | null} entry
   */
  #replace(name, entry) {
    const others = this.#all().filter((other) => other.name !== name);
    const all = entry ? [entry, ...others].slice(0, MOST_KEPT) : others;
    this.#shelf.write("unfinished", all.length ? all : null);
  }

  /** @returns {Unfinished[]} */
  #all() {
    return this.#shelf.read("unfinished") ?? [];
  }
}
