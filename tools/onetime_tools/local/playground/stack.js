// The local stack's controls, and its state as last seen.

/**
 * @typedef {"calls" | "alimtalk" | "whatsapp" | "code_login" | "webhooks"} Feature
 * @typedef {object} Config
 * @property {string} run Changes when the stack is started again, which empties it.
 * @property {number} now
 * @property {string} admin_key
 * @property {Record<string, string>} brands Each one's name.
 * @property {string[]} countries
 * @property {boolean} captcha
 * @property {{pause: number, mails_per_hour: number}} links
 * @property {Record<Feature, boolean>} features
 * @property {Record<string, string>} parameters
 * @property {Record<string, string>} feature_settings What turns a feature on in onetime.toml.
 * @property {Record<string, string> & {providers: Record<string, string>}} faults
 */

const POLL_MS = 500;

/**
 * @param {string} name
 * @param {object} [body]
 */
export async function control(name, body) {
  const response = await fetch(`/_local/${name}`, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`/_local/${name} answered ${response.status}.`);
  return response.json();
}

/** @type {Config} */
export const config = await control("config");

/** @type {(() => unknown)[]} */
const watchers = [];
let latestLook = Promise.resolve();

/** @param {() => unknown} watcher Runs after each look at the stack, which anyone may have changed. */
export const watch = (watcher) => watchers.push(watcher);

/** Looks take turns, so that a slow answer cannot put back an older state. */
export function look() {
  latestLook = latestLook.then(async () => {
    let isUp = true;
    try {
      const latest = await control("config");
      if (latest.run !== config.run) return location.reload();
      Object.assign(config, latest);
      await Promise.all(watchers.map((watcher) => watcher()));
    } catch {
      isUp = false;
    }
    document.getElementById("stack-is-down")?.toggleAttribute("hidden", isUp);
  });
  return latestLook;
}

export async function keepLooking() {
  await look();
  setTimeout(keepLooking, POLL_MS);
}

/**
 * @param {string} name
 * @param {object} body
 */
export async function change(name, body) {
  await control(name, body).catch(() => {}); // The look shows what came of it.
  await look();
}
