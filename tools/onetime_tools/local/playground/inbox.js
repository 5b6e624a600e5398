// Where codes come from: the messages that providers were given, and an authenticator app.

import { following } from "./activity.js";
import { byId, h, timeOf } from "./dom.js";
import { onDevice } from "./memory.js";
import { control, look, watch } from "./stack.js";

/** @type {Record<string, string>} */
const CHANNELS = { sms: "SMS", voice: "Call", whatsapp: "WhatsApp", alimtalk: "KakaoTalk", email: "E-mail" };

/**
 * The style sheet shows this button only while the screen has a field for it.
 * @param {"message" | "app"} source
 * @param {string} text
 * @param {() => string} code
 */
function fillIn(source, text, code) {
  const onclick = () => {
    const input = /** @type {HTMLInputElement} */ (document.querySelector(`#screen [data-from=${source}]`));
    input.value = code();
    input.focus();
  };
  return h("button", { class: `link fills-from-${source}`, onclick }, text);
}

/** @param {{channel: string, to: string, at: number, text: string, subject?: string, code?: string, link?: string}} message */
function messageItem({ channel, to, at, subject, text, code, link }) {
  return h("li", {},
    h("div", { class: "from" }, h("span", {}, `${CHANNELS[channel]} to ${to}`), h("time", {}, timeOf(at))),
    h("div", { class: "bubble" }, subject && h("strong", {}, subject), text),
    code && fillIn("message", "Fill in this code", () => code),
    link && h("a", { class: "link", href: link, target: "_blank" }, "Open this link"));
}

/** @param {{secret: string, uri: string}} enrolment */
export function scan({ secret, uri }) {
  onDevice.set("authenticator", { secret, label: decodeURIComponent(uri.replace(/.*\/|\?.*/g, "")) });
  look();
}

/** A real app would go wrong once the stack's clock has been moved. This one follows it. */
async function showAuthenticator() {
  const scanned = onDevice.get("authenticator");
  if (!scanned) return;
  byId("app-code").textContent = (await control("authenticator", { secret: scanned.secret })).code;
  byId("app-label").textContent = scanned.label;
  byId("authenticator").hidden = false;
}

export function showInbox() {
  byId("authenticator").append(fillIn("app", "Fill in the app’s code", () => byId("app-code").textContent ?? ""));
  watch(following("messages", byId("inbox"), messageItem));
  watch(showAuthenticator);
}
