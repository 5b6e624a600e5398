// Keeps the session, refreshes it, and makes calls as its owner.

/** @import { Devices } from "./device-tokens.js" */
/** @import { About } from "./errors.js" */
/** @import { Session } from "./onetime.js" */
/** @import { Listener } from "./session-watch.js" */
/** @import { Shelf } from "./shelf.js" */
/** @import { Extras, Transport } from "./transport.js" */

import { OnetimeError } from "./errors.js";
import { Logouts } from "./logouts.js";
import { SessionWatch } from "./session-watch.js";
import { after } from "./shelf.js";
import { claimsOf, newIdempotencyKey } from "./tokens.js";

/**
 * @typedef {object} Started The answer to a login, a refresh or a new password.
 * @property {string} token
 * @property {number} expires_in
 * @property {boolean} [must_change_password]
 * @property {string} [refresh_token]
 * @property {string} [device_token]
 *
 * @typedef {Session & {token: string, refresh_token?: string, refreshAt: number, refreshKey: string}} Kept
 */

const REFRESH_EARLY_SECONDS = 60;

const isUnauthorized = (/** @type {unknown} */ error) => error instanceof OnetimeError && error.code === "UNAUTHORIZED";

export class Sessions {
  #transport;
  #shelf;
  #devices;
  #logouts;
  #watch;
  /** @type {Map<string, Promise<void>>} By the token that is being replaced. */
  #refreshes = new Map();

  /**
   * @param {Transport} transport
   * @param {Shelf} shelf
   * @param {Devices} devices
   * @param {() => void} [onEnd]
   */
  constructor(transport, shelf, devices, onEnd) {
    this.#transport = transport;
    this.#shelf = shelf;
    this.#devices = devices;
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

  /** Answer as the shelf does. The page then knows who is logged in, and may act for them. */
  current() {
    return after(this.#shelf.read("session"), (kept) => {
      this.#watch.shown = undefined;
      return this.#watch.see(kept);
    });
  }

  /** @param {Listener} listener */
  watch(listener) {
    const stop = this.#watch.add(listener);
    this.#look();
    return stop;
  }

  /**
   * @param {Started} started
   * @returns {Promise<Session>}
   */
  async start(started) {
    const session = await this.#replace(await this.#toKeep(started));
    this.#logouts.send();
    return session;
  }

  async end() {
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
    const answer = await this.#callAs(kept, path, body, extras);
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
    await this.#callAs(kept, "/v1/me/delete", proof, { about: ["deletion", "app"] });
    await this.#devices.forget(kept.account_id);
    await this.#swap((now) => now.account_id === kept.account_id, null, { isOwnChange: true });
  }

  /** @param {object} request */
  async changePassword(request) {
    const before = await this.#sessionOf(this.account, "new_password");
    const next = await this.#toKeep(await this.#callAs(before, "/v1/me/password", request, { about: ["new_password", "owner"] }));
    const session = await this.#swap((now) => now.account_id === next.account_id, next, { isOwnChange: true });
    if (session?.account_id === next.account_id) return session;
    // The person has logged out meanwhile, and that stands.
    await this.#logouts.add(next.refresh_token ?? "");
    await this.#logouts.send();
    throw this.#transport.error({ code: "UNAUTHORIZED" }, "new_password");
  }

  /** @param {string} [account] Whose sessions the stack has ended. */
  lose(account) {
    return this.#swap((now) => now.account_id === account, null);
  }

  async #look() {
    try {
      await after(this.#shelf.read("session"), (kept) => this.#watch.see(kept));
    } catch {
      // The store cannot be read just now. The next call says so.
    }
  }

  /**
   * Return the session, unless it has ended or is another person's than the page takes it for.
   * @param {string | undefined} account
   * @param {About} [about]
   * @returns {Promise<Kept>}
   */
  async #sessionOf(account, about) {
    const kept = await this.#shelf.read("session");
    this.#watch.see(kept);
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

  /** @type {(kept: Kept, path: string, body: object | undefined, extras: Extras) => Promise<any>} */
  async #callAs(kept, path, body, extras) {
    const fresh = await this.#fresh(kept, extras.about);
    try {
      return await this.#transport.call(path, body, { ...extras, bearer: fresh.token });
    } catch (error) {
      if (!isUnauthorized(error)) throw error;
      return this.#transport.call(path, body, { ...extras, bearer: (await this.#renewed(fresh, extras.about)).token });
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
   * Log in or out. Whichever session the device held before is logged out.
   * @param {Kept | null} next
   */
  #replace(next) {
    const noteLogout = (/** @type {Kept | null} */ old) => old?.refresh_token && old.refresh_token !== next?.refresh_token
      && this.#logouts.add(old.refresh_token);
    const replace = () => after(this.#shelf.update("session", () => next), (kept) => this.#watch.see(kept, { isOwnChange: true }));
    return after(after(this.#shelf.read("session"), noteLogout), replace);
  }

  /**
   * Put another session, or none, in the place of the one that the shelf holds, if that is meant.
   * @param {(now: Kept) => boolean} isMeant
   * @param {Kept | null} next
   * @param {{isOwnChange?: boolean}} [how]
   */
  async #swap(isMeant, next, how) {
    const kept = await this.#shelf.update("session", (now) => (now && isMeant(now) ? next : now));
    return this.#watch.see(kept, kept === next ? how : {});
  }
}
