// Which screen each flow is on. That is a name and plain data, so it lasts across a reload.

import { inTab } from "./memory.js";

/** @typedef {[name: string, state?: object]} Place */

/** @type {Map<string, (state: any) => void>} */
const screens = new Map();
let flow = "";

/** @param {Record<string, (state: any) => void>} named */
export function addScreens(named) {
  for (const [name, show] of Object.entries(named)) screens.set(name, show);
}

/**
 * Make a function that moves one flow on. If the person has changed to another flow while a
 * request ran, that one stays on the phone. An `alert` is shown, but not remembered.
 * @param {string} [owner]
 */
export const mover = (owner = flow) => /** @type {(name: string, state?: object) => void} */ (name, state = {}) => {
  inTab.set(`flow:${owner}`, [name, { ...state, alert: undefined }]);
  if (owner === flow) screens.get(name)?.(state);
};

/**
 * @param {string} name
 * @param {string} firstScreen
 */
export function openFlow(name, firstScreen) {
  flow = name;
  /** @type {Place} */
  const place = inTab.get(`flow:${name}`) ?? [firstScreen];
  mover()(...place);
}
