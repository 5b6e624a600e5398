// What the playground keeps across reloads. A new run of the stack knows none of it, so it is dropped.

import { config } from "./stack.js";

/** @param {Storage} storage */
function forThisRun(storage) {
  if (storage.getItem("playground:run") !== config.run) {
    // A team's own pages may have been served from this port before, so their entries stay.
    for (const name of Object.keys(storage)) if (/^(playground|onetime):/.test(name)) storage.removeItem(name);
    storage.setItem("playground:run", config.run);
  }
  return {
    /** @type {(name: string) => any} */
    get: (name) => JSON.parse(storage.getItem(`playground:${name}`) ?? "null"),
    /** @type {(name: string, value: unknown) => void} */
    set: (name, value) => storage.setItem(`playground:${name}`, JSON.stringify(value)),
  };
}

export const inTab = forThisRun(sessionStorage);
export const onDevice = forThisRun(localStorage);
