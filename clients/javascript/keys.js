// Gives a request the same Idempotency-Key until it has succeeded, also after a reload. So whoever
// presses again gets the success that they missed.
//
// A password or a code could be guessed from a stored digest, and the key is such a digest. So only
// a random seed is stored, under a name made from the request's other fields. Requests that differ
// in nothing but a secret share a seed, and still get different keys.

/** @import { Shelf } from "./shelf.js" */
/** @import { Outcome } from "./transport.js" */

import { digestOf } from "./digest.js";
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
    const name = digestOf(JSON.stringify([path, account, body], NAMING_FIELDS));
    const { seed, grants } = await this.#begin(name, lifeMs);
    let key = digestOf(JSON.stringify([seed, path, account, body]));
    let outcome = await send(key);
    // A redemption that the page has had is finished, so asking for it again is a new request.
    for (const grant of grants) {
      if (outcome.answer?.redemption_id !== grant) continue;
      key = digestOf(key);
      outcome = await send(key);
    }
    await this.#end(name, seed, outcome);
    return outcome;
  }

  /**
   * The press is counted before it leaves, because the page may be gone before its answer comes.
   * @param {string} name
   * @param {number} lifeMs
   * @returns {Promise<Unfinished>}
   */
  async #begin(name, lifeMs) {
    const at = Date.now();
    const [entry] = await this.#change(name, (kept) => (kept && at - kept.at <= lifeMs
      ? { ...kept, at, open: kept.open + 1 }
      : { name, seed: newIdempotencyKey(), at, open: 1, grants: [] }));
    return entry;
  }

  /**
   * @param {string} name
   * @param {string} seed
   * @param {Outcome} outcome
   */
  #end(name, seed, { answer, problem, inDoubt }) {
    return this.#change(name, (kept) => {
      if (kept?.seed !== seed) return kept;
      if (problem && inDoubt) return { ...kept, at: Date.now() };
      // One success ends the requests that share a seed, such as the guesses at one code. Redemptions
      // are the exception: only the secret tells them apart, and each can succeed.
      const grant = answer?.redemption_id;
      const grants = grant ? [...kept.grants, grant] : kept.grants;
      const isNeeded = (problem || grant) && kept.open > 1 && grants.length <= MOST_KEPT;
      return isNeeded ? { ...kept, open: kept.open - 1, grants } : undefined;
    });
  }

  /**
   * Change or remove one entry, and put it first.
   * @param {string} name
   * @param {(kept?: Unfinished) => Unfinished | undefined} change
   */
  #change(name, change) {
    return this.#shelf.update("unfinished", (/** @type {Unfinished[] | null} */ before) => {
      const entry = change(before?.find((each) => each.name === name));
      const others = before?.filter((each) => each.name !== name) ?? [];
      const all = entry ? [entry, ...others].slice(0, MOST_KEPT) : others;
      return all.length ? all : null;
    });
  }
}
