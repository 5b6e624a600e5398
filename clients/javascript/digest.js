// SHA-256, which React Native and a page on plain HTTP do not have.

const PRIMES = Array.from({ length: 310 }, (_, n) => n + 2)
  .filter((n, _, all) => all.every((divisor) => divisor >= n || n % divisor));
const fractionOf = (/** @type {number} */ root) => ((root % 1) * 2 ** 32) | 0;
const START = PRIMES.slice(0, 8).map(Math.sqrt).map(fractionOf);
const ROUNDS = PRIMES.map(Math.cbrt).map(fractionOf);

/** @type {(word: number, by: number) => number} */
const rotate = (word, by) => (word >>> by) | (word << (32 - by));

/**
 * Return the first half of a text's digest, as four numbers with hyphens between.
 * @param {string} text
 */
export function digestOf(text) {
  const bytes = new TextEncoder().encode(text);
  const padded = new Uint8Array(Math.ceil((bytes.length + 9) / 64) * 64);
  const view = new DataView(padded.buffer);
  padded.set(bytes);
  padded[bytes.length] = 0x80;
  view.setUint32(padded.length - 4, bytes.length * 8);
  let state = START;
  for (let block = 0; block < padded.length; block += 64) {
    state = compress(state, Array.from({ length: 16 }, (_, n) => view.getInt32(block + n * 4)));
  }
  state.forEach((word, n) => view.setInt32(n * 4, word));
  return new Uint32Array(padded.buffer, 0, 4).join("-");
}

/** @type {(state: number[], words: number[]) => number[]} */
function compress(state, words) {
  let [a, b, c, d, e, f, g, h] = state;
  ROUNDS.forEach((constant, n) => {
    const [x, y] = [words[n + 1], words[n + 14]];
    words.push((words[n] + (rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3)) + words[n + 9] + (rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10))) | 0);
    const first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + constant + words[n];
    const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    [a, b, c, d, e, f, g, h] = [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
  });
  return [a, b, c, d, e, f, g, h].map((word, n) => (word + state[n]) | 0);
}
