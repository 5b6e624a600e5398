// Making and reading tokens.

/**
 * Where there is no `crypto`, Math.random will do. A key has to be unique, but it opens nothing by
 * itself: the stack repeats an answer only to whoever also has the request's own secrets.
 */
export function newIdempotencyKey() {
  const numbers = new Uint32Array(4);
  if (typeof globalThis.crypto?.getRandomValues === "function") return crypto.getRandomValues(numbers).join("-");
  return `${Date.now()}-${numbers.map(() => Math.random() * 2 ** 32).join("-")}`;
}

/**
 * Read a JWT without verifying it. That is the stack's job, and it refuses what is no JWT at all.
 * @param {string} token
 * @returns {{sub?: string, sid?: string}}
 */
export function claimsOf(token) {
  try {
    const base64 = token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    return JSON.parse(atob(base64.padEnd(Math.ceil(base64.length / 4) * 4, "=")));
  } catch {
    return {};
  }
}
