// Asks about an address, a login or a redeem code. The question goes in a body, never in a URL.

import { fill, h } from "./dom.js";
import { Failure } from "./failure.js";
import { findingsOf } from "./findings.js";
import { Panel, problem } from "./panel.js";
import { empty, form, pageHead, textInput } from "./parts.js";
import { isOn } from "./stack.js";

/** @import { Session } from "./session.js" */
/** @import { View, ViewName } from "./types.js" */

const KINDS = [
  {
    field: "to", name: "Address", label: "Phone number or e-mail address", example: "+82 10 2345 6789 or kim@example.com",
    advice: "That cannot be read as an address that messages can reach. Check it for mistakes, and start a phone number with + and its country's code.",
  },
  {
    field: "login", feature: "Accounts", name: "Login", label: "Username, or their login address", example: "kim",
    advice: "That cannot be a login. Check it for mistakes.",
  },
  {
    field: "redeem_code", feature: "RedeemCodes", name: "Redeem code", label: "The code, as they have it", example: "7Q2M-9AXK",
    advice: "That cannot be a redeem code. Check it for mistakes.",
  },
].filter(isOn);

/**
 * @param {Session} session
 * @param {(name: ViewName) => void} open
 * @returns {View}
 */
export function lookupView(session, open) {
  let kind = KINDS[0];
  let askAgain = () => {};
  const results = new Panel();
  const announcer = h("p", { role: "status", class: "unseen" });
  const label = h("label", { for: "question" });
  const input = textInput({ id: "question", required: true, "data-start": true });

  /** @param {typeof KINDS[0]} chosen */
  function choose(chosen) {
    kind = chosen;
    fill(label, kind.label);
    input.placeholder = kind.example;
  }

  function submit() {
    const [asked, text] = [kind, input.value.trim()];
    askAgain = () => results.load((signal) => lookUp(asked, text, signal));
    askAgain();
  }

  /** @param {typeof kind} asked @param {string} text @param {AbortSignal} signal */
  async function lookUp(asked, text, signal) {
    fill(announcer);
    try {
      const findings = await session.ask("POST", "/lookup", { body: { [asked.field]: text, explain: true }, signal });
      fill(announcer, "The results are ready, after the form.");
      return findingsOf(findings, text, open);
    } catch (error) {
      const isUnreadable = error instanceof Failure && ["INVALID_RECIPIENT", "INVALID_REQUEST", "TOO_LARGE"].includes(error.code);
      if (isUnreadable) return [problem(asked.advice)];
      throw error;
    }
  }

  const choices = KINDS.map((each) =>
    h("label", {}, h("input", { type: "radio", name: "kind", checked: each === kind, onchange: () => choose(each) }), each.name));
  choose(kind);
  results.show(empty("Start with what they told you", "You will see the last week's messages, why any was refused, and what to do next. Codes and links themselves are never shown."));
  const element = h("div", {},
    pageHead("Lookup", "What happened to someone's code, link or login."),
    form(submit, { class: "card search", role: "search" },
      h("div", { class: "segments", role: "radiogroup", "aria-label": "What to look up" }, ...choices),
      h("div", { class: "row" }, h("div", { class: "field" }, label, input), h("button", { class: "primary" }, "Look up"))),
    announcer,
    results.element);
  return { element, refresh: () => askAgain() };
}
