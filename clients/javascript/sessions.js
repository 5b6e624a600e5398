// Keeps the session, and refreshes it.

/** @import { Devices } from "./device-tokens.js" */
/** @import { About } from "./errors.js" */
/** @import { Session } from "./onetime.js" */
/** @import { Shelf } from "./shelf.js" */
/** @import { Extras, Transport } from "./transport.js" */

import { OnetimeError } from "./errors.js";
import { claimsOf, newIdempotencyKey } from "./tokens.js";

/**
 * @typedef {object} Started The answer to a login, a refresh or a new password.
 * @property {string} token
 * @property {number} expires_in
 * @property {boolean} [must_change_password]
 * @property {string | null} [refresh_token]
 * @property {string | null} [device_token]
 *
 * @typedef {Session & {login?: string, token: string, refresh_token?: string | null, refreshAt: number, refreshKey: string}} Kept
 */

const REFRESH_EARLY_SECONDS = 60;

const isUnauthorized = (/** @type {unknown} */ error) => error instanceof OnetimeError && error.code === "UNAUTHORIZED";

export class Sessions {
  #transport;
  #shelf;
  #devices;
  #onEnd;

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
    this.#onEnd = onEnd;
  }

  /** @returns {Session | null} */
  current() {
    const kept = this.#kept();
    return kept && { account_id: kept.account_id, must_change_password: kept.must_change_password };
  }

  /**
   * @param {Started} started
   * @param {string} [login]
   * @returns {Session}
   */
  start({ token, refresh_token, device_token, expires_in, must_change_password = false }, login) {
    const session = { account_id: claimsOf(token).sub ?? "", must_change_password };
    if (device_token) this.#devices.keep(session.account_id, device_token, { login });
    this.#shelf.write("session", {
      ...session,
      login,
      token,
      refresh_token,
      refreshAt: Date.now() + Math.max(expires_in - REFRESH_EARLY_SECONDS, expires_in / 2) * 1000,
      // Stored with its token, so that another tab's refresh, or a repeat after a reload, is a
      // retry. Under a new key it would look like theft, and end the session.
      refreshKey: newIdempotencyKey(),
    });
    return session;
  }

  async end() {
    const refresh_token = this.#kept()?.refresh_token;
    this.#shelf.write("session", null);
    return this.#revoke(refresh_token);
  }

  /** @param {string | null} [refresh_token] */
  async #revoke(refresh_token) {
    if (!refresh_token) return true;
    return this.#transport.call("/v1/sessions/revoke", { refresh_token }).then(() => true, () => false);
  }

  async accessToken() {
    this.#requireFullSession();
    return this.#token();
  }

  /**
   * Make a call as the account's owner.
   * @param {string} path
   * @param {object} [body]
   * @param {Extras} [extras]
   */
  async call(path, body, extras = {}) {
    this.#requireFullSession();
    return this.#call(path, body, extras);
  }

  async list() {
    const all = [];
    for (let cursor = ""; cursor !== null;) {
      const page = await this.call(`/v1/me/sessions?${new URLSearchParams({ cursor })}`);
      all.push(...page.items);
      cursor = page.next_cursor;
    }
    return all;
  }

  /** @param {string} id */
  async endOne(id) {
    const own = claimsOf(await this.accessToken());
    await this.call(`/v1/me/sessions/${encodeURIComponent(id)}`, undefined, { method: "DELETE", about: "session" });
    if (id === own.sid) this.lose(own.sub ?? "");
  }

  async endOthers() {
    await this.call("/v1/me/sessions", undefined, { method: "DELETE" });
    // A copy of this session's refresh token is no other session, but a refresh makes it useless.
    const kept = this.#kept();
    if (kept) this.#shelf.write("session", { ...kept, refreshAt: 0 });
  }

  /** @param {object} proof */
  async deleteAccount(proof) {
    const account = this.#kept()?.account_id ?? "";
    await this.call("/v1/me/delete", proof, { about: ["deletion", "app"] });
    this.#devices.forget(account);
    if (this.#kept()?.account_id === account) this.#shelf.write("session", null);
  }

  /** @param {object} request */
  async changePassword(request) {
    const before = this.#kept();
    /** @type {Started} */
    const started = await this.#call("/v1/me/password", request, { about: ["new_password", "owner"] });
    const account = claimsOf(started.token).sub ?? "";
    if (this.#kept()?.account_id === account) return this.start(started, before?.login);
    // The person has logged out meanwhile, and that stands.
    this.#devices.keep(account, started.device_token ?? "", { login: before?.login });
    await this.#revoke(started.refresh_token);
    throw this.#transport.error({ code: "UNAUTHORIZED" }, "new_password");
  }

  /** A temporary password's token would be refused, and that would look like the session's end. */
  #requireFullSession() {
    if (this.#kept()?.must_change_password) throw this.#transport.error({ code: "PASSWORD_REQUIRED" }, "new_password");
  }

  /** @param {About} [about] */
  async #token(about) {
    const kept = this.#kept();
    if (!kept) throw this.#transport.error({ code: "UNAUTHORIZED" }, about);
    return kept.refresh_token && Date.now() >= kept.refreshAt ? this.#renewed(kept.token, about) : kept.token;
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   */
  async #call(path, body, extras) {
    const bearer = await this.#token(extras.about);
    try {
      return await this.#transport.call(path, body, { ...extras, bearer });
    } catch (error) {
      if (!isUnauthorized(error)) throw error;
      return this.#transport.call(path, body, { ...extras, bearer: await this.#renewed(bearer, extras.about) });
    }
  }

  /**
   * Only a refusal ends the session. After an outage, the next call tries again.
   * @param {string} stale
   * @param {About} [about]
   */
  async #renewed(stale, about) {
    const before = this.#kept();
    if (before?.token === stale) {
      const started = await this.#refresh(before);
      // Meanwhile another tab may have refreshed, logged out, or logged in as someone else.
      if (this.#kept()?.token === stale) {
        if (started) this.start(started, before.login);
        else this.lose(before.account_id);
      }
    }
    const after = this.#kept();
    if (!after || after.account_id !== claimsOf(stale).sub) throw this.#transport.error({ code: "UNAUTHORIZED" }, about);
    return after.token;
  }

  /**
   * @param {Kept} kept
   * @returns {Promise<Started | null>}
   */
  async #refresh({ refresh_token, refreshKey }) {
    if (!refresh_token) return null;
    try {
      return await this.#transport.call("/v1/sessions/refresh", { refresh_token }, { key: refreshKey });
    } catch (error) {
      if (isUnauthorized(error)) return null;
      throw error;
    }
  }

  /** @param {string} account Whose sessions the stack has ended. */
  lose(account) {
    if (this.#kept()?.account_id !== account) return;
    this.#shelf.write("session", null);
    this.#onEnd?.();
  }

  /** @returns {Kept | null} */
  #kept() {
    return this.#shelf.read("session");
  }
}
