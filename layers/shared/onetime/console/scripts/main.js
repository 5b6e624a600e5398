// Moves between the key form and the console.

import { fill } from "./dom.js";
import { keyForm } from "./key-form.js";
import { shell } from "./shell.js";
import { isLoopback } from "./stack.js";

/** @import { Session } from "./session.js" */
/** @import { OwnKey } from "./types.js" */

/** Ends whatever holds a key at the moment. */
let forgetKey = () => {};

/** @param {{ message?: string, key?: string }} start */
function askForKey({ message, key } = {}) {
  forgetKey();
  const asking = keyForm(enter, message);
  forgetKey = asking.forgetKey;
  fill(document.body, asking.element);
  asking.focus();
  if (key) asking.tryKey(key);
}

/** @param {Session} session @param {OwnKey} key */
function enter(session, key) {
  forgetKey = () => session.end();
  session.onRejected = () => askForKey({ message: `The key \`${key.name}\` no longer works. It has probably been revoked. Enter another.` });
  const signedIn = shell(session, key, () => askForKey());
  fill(document.body, signedIn.element);
  signedIn.start();
}

/** A link with a key is for the local stack. Elsewhere it would leave real keys in chats and logs. */
function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  history.replaceState(null, "", location.pathname);
  if (!key) return false;
  const message = "The key in the link was not used: only a local stack takes one that way. If it is a real key, have it revoked.";
  askForKey(isLoopback ? { key } : { message });
  return true;
}

// The second click of a double click would press the button of the dialog that the first has opened.
addEventListener("click", (event) => {
  if (event.detail < 2 || !Object(event.target).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

if (!takeKeyFromAddress()) askForKey();
addEventListener("hashchange", takeKeyFromAddress);
// The browser can keep a page that was left, memory and all, for the Back button.
addEventListener("pagehide", () => askForKey());
