// The playground plays two parts: the app on the phone, and the team's backend with its key.

import { createClient } from "onetime-client";

import { noteRequest } from "./activity.js";
import { byId } from "./dom.js";
import { handTabTo, inTab, onDevice, personInTab } from "./memory.js";
import { config, look } from "./stack.js";

/** @type {import("onetime-client").Client} */
export let app;
/** @type {import("onetime-client").Client} */
export let backend;
let stopWatching = () => {};
let onNewPerson = () => {};
let handovers = 0;
let hasActedSince = false;
// This listens first, so that a click which hands the tab over counts as before the handover.
// It therefore also sees the second click of a double click, which the screen ignores.
for (const type of ["click", "input"]) {
  addEventListener(type, (event) => {
    const isSecondClick = Object(event).detail > 1;
    if (!isSecondClick && Object(event.target).closest("#screen :is(button, input), #flows a")) hasActedSince = true;
  }, { capture: true });
}

const CHANGING_THE_PERSON = ["logIn", "logInWithPasskey", "autofillPasskey", "deleteAccount"];

/**
 * Pass an answer on, unless the tab has changed hands since it was asked for. Then its step goes
 * no further, since it would show the last person's data or wipe what the next one has typed.
 * An answer that explains the handover, such as a login's, is in time until the person does something.
 * @template Answer
 * @param {Promise<Answer>} answer
 * @param {boolean} [changesThePerson]
 * @returns {Promise<Answer>}
 */
export function unlessLate(answer, changesThePerson = false) {
  const before = handovers;
  const isInTime = (/** @type {boolean} */ explainsAHandover) => handovers - before <= Number(explainsAHandover && !hasActedSince);
  return new Promise((resolve, reject) => answer.then(
    (value) => isInTime(changesThePerson) && resolve(value),
    (error) => isInTime(error.code === "UNAUTHORIZED" && !app.session()) && reject(error),
  ));
}

/** @type {(client: import("onetime-client").Client) => any} */
const withNoLateAnswers = (client) => Object.fromEntries(Object.entries(client).map(([name, call]) => [name, (/** @type {any[]} */ ...given) => {
  const result = call(...given);
  return result instanceof Promise ? unlessLate(result, CHANGING_THE_PERSON.includes(name)) : result;
}]));

/** @returns {string} */
export const language = () => onDevice.get("language") ?? "en";
/** @returns {string} */
export const brand = () => onDevice.get("brand") ?? "default";

/** @param {"language" | "brand"} setting */
export const choosing = (setting) => (/** @type {string} */ value) => {
  onDevice.set(setting, value);
  connect();
};

function connect() {
  const options = { url: origin, locale: language(), brand: brand() };
  app = withNoLateAnswers(createClient({ ...options, fetch: noting({}) }));
  backend = createClient({ ...options, fetch: noting({ Authorization: `Bearer ${config.admin_key}` }) });
  follow(app.session()); // At once, so that no screen is drawn from the last person's memory.
  stopWatching();
  stopWatching = app.watchSession(follow);
}

/** @param {() => void} listener Runs when someone logs in or out, in any tab. */
export const whenThePersonChanges = (listener) => (onNewPerson = listener);

/** @param {import("onetime-client").Session | null} session */
function follow(session) {
  const wasLoggedIn = !personInTab()?.endsWith(" nobody");
  if (!handTabTo(session?.account_id)) return;
  handovers += 1;
  hasActedSince = false;
  if (wasLoggedIn) byId("requests").replaceChildren(); // Its answers hold secrets, such as backup codes.
  inTab.set("flow:accounts", [session ? "account" : "logIn"]);
  onNewPerson();
}

/**
 * @param {Record<string, string>} headers
 * @returns {import("onetime-client").Options["fetch"]}
 */
const noting = (headers) => async (url, init) => {
  const [request, person] = [`${init.method} ${new URL(url).pathname}`, personInTab()];
  try {
    const response = await fetch(url, { ...init, headers: { ...init.headers, ...headers } });
    const text = await response.clone().text();
    noteRequest(request, response, person === personInTab() ? text : "");
    if (!response.ok) await look(); // A refusal's wait counts from the stack's present time.
    return response;
  } catch (error) {
    noteRequest(request);
    throw error;
  }
};

connect();
