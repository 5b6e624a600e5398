// The panel that bends the stack. It follows the stack, since other tabs and scripts can do so too.

import { brand, choosing, language } from "./clients.js";
import { byId, choices, h } from "./dom.js";
import { change, config, watch } from "./stack.js";

const CAPTCHA_FAULTS = { ok: "Works", refuse: "Refuses", timeout: "Times out" };
const FAULTS = { ...CAPTCHA_FAULTS, drop: "Drops", opt_out: "Opted out" };
const APP_FAULTS = { ...CAPTCHA_FAULTS, drop: "Drops", no_app: "Has no app" };
/** @type {Record<string, Record<string, string>>} */
const OWN_FAULTS = { captcha: CAPTCHA_FAULTS, alimtalk: APP_FAULTS, whatsapp: APP_FAULTS };
const LANGUAGES = { en: "English", ko: "한국어", ja: "日本語", es: "Español", "zh-Hans": "简体中文" };
const JUMPS = { 60: "+1 min", 600: "+10 min", 3600: "+1 hour", 86400: "+1 day" };

/**
 * The buttons are changed in place, so that they keep the keyboard's focus.
 * @param {string} title
 * @param {Record<string, string>} options
 * @param {(value: any) => unknown} choose
 * @param {() => string} [current]
 * @param {() => boolean} [applies]
 */
function row(title, options, choose, current, applies = () => true) {
  const element = h("div", { class: "condition" }, h("span", {}, title), choices(title, options, null, choose));
  const update = () => {
    element.hidden = !applies();
    for (const button of element.querySelectorAll("button")) button.ariaPressed = current ? String(button.value === current()) : null;
  };
  update();
  watch(update);
  return element;
}

/**
 * @param {string} title
 * @param {string} name
 * @param {() => boolean} [applies]
 */
const faultRow = (title, name, applies) =>
  row(title, OWN_FAULTS[name] ?? FAULTS, (fault) => change("faults", { [name]: fault }), () => config.faults[name], applies);

export function showConditions() {
  const others = h("p", { class: "note" });
  watch(() => {
    const faults = Object.entries(config.faults.providers);
    const set = faults.filter(([, fault]) => fault !== "ok").map((fault) => fault.join(": "));
    others.textContent = set.length ? `Also set: ${set.join(", ")}` : "";
  });
  byId("conditions").append(
    faultRow("SMS", "sms"),
    faultRow("Calls", "voice", () => config.features.calls),
    faultRow("KakaoTalk", "alimtalk", () => config.features.alimtalk),
    faultRow("WhatsApp", "whatsapp", () => config.features.whatsapp),
    faultRow("E-mail", "email"),
    faultRow("Captcha", "captcha", () => config.captcha),
    row("Clock", JUMPS, (seconds) => change("clock", { advance: Number(seconds) })),
    row("Language", LANGUAGES, choosing("language"), language),
    row("Brand", config.brands, choosing("brand"), brand, () => Object.keys(config.brands).length > 1),
    others,
  );
}
