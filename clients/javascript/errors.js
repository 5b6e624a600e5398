// Turns a refusal into a sentence that is true, and names a next step that can work.

/** @import { Problem } from "./onetime.js" */

import { words as languages } from "./words.js";

/**
 * @typedef {"app" | "code" | "deletion" | "link_password" | "new_app" | "new_passkey" | "new_password" | "owner" | "passkey" | "passkeys"
 *   | "proof" | "recovery" | "resend" | "session"} Topic
 * @typedef {Topic | undefined | (Topic | false)[]} About What the call was, where that changes the sentence.
 */

export class OnetimeError extends Error {
  name = "OnetimeError";
  /** @type {import("./onetime.js").Sent | undefined} */
  earlier;
  #say;

  /**
   * @param {Problem} problem
   * @param {string} message
   * @param {(problem: Problem) => string} [say] Makes the message anew, for a shorter wait.
   */
  constructor(problem, message, say = () => message) {
    super(message);
    this.code = problem.code;
    this.problem = problem;
    this.#say = say;
  }

  /** @param {number} seconds */
  messageAfter(seconds) {
    const wait = this.problem.retry_after ?? this.problem.resend_in;
    if (!wait) return this.message;
    return seconds < wait ? this.#say({ ...this.problem, retry_after: wait - seconds }) : "";
  }
}

/**
 * @param {string} locale
 * @returns {Record<string, string>}
 */
export const wordsIn = (locale) => (/^ko([-_]|$)/i.test(locale) ? languages.ko : languages.en);

/**
 * @param {Problem} problem
 * @param {string} locale
 * @param {About} [about]
 */
export function sentenceFor(problem, locale, about) {
  const words = wordsIn(locale);
  const topics = [about].flat();
  const wait = problem.retry_after ?? problem.resend_in;
  const cases = [
    problem.attempts_left === 0 && (wait ? "must_wait" : "last_try"),
    problem.held && "held",
    problem.reason,
    ...topics,
    wait === 0 && "no_wait",
  ];
  const sentence = cases.map((name) => words[`${problem.code} ${name}`]).find(Boolean) ?? words[problem.code];
  const endings = [
    problem.reason === "backup_code_works" && words.backup_code,
    problem.other_channels?.length && words.other_channel,
    // Without the earlier send's id, a code that still works could not be entered anywhere.
    problem.code_is_live && topics.includes("resend") && words.earlier_code,
  ];
  return [sentence ?? words.fault, ...endings].filter(Boolean).join(" ")
    .replace("{wait}", duration(wait ?? 0, words))
    .replace("{left}", String(problem.attempts_left))
    .replace("{min}", String(problem.min_length));
}

/**
 * Rounded up, so that whoever waits this long is not refused again.
 * @param {number} seconds
 * @param {Record<string, string>} words
 */
function duration(seconds, words) {
  const units = /** @type {const} */ ([["day", 86400, 2], ["hour", 3600, 2], ["minute", 60, 1]]);
  const [unit, size] = units.find(([, size, fewest]) => seconds >= size * fewest) ?? ["second", 1];
  const count = Math.ceil(seconds / size);
  return words[count === 1 ? unit : `${unit}s`].replace("{n}", String(count));
}
