// What is stopped: operators' blocks, and budgets and allowances that have run out.

import { blockForm } from "./block-form.js";
import { budgetsCard, surgeCard } from "./budgets.js";
import { changes } from "./confirm.js";
import { h } from "./dom.js";
import { countryName } from "./format.js";
import { Panel } from "./panel.js";
import { button, card, empty, listOr, moment, pageHead, prose, row } from "./parts.js";
import { readStops } from "./stops.js";
import { coveredBy, targetName } from "./targets.js";

/** @import { Session } from "./session.js" */
/** @import { Stop, View } from "./types.js" */

const ALLOWANCES = "Each country and each range of 10,000 numbers may have only so many unconfirmed codes. With none left, most new codes need a captcha or are refused.";
const READ_ONLY = "This key cannot change blocks or allowances. To block, unblock or refill, ask someone whose key has the `blocks` scope.";

/**
 * @param {Session} session
 * @returns {View}
 */
export function blocksView(session) {
  /** @type {Stop[]} */
  let blocks = [];
  const mayChange = session.may("blocks");
  const panel = new Panel();
  const changing = changes(load);

  function load() {
    panel.load(async (signal) => {
      const stops = await readStops(session, signal);
      const { allowances, budgets, surge } = stops;
      blocks = stops.blocks;
      const others = [
        card("Blocks in force", listOr(blocks.map(blockRow), empty("Nothing is blocked", "No block stops any message."))),
        card("Empty allowances", h("p", { class: "hint" }, ALLOWANCES),
          listOr(allowances.map(allowanceRow), empty("No allowance is empty", "A country's or a range's appears here when it runs out, and raises an alarm."))),
      ];
      const spending = [budgetsCard(budgets, surge), surgeCard(session, changing.confirm, surge)];
      // These concern most people at once, so they must not be out of sight below "Nothing is blocked".
      return budgets.length > 0 || surge ? [...spending, ...others] : [...others, ...spending];
    });
  }

  /** @param {Stop} stop */
  const lift = (stop) => session.ask("DELETE", `/blocks/${encodeURIComponent(stop.id)}`);

  /** @param {Stop} block */
  function blockRow(block) {
    const name = targetName(block.target);
    const unblock = () => changing.confirm({
      question: `Unblock ${name}?`,
      effects: [`This block stops ${coveredBy(block.target)}.`, "Once it is lifted, other blocks and limits still apply. Messages that it stopped are not sent again."],
      verb: "Unblock",
      make: () => lift(block),
      done: `Lifted the block on ${name}.`,
    });
    return row(name, { Since: moment(block.since), Until: block.until ? moment(block.until) : "it is lifted" },
      mayChange && button("Unblock", unblock, { "aria-label": `Unblock ${name}` }));
  }

  /** @param {Stop} allowance */
  function allowanceRow(allowance) {
    const name = targetName(allowance.target);
    const whose = allowance.lane === "backend" ? "your backend's requests" : "public requests";
    const refill = () => changing.confirm({
      question: `Refill the allowance of ${name}?`,
      effects: [
        `This lets more unconfirmed codes go there for ${whose}, and each one costs money.`,
        "Refill it after a launch or a carrier's outage. In an attack, leave it empty.",
      ],
      verb: "Refill",
      make: () => lift(allowance),
      done: `Refilled the allowance of ${name} for ${whose}.`,
    });
    return row(name, {
      In: allowance.country !== allowance.target && allowance.country && countryName(allowance.country),
      For: whose,
      "Ran out": moment(allowance.since),
      "Gains one": allowance.until && moment(allowance.until),
    }, mayChange && button("Refill", refill, { "aria-label": `Refill ${name} for ${whose}` }));
  }

  function refresh() {
    changing.forget();
    load();
  }

  const element = h("div", {},
    pageHead("Blocks", "Where messages are stopped, by an operator, an empty allowance or a spent budget.", button("Refresh", refresh)),
    mayChange
      ? blockForm(session, changing.confirm, (target) => blocks.some((block) => block.target === target))
      : h("p", { class: "notice neutral" }, h("span", {}, ...prose(READ_ONLY))),
    changing.element,
    panel.element);
  return { element, refresh };
}
