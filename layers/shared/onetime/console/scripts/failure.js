// Why a request failed, in words that are true of it.

import { publicUrl } from "./stack.js";

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {{ code?: string, canRetry?: boolean, mayHaveWorked?: boolean }} facts
   */
  constructor(message, { code = "", canRetry = false, mayHaveWorked = false }) {
    super(message);
    this.code = code;
    this.canRetry = canRetry;
    this.mayHaveWorked = mayHaveWorked;
  }
}

const NO_VERDICT = { canRetry: true, mayHaveWorked: true };

/** @param {number} seconds */
export function timedOut(seconds) {
  return new Failure(`The service did not answer within ${seconds} seconds.`, NO_VERDICT);
}

export function unanswered() {
  return new Failure("No answer arrived. Your connection or the service may be down.", NO_VERDICT);
}

/**
 * @param {number} status
 * @param {{ code?: string, detail?: string, retry_after?: number } | null} problem Null if it was not JSON.
 */
export function refused(status, problem) {
  const { code, detail, retry_after: wait = 1 } = problem ?? {};
  if (!code || !detail) {
    return new Failure(`The answer (HTTP ${status}) was not the service's. A proxy may be in the way.`, NO_VERDICT);
  }
  if (code === "INTERNAL_ERROR") return new Failure("The service has a fault, which it has logged.", NO_VERDICT);
  if (status >= 500) return new Failure("The service is unavailable at the moment.", NO_VERDICT);
  if (status === 429) {
    return new Failure(`There have been too many requests. Wait ${wait > 1 ? `${wait} seconds` : "a second"}.`, { canRetry: true });
  }
  if (code === "ORIGIN_NOT_ALLOWED") {
    return new Failure(`The service does not take this from a page at this address. Open ${publicUrl}/console instead.`, { code });
  }
  return new Failure(detail, { code });
}
