// What the playground keeps across reloads. A new run of the stack knows none of it, so it is dropped.

import { config } from "./stack.js";

/**
 * Empty the storage unless it was filled for this owner, and say whether it was emptied.
 * @param {Storage} storage
 * @param {string} owner
 * @param {RegExp} names A team's own pages may have been served from this port, and their entries stay.
 */
function handOver(storage, owner, names) {
  if (storage.getItem("playground:owner") === owner) return false;
  for (const name of Object.keys(storage)) if (names.test(name)) storage.removeItem(name);
  storage.setItem("playground:owner", owner);
  return true;
}

/** @param {Storage} storage */
const memoryIn = (storage) => ({
  /** @type {(name: string) => any} */
  get: (name) => JSON.parse(storage.getItem(`playground:${name}`) ?? "null"),
  /** @type {(name: string, value: unknown) => void} */
  set: (name, value) => storage.setItem(`playground:${name}`, JSON.stringify(value)),
});

handOver(localStorage, config.run, /^(playground|onetime):/);

/** Everyone at this browser shares it, so what is one person's goes under that account's id. */
export const onDevice = memoryIn(localStorage);

/** The screens, and what was typed on them. They belong to whoever is logged in. */
export const inTab = memoryIn(sessionStorage);

export const personInTab = () => sessionStorage.getItem("playground:owner");

/**
 * Forget the tab's memory if it is someone else's, and say whether another person has had the tab.
 * The checkout stays: its customer is the shop's own, and it may be holding a coupon.
 * @param {string} [account]
 */
export function handTabTo(account = "nobody") {
  const isThisRuns = personInTab()?.startsWith(config.run);
  return handOver(sessionStorage, `${config.run} ${account}`, isThisRuns ? /^playground:(?!flow:redeem)/ : /^playground:/) && isThisRuns;
}
