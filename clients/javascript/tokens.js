// Making and reading tokens.

export const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Read a JWT without verifying it. That is the stack's job, and it refuses what is no JWT at all.
 * @param {string} token
 * @returns {{sub?: string, sid?: string}}
 */
export function claimsOf(token) {
  try {
    return JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
  } catch {
    return {};
  }
}
