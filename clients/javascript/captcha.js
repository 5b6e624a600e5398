// Shows the stack's captcha page in a dialog. Style it as `dialog.onetime-captcha`.

import { wordsIn } from "./errors.js";

/** @type {Promise<unknown>} */
let latestDialog = Promise.resolve();

/**
 * Resolve with a token, or with null if the dialog is closed. A token is good for one request, so
 * a second request's dialog waits for the first.
 * @param {import("./onetime.js").Challenge} challenge
 * @param {string} locale
 */
export function captchaDialog({ pageUrl }, locale) {
  const token = latestDialog.then(() => show(pageUrl, wordsIn(locale)));
  latestDialog = token.catch(() => {});
  return token;
}

/**
 * @param {string} pageUrl
 * @param {Record<string, string>} words
 * @returns {Promise<string | null>}
 */
function show(pageUrl, { captcha_title: title, captcha_cancel: cancel }) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "onetime-captcha", ariaLabel: title });
  const heading = Object.assign(document.createElement("strong"), { textContent: title });
  const frame = Object.assign(document.createElement("iframe"), { title, src: pageUrl });
  Object.assign(frame.style, { display: "block", width: "304px", maxWidth: "100%", height: "260px", border: "0" });
  // The frame follows the system's colours, and the widget in it needs 300 pixels of a small phone.
  Object.assign(dialog.style, { colorScheme: "light dark", maxWidth: "100vw", paddingInline: "6px" });
  // Keys that are pressed in the widget do not reach this page, so the focus starts outside it.
  const button = Object.assign(document.createElement("button"), { textContent: cancel, autofocus: true });
  button.onclick = () => dialog.close();
  dialog.append(heading, frame, button);

  const onMessage = (/** @type {MessageEvent} */ { source, origin, data }) => {
    const isOurs = source === frame.contentWindow && origin === new URL(frame.src).origin;
    if (isOurs && data?.type === "onetime:captcha") dialog.close(data.token);
    if (isOurs && data?.type === "onetime:captcha-closed") dialog.close();
  };
  addEventListener("message", onMessage);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      removeEventListener("message", onMessage);
      dialog.remove();
      resolve(dialog.returnValue || null);
    };
  });
}
