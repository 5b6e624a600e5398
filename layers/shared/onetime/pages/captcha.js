// Shows Turnstile's widget, and hands its token to the app that has opened this page.

const PATIENCE_MS = 10_000;

const { siteKey, action, origins, widgetScript } = JSON.parse(document.body.dataset.page ?? "");
const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {any} The widget's script and a WebView's host add names of their own. */
const globals = window;

/** @param {"loading" | "widget" | "failed"} shown */
function show(shown) {
  byId("loading").hidden = shown !== "loading";
  byId("failed").hidden = shown !== "failed";
}

/** @param {string} token */
function handOver(token) {
  show("widget"); // The widget retries by itself, so it can succeed after an error.
  const bridge = globals.onetimeCaptcha // Android and Flutter
    ?? globals.webkit?.messageHandlers?.onetimeCaptcha // iOS
    ?? globals.ReactNativeWebView;
  bridge?.postMessage(token);
  tellTheApp({ type: "onetime:captcha", action, token });
}

/** @param {object} message */
function tellTheApp(message) {
  for (const origin of new Set(origins)) (window.opener ?? window.parent).postMessage(message, origin);
}

function fail() {
  show("failed");
  return true; // Tells the widget that its error has been dealt with.
}

show("loading");
// A blocker may also swallow the request, or answer it with an empty script.
const patience = setTimeout(fail, PATIENCE_MS);
globals.showWidget = () => {
  clearTimeout(patience);
  show("widget");
  globals.turnstile.render("#widget", {
    sitekey: siteKey,
    action,
    callback: handOver,
    "error-callback": fail,
    "unsupported-callback": fail,
  });
};
const nonce = document.currentScript?.nonce;
document.body.append(Object.assign(document.createElement("script"), { nonce, src: widgetScript, onerror: fail }));
// A key that is pressed in this frame does not reach the dialog around it.
addEventListener("keydown", ({ key }) => key === "Escape" && tellTheApp({ type: "onetime:captcha-closed" }));
byId("failed").querySelector("button")?.addEventListener("click", () => location.reload());
