// Keeps the session, refreshes it, and makes calls as its owner.

/** @import { Devices, Recipients } from "./device-tokens.js" */
/** @import { About } from "./errors.js" */
/** @import { Session } from "./onetime.js" */
/** @import { Listener } from "./session-watch.js" */
/** @import { Shelf } from "./shelf.js" */
/** @import { Extras, Transport } from "./transport.js" */

import { OnetimeError } from "./errors.js";
import { Logouts } from "./logouts.js";
import { sessionIn, SessionWatch } from "./session-watch.js";
import { after } from "./shelf.js";
import { claimsOf, newIdempotencyKey } from "./tokens.js";

/**
 * @typedef {object} Started The answer to a login, a refresh or a new password.
 * @property {boolean} [new_account]
 * @property {string} token
 * @property {number} expires_in
 * @property {boolean} [must_change_password]
 * @property {string} [refresh_token]
 * @property {string} [device_token]
 *
 * @typedef {Session & {token: string, refresh_token?: string, refreshAt: number, refreshKey: string}} Kept
 */

const REFRESH_EARLY_SECONDS = 60;
const LOOK_AGAIN_AFTER_MS = 1000;

const isUnauthorized = (/** @type {unknown} */ error) => error instanceof OnetimeError && error.code === "UNAUTHORIZED";

export class Sessions {
  #transport;
  #shelf;
  #devices;
  #recipients;
  #logouts;
  #watch;
  /** @type {Map<string, Promise<void>>} By the token that is being replaced. */
  #refreshes = new Map();
  /** @type {Promise<unknown> | undefined} */
  #passwordChange;
  /** @type {any} */
  #lookAgain;

  /**
   * @param {Transport} transport
   * @param {Shelf} shelf
   * @param {Devices} devices
   * @param {Recipients} recipients
   * @param {() => void} [onEnd]
   */
  constructor(transport, shelf, devices, recipients, onEnd) {
    this.#transport = transport;
    this.#shelf = shelf;
    this.#devices = devices;
    this.#recipients = recipients;
    this.#logouts = new Logouts(transport, shelf);
    this.#watch = new SessionWatch(onEnd);
    // A page that comes back from the browser's cache has missed the other tabs' changes.
    for (const event of ["storage", "pageshow"]) globalThis.addEventListener?.(event, () => this.#look());
    this.#look();
  }

  /** The account for which the page makes its calls. */
  get account() {
    return this.#watch.shown;
  }

  /** Say who is logged in. The page then knows that person, and may make calls for them. */
  current() {
    return after(this.#read(), (kept) => {
      this.#watch.shown = kept?.account_id;
      return kept && sessionIn(kept);
    });
  }

  /** @param {Listener} listener */
  watch(listener) {
    const stop = this.#watch.add(listener);
    this.#look();
    return stop;
  }

  /**
   * Return a mark that changes at each login and logout, in any tab. It shows that an answer is late.
   * @returns {Promise<string | null>}
   */
  async turn() {
    return this.#shelf.read("turn");
  }

