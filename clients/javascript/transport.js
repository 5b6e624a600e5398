// Carries one request to its verdict: with an Idempotency-Key, retries and the captcha step.

/** @import { About } from "./errors.js" */
/** @import { Keys } from "./keys.js" */
/** @import { Options, Problem } from "./onetime.js" */

import { captchaDialog } from "./captcha.js";
import { OnetimeError, sentenceFor } from "./errors.js";
import { claimsOf, newIdempotencyKey } from "./tokens.js";

/**
 * @typedef {{method?: "PATCH" | "DELETE", bearer?: string, key?: string, keyLifeMs?: number, about?: About, turn?: string | null}} Extras
 *
 * @typedef {object} Outcome
 * @property {any} [answer]
 * @property {Problem} [problem]
 * @property {boolean} [inDoubt] One of its tries had no verdict, and so may have succeeded.
 */

const PATIENCE_MS = 25_000; // A function runs for up to 20 seconds.
const RETRY_AFTER_MS = [500, 2000];
const MOST_CAPTCHAS = 3;
const GUESSED_FIELDS = ["code", "password", "current_password"];
// DELIVERY_FAILED is a 503 too, but it is a verdict. A conflict means that the first try is still running.
const UNDECIDED = ["NO_ANSWER", "UNAVAILABLE", "INTERNAL_ERROR", "IDEMPOTENCY_CONFLICT"];

export class Transport {
  #options;
  #keys;
  #locale;
  /** @type {Map<string, Promise<Outcome>>} */
  #running = new Map();
  /** @type {() => void} Called whenever the stack turns out to be within reach. */
  onAnswer = () => {};

  /**
   * @param {Options} options
   * @param {Keys} keys
   */
  constructor(options, keys) {
    this.#options = options;
    this.#keys = keys;
    this.#locale = options.locale ?? globalThis.navigator?.language ?? Intl.DateTimeFormat().resolvedOptions().locale;
  }

  /**
   * A second press while the first is running joins it.
   * @param {string} path
   * @param {object} [body]
   * @param {Extras} [extras]
   */
  async call(path, body, extras = {}) {
    const request = JSON.stringify([extras.method, extras.turn, path, body, extras.bearer && claimsOf(extras.bearer).sub]);
    const running = this.#running.get(request)
      ?? this.#withKey(path, body, extras).finally(() => this.#running.delete(request));
    this.#running.set(request, running);
    const { answer, problem } = await running;
    if (problem) throw this.error(problem, extras.about);
    return answer;
  }

  /**
   * @param {Problem} problem
   * @param {About} [about]
   */
  error(problem, about) {
    const say = (/** @type {Problem} */ latest) => sentenceFor(latest, this.#locale, about);
    return new OnetimeError(problem, say(problem), say);
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   */
  #withKey(path, body, { method, bearer, key, keyLifeMs }) {
    // These do no harm twice. Under a kept key, a much later press would do nothing.
    if (method) return this.#withCaptcha(path, body, { method, bearer, key: newIdempotencyKey() });
    if (key || !body) return this.#withCaptcha(path, body, { bearer, key });
    const request = { path, body, account: bearer && claimsOf(bearer).sub, lifeMs: keyLifeMs };
    return this.#keys.use(request, (kept) => this.#withCaptcha(path, body, { bearer, key: kept }));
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
      if (!this.#options.captcha && !globalThis.document) {
        const detail = "The stack asks for a captcha, and there is no page to show it on. Give createClient a `captcha`.";
        return { ...outcome, problem: { ...outcome.problem, reason: "cannot_show", detail } };
      }
      const captcha_token = await this.#solve(outcome.problem);
      if (!captcha_token) return { ...outcome, problem: { code: "CAPTCHA_CANCELLED" } };
      const repeated = await this.#withRetries(path, { ...body, captcha_token }, extras);
      outcome = { ...repeated, inDoubt: outcome.inDoubt || repeated.inDoubt };
    }
    return outcome;
  }

  /** @param {Problem} problem */
  #solve({ action = "", site_key = "" }) {
    const fields = Object.entries({ action, locale: this.#locale, brand: this.#options.brand, origin: globalThis.origin });
    const query = fields.flatMap(([name, value]) => (value ? [`${name}=${encodeURIComponent(value)}`] : [])).join("&");
    const challenge = { action, site_key, pageUrl: `${this.#options.url}/captcha?${query}` };
    return this.#options.captcha?.(challenge) ?? captchaDialog(challenge, this.#locale);
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   * @returns {Promise<Outcome>}
   */
  async #withRetries(path, body, extras) {
    let outcome = await this.#once(path, body, extras);
    const inDoubt = UNDECIDED.includes(outcome.problem?.code ?? "");
    const isGuess = GUESSED_FIELDS.some((name) => Object(body)[name]);
    let lost = 0;
    for (const wait of RETRY_AFTER_MS) {
      const code = outcome.problem?.code ?? "";
      // A wrong guess can count without getting its verdict, so one press must not go on spending them.
      if (!UNDECIDED.includes(code) || ((isGuess || code === "NO_ANSWER") && ++lost > 1)) break;
      await new Promise((resume) => setTimeout(resume, wait));
      outcome = await this.#once(path, body, extras);
    }
    return { ...outcome, inDoubt };
  }

  /**
   * @param {string} path
   * @param {object | undefined} body
   * @param {Extras} extras
   * @returns {Promise<Outcome>}
   */
  async #once(path, body, { method, bearer, key }) {
    const headers = {
      ...(body && { "Content-Type": "application/json" }),
      ...(key && { "Idempotency-Key": key }),
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
      // A browser sends all of its languages by itself, and an app sends none.
      ...((this.#options.locale || !globalThis.document) && { "Accept-Language": this.#locale }),
    };
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    try {
      const init = { method: method ?? (body ? "POST" : "GET"), headers, body: JSON.stringify(body), signal: patience.signal };
      const response = await (this.#options.fetch ?? fetch)(this.#options.url + path, init);
      /** @type {any} */
      const answer = response.status === 204 ? undefined : await response.json();
      this.onAnswer();
      if (response.ok) return { answer };
      // Without a code, it is from something in between, such as a proxy.
      return { problem: typeof answer.code === "string" ? answer : { code: "NO_ANSWER" } };
    } catch (error) {
      const hint = globalThis.document ? " Is this page's origin in AllowedOrigins?" : "";
      return { problem: { code: "NO_ANSWER", detail: `${error}.${hint}` } };
    } finally {
      clearTimeout(timer);
    }
  }
}
