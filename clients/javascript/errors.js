// Turns a refusal into a sentence that is true, and names a next step that can work.

/** @import { PersonalErrorCode, Problem } from "./onetime.js" */

import { english } from "./words-en.js";
import { korean } from "./words-ko.js";

/**
 * @typedef {"app" | "code" | "deletion" | "link_password" | "new_app" | "new_passkey" | "new_password" | "owner" | "passkey" | "passkeys"
 *   | "proof" | "recovery" | "resend" | "session"} Topic
 * @typedef {Topic | undefined | (Topic | false)[]} About What the call was, where that changes the sentence.
 *
 * @typedef {object} Words One language. A sentence may have {wait}, {left} and {min}.
 * @property {string} locale
 * @property {Record<PersonalErrorCode, string>} sentences
 * @property {typeof english.cases} cases By a code and a case of it. These come before `sentences`.
 * @property {typeof english.endings} endings
 * @property {string} fault For a code that only a mistake in the app can cause.
 * @property {{title: string, cancel: string}} dialog
 */

export class OnetimeError extends Error {
  name = "OnetimeError";
  /** @type {import("./onetime.js").Sent | undefined} */
  earlier;

  /**
   * @param {Problem} problem
   * @param {string} message
   */
  constructor(problem, message) {
    super(message);
    this.code = problem.code;
    this.problem = problem;
  }
}

/**
 * @param {string} locale
 * @returns {Words}
 */
export const wordsIn = (locale) => (/^ko\b/i.test(locale) ? korean : english);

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
  /** @type {Record<string, string | undefined>} */
  const known = { ...words.sentences, ...words.cases };
  const sentence = cases.map((name) => known[`${problem.code} ${name}`]).find(Boolean) ?? known[problem.code];
  const endings = [
    problem.reason === "backup_code_works" && words.endings.backupCode,
    problem.other_channels?.length && words.endings.otherChannel,
    // Without the earlier send's id, a code that still works could not be entered anywhere.
    problem.code_is_live && topics.includes("resend") && words.endings.earlierCode,
  ];
  return [sentence ?? words.fault, ...endings].filter(Boolean).join(" ")
    .replace("{wait}", duration(wait ?? 0, words.locale))
    .replace("{left}", String(problem.attempts_left))
    .replace("{min}", String(problem.min_length));
}

/**
 * Rounded up, so that whoever waits this long is not refused again.
 * @param {number} seconds
 * @param {string} locale
 */
function duration(seconds, locale) {
  const units = /** @type {const} */ ([["day", 86400, 2], ["hour", 3600, 2], ["minute", 60, 1]]);
  const [unit, size] = units.find(([, size, fewest]) => seconds >= size * fewest) ?? ["second", 1];
  return new Intl.NumberFormat(locale, { style: "unit", unit, unitDisplay: "long" }).format(Math.ceil(seconds / size));
}