  /**
   * @param {object} request
   * @param {About} [about]
   */
  async logIn(request, about) {
    const [turn, device_tokens] = await Promise.all([this.turn(), this.#devices.tokens()]);
    return this.#start(await this.#transport.call("/v1/sessions", { ...request, device_tokens }, { about, turn }), turn);
  }

  async logOut() {
    await this.#replace(null);
    return this.#logouts.send();
  }

  async accessToken() {
    return (await this.#fresh(await this.#fullSession())).token;
  }

  /**
   * Make a call as the account's owner.
   * @param {string} path
   * @param {object} [body]
   * @param {Extras} [extras]
   */
  async call(path, body, extras = {}) {
    const kept = await this.#fullSession(extras.about);
    const answer = await this.#withToken(kept, extras.about, (bearer) => this.#transport.call(path, body, { ...extras, bearer }));
    await this.#sessionOf(kept.account_id, extras.about); // A late answer must not reach the next person.
    return answer;
  }

  async list() {
    const all = [];
    for (let cursor = ""; cursor !== null;) {
      const page = await this.call(`/v1/me/sessions?cursor=${encodeURIComponent(cursor)}`);
      all.push(...page.items);
      cursor = page.next_cursor;
    }
    return all;
  }

  /** @param {string} id */
  async endOne(id) {
    const own = claimsOf(await this.accessToken());
    await this.call(`/v1/me/sessions/${encodeURIComponent(id)}`, undefined, { method: "DELETE", about: "session" });
    if (id === own.sid) await this.lose(own.sub);
  }

  async endOthers() {
    await this.call("/v1/me/sessions", undefined, { method: "DELETE" });
    // This has ended the device tokens too, and a refresh brings a new one. It also makes a copy of
    // this session's refresh token useless.
    await this.#shelf.update("session", (kept) => kept && { ...kept, refreshAt: 0 });
    await this.accessToken().catch(() => {}); // The next call tries again.
  }

  /** @param {object} proof */
  async deleteAccount(proof) {
    const kept = await this.#fullSession("deletion");
    await this.#withToken(kept, "deletion", (bearer) => this.#transport.call("/v1/me/delete", proof, { bearer, about: ["deletion", "app"] }));
    await this.#devices.forget(kept.account_id);
    await this.#swap((now) => now.account_id === kept.account_id, null, { isOwnChange: true });
  }

  /** @param {object} request */
  async changePassword(request) {
    const [turn, kept] = await Promise.all([this.turn(), this.#sessionOf(this.account, "new_password")]);
    const change = async (/** @type {string} */ bearer) => (
      this.#start(await this.#transport.call("/v1/me/password", request, { bearer, about: ["new_password", "owner"] }), turn)
    );
    return this.#withToken(kept, "new_password", (bearer) => (this.#passwordChange = change(bearer)));
  }

  /** @param {string} [account] Whose sessions the stack has ended. */
  lose(account) {
    return this.#swap((now) => now.account_id === account, null);
  }

  /** Any read may be the first to find that another tab has changed the session. */
  #read() {
    return this.#shelf.update("session", (kept) => {
      this.#watch.see(kept);
      return kept;
    });
  }

  async #look() {
    try {
      await this.#read();
    } catch {
      // The store is locked, and the page may be waiting to hear who is logged in.
      clearTimeout(this.#lookAgain);
      this.#lookAgain = setTimeout(() => this.#look(), LOOK_AGAIN_AFTER_MS);
      this.#lookAgain.unref?.(); // In Node.js, waiting must not keep the process alive.
    }
  }

  /**
   * Return the session, unless it has ended or is another person's than the page takes it for.
   * @param {string | undefined} account
   * @param {About} [about]
   * @returns {Promise<Kept>}
   */
  async #sessionOf(account, about) {
    const kept = await this.#read();
    if (!kept || (account && account !== kept.account_id)) throw this.#transport.error({ code: "UNAUTHORIZED" }, about);
    return kept;
  }

  /**
   * A temporary password's token would be refused, and that would look like the session's end.
   * @param {About} [about]
   */
  async #fullSession(about) {
    const kept = await this.#sessionOf(this.account, about);
    if (kept.must_change_password) throw this.#transport.error({ code: "PASSWORD_REQUIRED" }, "new_password");
    return kept;
  }

  /** @type {(kept: Kept, about: About, call: (bearer: string) => Promise<any>) => Promise<any>} */
  async #withToken(kept, about, call) {
    const fresh = await this.#fresh(kept, about);
    try {
      return await call(fresh.token);
    } catch (error) {
      if (!isUnauthorized(error)) throw error;
      return call((await this.#renewed(fresh, about)).token);
    }
  }

  /** @type {(kept: Kept, about?: About) => Promise<Kept>} */
  async #fresh(kept, about) {
    return kept.refresh_token && Date.now() >= kept.refreshAt ? this.#renewed(kept, about) : kept;
  }

