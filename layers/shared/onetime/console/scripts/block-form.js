// The form for a new block.

import { fill, h } from "./dom.js";
import { problem } from "./panel.js";
import { card, field, form, prose, select, textInput } from "./parts.js";
import { coveredBy, targetIn, targetName } from "./targets.js";

/** @import { Change } from "./confirm.js" */
/** @import { Session } from "./session.js" */

const CHOICES = "a country (`BR`), a number's first digits (`+5511`), a mail domain (`@example.com`) or a channel (`sms`)";

/** @type {[seconds: string, label: string][]} */
const DURATIONS = [["3600", "For 1 hour"], ["21600", "For 6 hours"], ["86400", "For 24 hours"], ["604800", "For 7 days"], ["", "Until it is lifted"]];

/**
 * @param {Session} session
 * @param {(change: Change) => void} confirm
 * @param {(target: string) => boolean} isBlocked
 */
export function blockForm(session, confirm, isBlocked) {
  const input = textInput({ id: "target", required: true, "aria-describedby": "targets" });
  const duration = select("duration", DURATIONS);
  const trouble = h("div");

  function submit() {
    const target = targetIn(input.value);
    fill(trouble, !target && problem(`That cannot be blocked. Enter ${CHOICES}.`));
    if (!target) return;
    const seconds = Number(duration.value) || null;
    const lasting = DURATIONS[duration.selectedIndex][1].toLowerCase();
    confirm({
      question: `Block ${targetName(target)} ${lasting}?`,
      effects: [
        `This stops ${coveredBy(target)}.`,
        "It holds within seconds, for everyone: your real users, your backend, account recovery and queued messages too. Codes that have been sent still work.",
        ...(isBlocked(target) ? ["It replaces the block that this target has now."] : []),
      ],
      verb: "Block",
      stopsSomething: true,
      async make() {
        await session.ask("POST", "/blocks", { body: { target, seconds } }).catch(withoutFieldName);
        input.value = "";
      },
      done: `Blocked ${targetName(target)} ${lasting}.`,
    });
  }

  return card("New block", form(submit, {},
    h("div", { class: "row" }, field("What to block", input), field("How long", duration), h("button", { class: "primary" }, "Block…")),
    h("p", { id: "targets", class: "hint" }, ...prose(`Enter ${CHOICES}.`)),
    trouble));
}

/**
 * The API names its field, which the form calls something else.
 * @param {Error} error
 */
function withoutFieldName(error) {
  error.message = error.message.replace(/^`target`[^:]*: /, "That cannot be blocked: ");
  throw error;
}
