// Asks for a key, and lets in only one that fits the console.

import { h } from "./dom.js";
import { Failure } from "./failure.js";
import { Panel, problem } from "./panel.js";
import { brand, field, form, prose, textInput } from "./parts.js";
import { Session } from "./session.js";
import { isLoopback, isOn } from "./stack.js";

/** @import { OwnKey } from "./types.js" */

const CONSOLE_SCOPES = ["support", "blocks", "surge", ...(isOn({ feature: "RedeemCodes" }) ? ["campaigns"] : [])];
const NOT_A_KEY = "This stack does not know that key. Check that you have all of it and that it has not been revoked. A new key can take ten seconds to work.";

// A password field would have the browser offer to save the key, so CSS hides its characters.
const IGNORED_BY_PASSWORD_MANAGERS = { "data-1p-ignore": true, "data-lpignore": "true", "data-bwignore": true, "data-form-type": "other" };

/**
 * @param {(session: Session, key: OwnKey) => void} enter
 * @param {string} [message]
 */
export function keyForm(enter, message) {
  /** @type {Session | undefined} */
  let session;
  const verdict = new Panel();
  const emptyInput = () => textInput({ id: "key", class: "secret", required: true, placeholder: "otk…", ...IGNORED_BY_PASSWORD_MANAGERS });
  let input = emptyInput();

  function submit() {
    const typed = input.value;
    // An input that was only emptied would give the key back to Undo and Redo.
    const used = input;
    used.value = "";
    used.replaceWith((input = emptyInput()));
    input.focus();
    tryKey(typed);
  }

  /** @param {string} typed */
  function tryKey(typed) {
    session?.end();
    const key = typed.replace(/\p{Cf}/gu, "").trim();
    // No key has other characters, and a header could not carry some of them.
    const isSendable = /^[!-~]+$/.test(key);
    /x/.test("x"); // The last text that matched any pattern stays in the global `RegExp.input`.
    if (!isSendable) return verdict.show(problem(NOT_A_KEY));
    const candidate = (session = new Session(key));
    verdict.load((signal) => judge(candidate, signal));
  }

  /** @param {Session} candidate @param {AbortSignal} signal */
  async function judge(candidate, signal) {
    /** @type {OwnKey | null} */
    const key = await candidate.ask("GET", "/key", { signal }).catch((error) => {
      if (error instanceof Failure && error.code === "UNAUTHORIZED") return null;
      throw error;
    });
    const objection = key ? objectionTo(key) : problem(NOT_A_KEY);
    if (key && !objection) {
      candidate.scopes = key.scopes;
      enter(candidate, key);
    } else {
      candidate.end();
    }
    return [objection];
  }

  if (message) verdict.show(problem(message));
  const element = h("main", { class: "gate" },
    form(submit, { class: "card" },
      brand(),
      h("h1", {}, "Sign in with a key"),
      h("p", { class: "muted" }, "Find out what happened to a message, watch the traffic, and stop what should not go out."),
      field("API key", input),
      verdict.element,
      h("button", { class: "primary" }, "Sign in"),
      h("p", { class: "hint" }, ...prose("The key stays in this tab's memory until you sign out, reload or leave. Whoever runs the stack can make you one with `onetime keys create`."))));
  return { element, tryKey, focus: () => input.focus(), forgetKey: () => session?.end() };
}

/** @param {OwnKey} key */
function objectionTo(key) {
  let reason;
  if (key.scopes.includes("accounts")) {
    reason = "has the `accounts` scope, which can take over any account. The console does not keep such a key, because other pages share its origin.";
  } else if (!CONSOLE_SCOPES.some((scope) => key.scopes.includes(scope))) {
    reason = `has none of the console's scopes: ${new Intl.ListFormat("en-GB").format(CONSOLE_SCOPES.map((scope) => `\`${scope}\``))}.`;
  } else {
    return null;
  }
  const where = isLoopback ? `--url ${location.origin}` : `--stack ${key.stack}`;
  const parts = ["onetime keys create YOUR-NAME ", `--scope ${CONSOLE_SCOPES.join(" ")} `, where];
  const command = h("pre", {}, ...parts.map((part) => h("span", {}, part)));
  return problem(`The key \`${key.name}\` ${reason} Whoever runs the stack can make one that fits:`, command);
}
