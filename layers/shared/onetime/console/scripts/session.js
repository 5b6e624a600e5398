// Calls the API with a key. The key is in a private field here, and nowhere else.

import { refused, timedOut, unanswered } from "./failure.js";
import { adminUrl } from "./stack.js";

/** The gateway gives up after 29. */
const PATIENCE_SECONDS = 30;

export class Session {
  #key;
  #ended = new AbortController();
  /** @type {string[]} */
  scopes = [];
  /** Called when the service does not take the key. */
  onRejected = () => {};

  /** @param {string} key */
  constructor(key) {
    this.#key = key;
  }

  /** Forgets the key, and drops the requests that are under way. */
  end() {
    this.#key = "";
    this.#ended.abort();
  }

  /** @param {string[]} anyOf */
  may(...anyOf) {
    return anyOf.some((scope) => this.scopes.includes(scope));
  }

  /**
   * Rejects with a Failure, also if the request was dropped.
   * @param {string} method
   * @param {string} path Under /v1/admin.
   * @param {{ body?: object, signal?: AbortSignal }} options
   * @returns {Promise<any>}
   */
  async ask(method, path, { body, signal } = {}) {
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), PATIENCE_SECONDS * 1000);
    let response, text;
    try {
      response = await fetch(adminUrl + path, {
        method,
        headers: { Authorization: `Bearer ${this.#key}`, ...(body && { "Content-Type": "application/json" }) },
        body: body && JSON.stringify(body),
        redirect: "error",
        signal: AbortSignal.any([this.#ended.signal, patience.signal, ...(signal ? [signal] : [])]),
      });
      text = await response.text();
    } catch {
      throw patience.signal.aborted ? timedOut(PATIENCE_SECONDS) : unanswered();
    } finally {
      clearTimeout(timer);
    }
    const answer = parsed(text);
    if (response.ok && (answer || response.status === 204)) return answer;
    if (answer?.code === "UNAUTHORIZED") this.onRejected();
    throw refused(response.status, answer);
  }

  /**
   * Reads every page of a list. Returns the last one, with the items of all.
   * @param {string} path
   * @param {AbortSignal} signal
   * @param {Record<string, string>} query
   * @returns {Promise<any>}
   */
  async list(path, signal, query = {}) {
    let page = await this.ask("GET", `${path}?${new URLSearchParams(query)}`, { signal });
    const items = [...page.items];
    while (page.next_cursor !== null) {
      page = await this.ask("GET", `${path}?${new URLSearchParams({ ...query, cursor: page.next_cursor })}`, { signal });
      items.push(...page.items);
    }
    return { ...page, items };
  }
}

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
