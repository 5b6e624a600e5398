// Where codes come from: the messages that providers were given, and an authenticator app.

import { following } from "./activity.js";
import { app } from "./clients.js";
import { byId, h, timeOf } from "./dom.js";
import { onDevice } from "./memory.js";
import { config, control, look, watch } from "./stack.js";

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

/**
 * Show a mail as a mail program would: at its full height, with no script, and its links in a new tab.
 * @param {string} subject
 * @param {string} html
 */
function mailFrame(subject, html) {
  const sandbox = "allow-same-origin allow-popups allow-popups-to-escape-sandbox";
  const frame = h("iframe", { title: subject, sandbox, srcdoc: html });
  frame.onload = () => {
    const { head, body, documentElement } = /** @type {Document} */ (frame.contentDocument);
    head.append(h("base", { target: "_blank" }));
    new ResizeObserver(() => (frame.style.height = `${documentElement.offsetHeight}px`)).observe(body);
  };
  return frame;
}

/**
 * @param {{channel: string, to: string, from?: string, at: number, text: string, subject?: string,
 *   html?: string, code?: string, link?: string}} message
 */
function messageItem({ channel, to, from, at, subject = "", text, html, code, link }) {
  const bubble = h("div", { class: "bubble" }, text);
  return h("li", {},
    h("div", { class: "from" }, h("span", {}, `${CHANNELS[channel]} to ${to}`), h("time", {}, timeOf(at))),
    from && h("div", { class: "from" }, `From ${from}`),
    html ? h("strong", {}, subject) : bubble,
    html && code && h("div", { class: "from" }, `Its code is ${code}`),
    code && fillIn("message", "Fill in this code", () => code),
    link && h("a", { class: "link", href: link, target: "_blank" }, "Open this link"),
    html && mailFrame(subject, html),
    html && h("details", {}, h("summary", {}, "As plain text"), bubble));
}

/** @param {{secret: string, uri: string}} enrolment */
export function scan({ secret, uri }) {
  onDevice.set(`authenticator:${app.session()?.account_id}`, { secret, label: decodeURIComponent(uri.replace(/.*\/|\?.*/g, "")) });
  look();
}

/** @type {string | undefined} The account of the person whom the login has asked for a code. */
let loggingIn;

/**
 * Each person has their own phone, so only that person's app is shown.
 * @param {string} login
 * @param {AbortSignal} until
 */
export async function openTheAppOf(login, until) {
  const request = { method: "POST", headers: { Authorization: `Bearer ${config.admin_key}` }, body: JSON.stringify({ login }) };
  const found = await fetch("/v1/admin/lookup", request).then((answer) => answer.json(), () => ({}));
  if (until.aborted) return;
  loggingIn = found.account?.account_id;
  until.onabort = () => (loggingIn = undefined);
  look();
}

/** A real app would go wrong once the stack's clock has been moved. This one follows it. */
async function showAuthenticator() {
  const scanned = onDevice.get(`authenticator:${app.session()?.account_id ?? loggingIn}`);
  byId("app-code").textContent = scanned && (await control("authenticator", { secret: scanned.secret })).code;
  byId("app-label").textContent = scanned?.label;
  byId("authenticator").hidden = !scanned;
}

/** On a phone the inbox is below the screen, so a notice stays until the newest message has been seen. */
function announceNewMessages() {
  const [inbox, notice] = [byId("inbox"), byId("new-message")];
  const sight = new IntersectionObserver(([{ isIntersecting }]) => {
    notice.hidden = isIntersecting;
    if (isIntersecting) sight.disconnect();
  });
  new MutationObserver(() => {
    inbox.scrollTop = 0;
    sight.disconnect();
    sight.observe(/** @type {Element} */ (inbox.querySelector(".bubble, strong")));
  }).observe(inbox, { childList: true });
  notice.onclick = () => inbox.parentElement?.scrollIntoView();
}

export function showInbox() {
  byId("authenticator").append(fillIn("app", "Fill in the app’s code", () => byId("app-code").textContent ?? ""));
  announceNewMessages();
  watch(following("messages", byId("inbox"), messageItem));
  watch(showAuthenticator);
}
