// Tells the stack of each logout, also of one that was made offline or just before a restart.

/** @import { Shelf } from "./shelf.js" */
/** @import { Transport } from "./transport.js" */

const TRY_AGAIN_AFTER_MS = 30_000;

export class Logouts {
  #transport;
  #shelf;
  /** @type {any} Set while a logout is waiting for the network. */
  #timer;

  /**
   * @param {Transport} transport
   * @param {Shelf} shelf
   */
  constructor(transport, shelf) {
    this.#transport = transport;
    this.#shelf = shelf;
    transport.onAnswer = () => this.#timer && this.send();
    globalThis.addEventListener?.("online", () => this.send());
    this.send();
  }

  /**
   * Only the part before the dot is kept. That can end the session but not use it, so the next
   * person at the device finds nothing of value.
   * @param {string} [refreshToken]
   * @param {string} [spared] The refresh token that stays in use, which may be of the same session.
   */
  add(refreshToken, spared) {
    const [name, sparedName] = [refreshToken, spared].map((token) => token?.split(".")[0]);
    return name && name !== sparedName && this.#shelf.update("logouts", (all) => [...(all ?? []), name]);
  }

  /** Resolve with whether the stack now knows of every logout. */
  async send() {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      for (const name of (await this.#shelf.read("logouts")) ?? []) {
        // It does no harm twice, so its key need not be kept.
        await this.#transport.call("/v1/sessions/revoke", { refresh_token: name }, { key: "logout" });
        await this.#shelf.update("logouts", (/** @type {string[] | null} */ all) => {
          const others = all?.filter((other) => other !== name);
          return others?.length ? others : null;
        });
      }
      return true;
    } catch {
      this.#timer ??= setTimeout(() => this.send(), TRY_AGAIN_AFTER_MS);
      this.#timer.unref?.(); // In Node.js, waiting must not keep the process alive.
      return false;
    }
  }
}