  /** @type {(stale: Kept, about?: About) => Promise<Kept>} */
  async #renewed({ token, account_id }, about) {
    const refresh = this.#refreshes.get(token) ?? this.#refresh(token).finally(() => this.#refreshes.delete(token));
    this.#refreshes.set(token, refresh);
    await refresh;
    return this.#sessionOf(account_id, about);
  }

  /**
   * Only a refusal ends the session. After an outage, the next call tries again.
   * @param {string} stale
   */
  async #refresh(stale) {
    await this.#passwordChange?.catch(() => {}); // It ends this session, and brings the next.
    /** @type {Kept | null} */
    const kept = await this.#shelf.read("session");
    if (kept?.token !== stale) return;
    const { refresh_token, refreshKey: key } = kept;
    const started = refresh_token && await this.#transport.call("/v1/sessions/refresh", { refresh_token }, { key }).catch((error) => {
      if (!isUnauthorized(error)) throw error;
    });
    // Meanwhile another tab may have refreshed, logged out, or logged in as someone else.
    await this.#swap((now) => now.token === stale, started ? await this.#toKeep(started) : null);
  }

  /**
   * Keep the answer's device token, and return its session as it is stored.
   * @param {Started} started
   * @returns {Promise<Kept>}
   */
  async #toKeep({ token, refresh_token, device_token, expires_in, must_change_password = false }) {
    const account_id = claimsOf(token).sub ?? "";
    if (device_token) await this.#devices.keep(account_id, device_token);
    const refreshAt = Date.now() + Math.max(expires_in - REFRESH_EARLY_SECONDS, expires_in / 2) * 1000;
    // The key is stored with its token, so that another tab's refresh, or a repeat after a restart,
    // is a retry. Under a new key it would look like theft, and end the session.
    return { account_id, must_change_password, token, refresh_token, refreshAt, refreshKey: newIdempotencyKey() };
  }

  /**
   * Take a new session, unless there has been a login or a logout since it was asked for.
   * @param {Started} started
   * @param {string | null} turn
   * @returns {Promise<Session>}
   */
  async #start(started, turn) {
    const next = await this.#toKeep(started);
    const kept = await this.#replace(next, turn);
    this.#logouts.send();
    if (kept?.account_id !== next.account_id) throw this.#transport.error({ code: "UNAUTHORIZED" });
    return { ...sessionIn(kept), ...started.new_account && { new_account: true } };
  }

  /**
   * Log in or out, and resolve with what the device then holds. The other session is logged out.
   * @param {Kept | null} next
   * @param {string | null} [turn] For a login: the turn in which it was asked for.
   * @returns {Promise<Kept | null>}
   */
  async #replace(next, turn) {
    let isInTime = false;
    /** @type {unknown[]} */
    const following = [];
    // Both changes are asked for together, so that no other comes between them.
    const [, held] = await Promise.all([
      this.#shelf.update("turn", (now) => {
        isInTime = !next || now === turn;
        return isInTime ? newIdempotencyKey() : now;
      }),
      this.#shelf.update("session", (/** @type {Kept | null} */ now) => {
        const [kept, dropped] = isInTime ? [next, now] : [now, next];
        following.push(this.#logouts.add(dropped?.refresh_token, kept?.refresh_token));
        if (isInTime && (now || !next)) following.push(this.#recipients.awaitNoCode());
        this.#watch.see(kept, { isOwnChange: isInTime || kept?.account_id === next?.account_id });
        return kept;
      }),
    ]);
    await Promise.all(following);
    return held;
  }

  /**
   * Replace or remove the stored session, if it is still the one that the caller expects.
   * @param {(now: Kept) => boolean} isExpected
   * @param {Kept | null} next
   * @param {{isOwnChange?: boolean}} [how]
   */
  async #swap(isExpected, next, how) {
    let isSwapped = false;
    await this.#shelf.update("session", (now) => {
      isSwapped = Boolean(now) && isExpected(now);
      this.#watch.see(isSwapped ? next : now, isSwapped ? how : {});
      return isSwapped ? next : now;
    });
    if (isSwapped && !next) await this.#recipients.awaitNoCode();
  }
}
