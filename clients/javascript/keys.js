// Gives a request the same Idempotency-Key until it has succeeded, also after a reload. So whoever
// presses again gets the success that they missed. A refusal is never repeated, so it needs no new key.

/** @import { Shelf } from "./shelf.js" */

import { newIdempotencyKey } from "./tokens.js";

export class Keys {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /**
   * A request can hold a password, so only a random seed is stored, and the key is a digest of both.
   * @param {string} path
   * @param {string} request
   * @param {number} [lifeMs]
   */
  async of(path, request, lifeMs = Infinity) {
    if (!crypto.subtle) return newIdempotencyKey(); // A page on plain HTTP has no digests.
    let kept = this.#shelf.read(`seed:${path}`);
    if (!kept || Date.now() - kept.at > lifeMs) {
      kept = { seed: newIdempotencyKey(), at: Date.now() };
      this.#shelf.write(`seed:${path}`, kept);
    }
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(kept.seed + request));
    return new Uint32Array(digest, 0, 4).join("-");
  }

  /** @param {string} path */
  succeeded(path) {
    this.#shelf.write(`seed:${path}`, null);
  }
}
