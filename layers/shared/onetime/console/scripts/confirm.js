// Asks before a change, makes it, and says what is known if it fails.

import { fill, h } from "./dom.js";
import { Failure } from "./failure.js";
import { problem } from "./panel.js";
import { button } from "./parts.js";

/**
 * @typedef {object} Change
 * @property {string} question
 * @property {string[]} effects
 * @property {string} verb
 * @property {boolean} [stopsSomething]
 * @property {() => Promise<unknown>} make It has to be harmless to repeat.
 * @property {string} done
 */

/**
 * Makes the changes of one view.
 * @param {() => void} refresh Called after any change that may have been made.
 */
export function changes(refresh) {
  const status = h("p", { role: "status", class: "notice good", tabindex: -1 });
  const element = h("div", {}, status);

  /** @param {Change} change */
  function confirm(change) {
    let isWaiting = false;
    let mayHaveWorked = false;
    const trouble = h("div");
    const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
    const go = button(change.verb, attempt, { class: change.stopsSomething ? "danger" : "primary" });
    const dialog = h("dialog", { "aria-labelledby": "question", "aria-describedby": "effects", onclose },
      h("h2", { id: "question" }, change.question),
      h("div", { id: "effects" }, ...change.effects.map((effect) => h("p", {}, effect))),
      trouble,
      h("div", { class: "actions" }, cancel, go));

    function onclose() {
      if (dialog.open || !dialog.isConnected) return;
      // Escape cannot be refused, and an answer that came out of sight might never be read.
      if (isWaiting) return dialog.showModal();
      dialog.remove();
      if (mayHaveWorked) refresh();
    }

    async function attempt() {
      if (isWaiting) return;
      isWaiting = true;
      // What has been sent cannot be cancelled.
      cancel.disabled = true;
      fill(trouble);
      fill(go, "Working…");
      try {
        await change.make();
        dialog.close();
        dialog.remove();
        fill(status, change.done);
        status.focus();
        refresh();
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        isWaiting = false;
        explain(error);
      }
    }

    /** @param {Failure} failure */
    function explain(failure) {
      mayHaveWorked ||= failure.mayHaveWorked;
      const outcome = mayHaveWorked ? "The change may or may not have been made. It is safe to try again." : "Nothing was changed.";
      fill(trouble, problem(`${failure.message} ${outcome}`));
      fill(go, "Try again");
      fill(cancel, "Close");
      cancel.disabled = false;
      go.hidden = !failure.canRetry;
      // Escape may have closed it a moment ago.
      if (dialog.isConnected && !dialog.open) dialog.showModal();
      (go.hidden ? cancel : go).focus();
    }

    fill(status);
    element.append(dialog);
    dialog.showModal();
  }

  return { element, confirm, forget: () => fill(status) };
}
