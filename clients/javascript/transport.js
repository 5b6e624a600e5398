// Carries one request to its verdict: with an Idempotency-Key, retries and the captcha step.

/** @import { About } from "./errors.js" */
/** @import { Options, Problem } from "./onetime.js" */

import { captchaDialog } from "./captcha.js";
import { OnetimeError, sentenceFor } from "./errors.js";
import { claimsOf, newIdempotencyKey } from "./tokens.js";

/**
 * @typedef {{bearer?: string, key?: string, about?: About}} Extras
 * @typedef {{answer?: any, problem?: Problem}} Outcome
 */

const PATIENCE_MS = 25_000; // A function runs for up to 20 seconds.
const RETRY_AFTER_MS = [500, 2000];
const MOST_CAPTCHAS = 3;
// DELIVERY_FAILED is a 503 too, but it is a verdict. A conflict means that the first try is still running.
const UNDECIDED = ["NO_ANSWER", "UNAVAILABLE", "INTERNAL_ERROR", "IDEMPOTENCY_CONFLICT"];

export class Transport {
  #options;
  #locale;
  /** @type {Map<string, {request: string, key: string, running?: Promise<Outcome>}>} By path. */
  #unfinished = new Map();

  /** @param {Options} options */
  constructor(options) {
    this.url = options.url.replace(/\/+$/, "");
    this.#options = options;
    this.#locale = options.locale ?? globalThis.navigator?.language ?? "en";
  }

  /**
   * A request keeps its key until it has succeeded. So when every retry has gone unanswered and
   * the person presses again, they get the success that they missed. A double press is one request.
   * @param {string} path
   * @param {object} [body]
   * @param {Extras} [extras]
   */
  async call(path, body, { bearer, key, about } = {}) {
    const request = JSON.stringify([body, bearer && claimsOf(bearer).sub]);
    const earlier = this.#unfinished.get(path);
    const press = earlier?.request === request ? earlier : { request, key: key ?? newIdempotencyKey() };
    this.#unfinished.set(path, press);
    press.running ??= this.#withCaptcha(path, body, { bearer, key: press.key });
    const { answer, problem } = await press.running.finally(() => (press.running = undefined));
    if (problem) throw this.error(problem, about);
    if (this.#unfinished.get(path) === press) this.#unfinished.delete(path);
    return answer;
  }

  /**
   * @param {Problem} problem
   * @param {About} [about]
   */
  error(problem, about) {
    return new OnetimeError(problem, sentenceFor(problem, this.#locale, about));
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   * @returns {Promise<Outcome>}
   */
  async #withCaptcha(path, body, extras) {
    let outcome = await this.#withRetries(path, body, extras);
    for (let shown = 0; outcome.problem?.code === "CAPTCHA_REQUIRED" && shown < MOST_CAPTCHAS; shown++) {
      const captcha_token = await this.#solve(outcome.problem);
      if (!captcha_token) return { problem: { code: "CAPTCHA_CANCELLED" } };
      outcome = await this.#withRetries(path, { ...body, captcha_token }, extras);
    }
    return outcome;
  }

  /** @param {Problem} problem */
  #solve({ action = "", site_key = "" }) {
    const query = new URLSearchParams({ action, locale: this.#locale });
    if (globalThis.origin) query.set("origin", globalThis.origin);
    const challenge = { action, site_key, pageUrl: `${this.url}/captcha?${query}` };
    return this.#options.captcha?.(challenge) ?? captchaDialog(challenge, this.#locale);
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   */
  async #withRetries(path, body, extras) {
    let outcome = await this.#once(path, body, extras);
    for (const wait of RETRY_AFTER_MS) {
      if (!UNDECIDED.includes(outcome.problem?.code ?? "")) break;
      await new Promise((resume) => setTimeout(resume, wait));
      outcome = await this.#once(path, body, extras);
    }
    return outcome;
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   * @returns {Promise<Outcome>}
   */
  async #once(path, body, { bearer, key = "" }) {
    const headers = {
      ...(body && { "Content-Type": "application/json", "Idempotency-Key": key }),
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
      ...(this.#options.locale && { "Accept-Language": this.#options.locale }),
    };
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    try {
      const init = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal: patience.signal };
      const response = await (this.#options.fetch ?? fetch)(this.url + path, init);
      const answer = response.status === 204 ? undefined : await response.json();
      if (response.ok) return { answer };
      // Without a code, it is from something in between, such as a proxy.
      return { problem: typeof answer.code === "string" ? answer : { code: "NO_ANSWER" } };
    } catch (error) {
      return { problem: { code: "NO_ANSWER", detail: `${error}. Is this page's origin in AllowedOrigins?` } };
    } finally {
      clearTimeout(timer);
    }
  }
}
