// The playground plays two parts: the app on the phone, and the team's backend with its key.

import { createClient } from "onetime-client";

import { noteRequest } from "./activity.js";
import { mover } from "./flows.js";
import { inTab, onDevice } from "./memory.js";
import { config } from "./stack.js";

/** @type {import("onetime-client").Client} */
export let app;
/** @type {import("onetime-client").Client} */
export let backend;
let stopWatching = () => {};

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
  app = createClient({ ...options, fetch: noting({}) });
  backend = createClient({ ...options, fetch: noting({ Authorization: `Bearer ${config.admin_key}` }) });
  stopWatching();
  stopWatching = app.watchSession(follow);
}

/**
 * The screen that the tab remembers is one person's, so it goes when someone logs in or out.
 * @param {import("onetime-client").Session | null} session
 */
function follow(session) {
  const account = session?.account_id ?? null;
  if (account === inTab.get("account")) return;
  inTab.set("account", account);
  mover("accounts")(account ? "account" : "logIn");
}

/**
 * @param {Record<string, string>} headers
 * @returns {import("onetime-client").Options["fetch"]}
 */
const noting = (headers) => async (url, init) => {
  const request = `${init.method} ${new URL(url).pathname}`;
  try {
    const response = await fetch(url, { ...init, headers: { ...init.headers, ...headers } });
    noteRequest(request, response, await response.clone().text());
    return response;
  } catch (error) {
    noteRequest(request);
    throw error;
  }
};

connect();
