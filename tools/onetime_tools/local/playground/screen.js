// The parts of a screen on the phone.

/** @import { Child } from "./dom.js" */
/** @typedef {string | OnetimeError} Alert */

import { OnetimeError } from "onetime-client";

import { byId, countdown, h } from "./dom.js";
import { inTab } from "./memory.js";
import { config, watch } from "./stack.js";

/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {string} [lead]
 * @property {Alert} [alert] Why the person has been brought here.
 * @property {boolean} [isSuccess]
 * @property {Child[]} [body]
 * @property {string} [button]
 * @property {(fields: Record<string, string>) => unknown} [submit]
 * @property {boolean} [submitsItself] Then the button is for trying again.
 * @property {Child[]} [links]
 * @property {() => unknown} [tick] Runs whenever the stack's time has been read.
 * @property {(until: AbortSignal) => unknown} [meanwhile] Runs while the screen is shown, and again after each refusal.
 * @property {(error: OnetimeError) => unknown} [refused] May lead to another screen.
 */

/** @type {Screen} */
let current;
let shown = new AbortController();
/** @type {{alert?: Alert, at: number}} */
let latestAlert = { at: 0 };
watch(() => {
  countDown();
  return current.tick?.();
});

// The second click of a double click would act again, or press the next screen's button.
byId("screen").addEventListener("click", (event) => {
  if (event.detail < 2 || !Object(event.target).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

const alertLine = () => /** @type {Element} */ (document.querySelector("#screen [role=alert]"));

/** @param {Alert} [alert] */
function tell(alert) {
  if (alert !== latestAlert.alert) latestAlert = { alert, at: config.now };
  alertLine().ariaLive = null;
  alertLine().textContent = alertNow();
}

function alertNow() {
  const { alert = "", at } = latestAlert;
  return typeof alert === "string" ? alert : alert.messageAfter(config.now - at);
}

function countDown() {
  if (alertLine().textContent === alertNow()) return;
  alertLine().ariaLive = "off"; // A screen reader would announce every second.
  alertLine().textContent = alertNow();
}

/** Typing answers a complaint about what was typed. A wait still holds, and so does the screen's own alert. */
function clearComplaint() {
  const { alert } = latestAlert;
  if (alert instanceof OnetimeError && !alert.problem.retry_after) tell();
}

/** @param {Screen} screen */
export function show(screen) {
  const { title, lead, alert, isSuccess, body = [], button, submit, submitsItself, links = [] } = screen;
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const fields = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
    attempt(form, () => submit?.(fields));
  };
  const form = h("form", { onsubmit, oninput: clearComplaint, class: submitsItself && "submits-itself" },
    isSuccess && h("div", { class: "tick", "aria-hidden": "true" }, "✓"),
    h("h1", { tabindex: -1 }, title),
    h("p", {}, lead),
    ...body,
    h("p", { role: "alert" }),
    h("div", { class: "actions" }, button && h("button", { class: "primary" }, button), ...links));
  const hadFocus = document.activeElement === document.body || byId("screen").contains(document.activeElement);
  current = screen;
  shown.abort();
  shown = new AbortController();
  byId("screen").replaceChildren(form);
  tell(alert);
  const inputs = [...form.querySelectorAll("input")];
  if (hadFocus) (inputs.find(({ value }) => !value) ?? inputs[0] ?? form.querySelector("h1")).focus({ preventScroll: true });
  screen.tick?.();
  if (submitsItself) form.requestSubmit();
  runMeanwhile(form);
}

/** @param {HTMLFormElement} form */
async function runMeanwhile(form) {
  try {
    if (form.isConnected) await current.meanwhile?.(shown.signal);
  } catch (error) {
    if (!(error instanceof OnetimeError)) throw error;
    if (form.isConnected) tell(error);
    runMeanwhile(form);
  }
}

/**
 * Run one action at a time. The buttons are not disabled meanwhile, which would drop the focus.
 * @param {HTMLFormElement} form
 * @param {() => unknown} action
 */
async function attempt(form, action) {
  const { refused } = current;
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  tell();
  try {
    await action();
  } catch (error) {
    if (!(error instanceof OnetimeError)) throw error;
    if (form.isConnected) tell(error);
    // A second Enter would spend another try on the same wrong guess.
    const isWrong = ["WRONG_CODE", "SUPERSEDED", "INVALID_CREDENTIALS"].includes(error.code);
    const guess = [...form.querySelectorAll("input")].find(({ name }) => /code|password/.test(name));
    if (isWrong && guess) guess.value = "";
    refused?.(error);
    runMeanwhile(form);
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * @param {string} text
 * @param {() => unknown} action
 */
export function link(text, action) {
  const button = h("button", { type: "button", class: "link" }, text);
  button.onclick = () => button.form && attempt(button.form, action);
  return button;
}

/**
 * Keep a button off while there is a wait, and show the wait on it.
 * @param {HTMLButtonElement} button
 * @param {string} text
 * @param {number} wait
 */
export function holdBack(button, text, wait) {
  button.disabled = wait > 0;
  button.textContent = wait > 0 ? `${text} in ${countdown(wait)}` : text;
}

/** @type {Record<string, string>} */
const SAMPLES = {
  email: "you@example.com",
  phone: { KR: "010-2345-6789", US: "202-555-0143" }[config.countries[0]] ?? "",
  subject: "user-1042",
};

/**
 * What the person last typed into a field of this name, on any screen.
 * @param {string} name
 * @returns {string}
 */
export const typed = (name) => inTab.get(`typed:${name}`) ?? (name === "login" ? typed("email") : SAMPLES[name] ?? "");

/** @type {(name: string, value: string) => void} */
export const setTyped = (name, value) => inTab.set(`typed:${name}`, value);

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, unknown>} [attributes]
 */
const input = (label, name, attributes) =>
  h("label", {}, label, h("input", { name, required: "", autocomplete: "off", autocapitalize: "off", ...attributes }));

/** @type {typeof input} A field that keeps what was typed. Secrets use the two below. */
export const field = (label, name, attributes) =>
  input(label, name, { value: typed(name), oninput: (/** @type {any} */ { target }) => setTyped(name, target.value), ...attributes });

/** @type {typeof input} */
export const password = (label, name, attributes) => input(label, name, { type: "password", ...attributes });

/**
 * @param {"message" | "app"} source
 * @param {Record<string, unknown>} [attributes]
 */
export const codeField = (source, attributes) =>
  input("Code", "code", { class: "code", autocomplete: "one-time-code", "data-from": source, ...attributes });

/** For a screen that follows a message, whose code must not be typed here. */
export const appCodeField = () => input("Your app’s code", "code", { class: "code", "data-from": "app" });

export const emailField = (label = "E-mail address", name = "email") => field(label, name, { inputmode: "email" });
export const phoneField = (label = "Mobile number") => field(label, "phone", { type: "tel" });
