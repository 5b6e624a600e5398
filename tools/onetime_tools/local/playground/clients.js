// The playground plays two parts: the app on the phone, and the team's backend with its key.

import { createClient } from "onetime-client";

import { noteRequest } from "./activity.js";
import { onDevice } from "./memory.js";
import { config } from "./stack.js";

/** @type {import("onetime-client").Client} */
export let app;
/** @type {import("onetime-client").Client} */
export let backend;

/** @returns {"en" | "ko"} */
export const language = () => onDevice.get("language") ?? "en";

/** @param {"en" | "ko"} locale */
export function speak(locale) {
  onDevice.set("language", locale);
  app = createClient({ url: origin, locale, fetch: noting({}) });
  backend = createClient({ url: origin, locale, fetch: noting({ Authorization: `Bearer ${config.admin_key}` }) });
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

speak(language());
