// The page around the phone: the choice of flow, the inbox and the conditions.

import { signUp } from "./accounts.js";
import { config, control } from "./api.js";
import { askForAddress } from "./codes.js";
import { askForLink } from "./links.js";
import { askForCoupon } from "./redeem.js";
import { choices, h } from "./ui.js";

const FLOWS = {
  codes: ["Codes", askForAddress],
  links: ["Links", askForLink],
  accounts: ["Accounts", signUp],
  redeem: ["Redeem", askForCoupon],
};
const PROVIDERS = { sms: "SMS", email: "E-mail", ...(config.captcha && { captcha: "Captcha" }) };
const FAULTS = { ok: "Works", refuse: "Refuses", timeout: "Times out" };
const JUMPS = { 60: "+1 min", 600: "+10 min", 3600: "+1 hour", 86400: "+1 day" };

const $ = (selector) => document.querySelector(selector);
const timeOf = (seconds) => new Date(seconds * 1000).toTimeString().slice(0, 5);

function showFlow() {
  const chosen = Object.hasOwn(FLOWS, location.hash.slice(1)) ? location.hash.slice(1) : "codes";
  $("#flows").replaceChildren(...Object.entries(FLOWS).map(([name, [title]]) =>
    h("a", { href: `#${name}`, "aria-current": name === chosen && "page" }, title)));
  FLOWS[chosen][1]();
}

function showConditions() {
  const change = async (name, body) => {
    await control(name, body);
    await refresh();
    showConditions();
  };
  $("#conditions").replaceChildren(
    ...Object.entries(PROVIDERS).flatMap(([provider, title]) => [
      h("span", {}, title),
      choices({ ...FAULTS, ...(provider !== "captcha" && { drop: "Drops" }) }, config.faults[provider], (fault) => change("faults", { [provider]: fault })),
    ]),
    h("span", {}, "Clock"),
    choices(JUMPS, null, (seconds) => change("clock", { advance: Number(seconds) })),
  );
}

function messageItem({ channel, to, at, subject, text, code, link }) {
  const fillIn = () => {
    const input = $("#screen input.code, #screen input[type=password]");
    if (input) {
      input.value = code;
      input.focus();
    }
  };
  return h("li", {},
    h("div", { class: "from" }, h("span", {}, `${PROVIDERS[channel]} to ${to}`), h("time", {}, timeOf(at))),
    h("div", { class: "bubble" }, subject && h("strong", {}, subject), text),
    code && h("button", { class: "link", onclick: fillIn }, "Fill in this code"),
    link && h("a", { class: "link", href: link, target: "_blank" }, "Open this link"));
}

async function refresh() {
  const [latest, messages] = await Promise.all([control("config"), control("messages")]);
  Object.assign(config, latest);
  $("#clock").textContent = timeOf(config.now);
  for (const element of document.querySelectorAll(".ticks")) element.ontick();
  if (messages.length < $("#inbox").children.length) $("#inbox").replaceChildren(); // A restart.
  for (const message of messages.slice($("#inbox").children.length)) $("#inbox").prepend(messageItem(message));
}

addEventListener("hashchange", showFlow);
showFlow();
showConditions();
refresh();
setInterval(() => refresh().catch(() => {}), 500); // The stack may be restarting.
