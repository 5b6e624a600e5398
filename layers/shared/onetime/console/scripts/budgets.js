// Budgets that are spent, and the surge that multiplies them for some hours.

import { h } from "./dom.js";
import { channelName, countryName, localMoment } from "./format.js";
import { button, card, empty, field, form, listOr, moment, prose, row, select } from "./parts.js";

/** @import { Change } from "./confirm.js" */
/** @import { Session } from "./session.js" */
/** @import { SpentBudget, Surge } from "./types.js" */

const BUDGETS = "Once four fifths of a budget are spent, most new messages are refused and queued mail waits. Recipient tokens, recovery, notices and trusted sends may use the last fifth.";
const MULTIPLIED = "the message budgets, the allowances, and the limits per source and per block of numbers";
const LARGEST_FACTOR = 20;

/** @type {[factor: string, label: string][]} */
const FACTORS = [2, 3, 5, 10, LARGEST_FACTOR].map((factor) => [String(factor), `${factor} times`]);
/** @type {[seconds: string, label: string][]} */
const DURATIONS = [1, 2, 6, 12, 24].map((hours) => [String(hours * 3600), `For ${hours} ${hours === 1 ? "hour" : "hours"}`]);

/** @param {SpentBudget[]} budgets @param {Surge | undefined} surge */
export function budgetsCard(budgets, surge) {
  const bySurge = surge?.factor === LARGEST_FACTOR ? "" : ` A ${surge ? "larger " : ""}surge raises it now.`;
  const remedies = `A budget cannot be refilled, but renews by itself.${bySurge} To raise it for good, whoever runs the stack can deploy the budgets that \`onetime plan\` gives.`;
  return card("Spent budgets", h("p", { class: "hint" }, BUDGETS),
    listOr(budgets.map(budgetRow), empty("No budget is spent", "One that runs out appears here, and raises an alarm.")),
    budgets.length > 0 && h("p", { class: "notice neutral" }, h("span", {}, ...prose(remedies))));
}

/** @param {SpentBudget} budget */
function budgetRow({ channel, country, period, since, until }) {
  const messages = channel === "sms" ? "Messages to phones" : channelName(channel);
  return row(country ? `${messages} in ${countryName(country)}` : messages, {
    Budget: period === "hour" ? "hourly" : "daily",
    "Ran out": moment(since),
    Renews: moment(until),
  });
}

/**
 * @param {Session} session
 * @param {(change: Change) => void} confirm
 * @param {Surge | undefined} surge The one that is running.
 */
export function surgeCard(session, confirm, surge) {
  const mayChange = session.may("surge");
  const end = () => confirm({
    question: "End the surge?",
    effects: [
      `This puts ${MULTIPLIED} back to their usual size.`,
      "The daily budgets leave out the surge's messages. This hour's still count, so an hourly budget may be spent at once.",
    ],
    verb: "End surge",
    stopsSomething: true,
    make: () => session.ask("DELETE", "/surge"),
    done: "Ended the surge.",
  });
  const running = surge ? [row(`${surge.factor} times the usual budgets`, { Since: moment(surge.since), Until: moment(surge.until) }, mayChange && button("End surge…", end))] : [];
  return card("Surge", h("p", { class: "hint" }, `For a launch or a busy day, a surge multiplies ${MULTIPLIED}.`),
    listOr(running, h("p", {}, "No surge is running.")),
    mayChange
      ? surgeForm(session, confirm, surge)
      : h("p", { class: "notice neutral" }, h("span", {}, ...prose(`To ${surge ? "change or end it" : "start one"}, ask someone whose key has the \`surge\` scope.`))));
}

/** @param {Session} session @param {(change: Change) => void} confirm @param {Surge | undefined} surge */
function surgeForm(session, confirm, surge) {
  const [size, duration] = [select("factor", FACTORS), select("surge-duration", DURATIONS)];
  const verb = surge ? "Replace" : "Start";

  function submit() {
    const factor = Number(size.value);
    const described = `a surge of ${factor} times ${DURATIONS[duration.selectedIndex][1].toLowerCase()}`;
    confirm({
      question: `Start ${described}?`,
      effects: [
        `While it lasts, the stack can spend up to ${factor} times as much as usual on messages, in an attack too.`,
        `This multiplies ${MULTIPLIED} by ${factor}. Blocks still hold, and the gateway's throttles and the providers' quotas stay as they are.`,
        ...(surge ? [`It replaces the surge of ${surge.factor} times that runs until ${localMoment(surge.until)}.`] : []),
      ],
      verb,
      make: () => session.ask("POST", "/surge", { body: { factor, seconds: Number(duration.value) } }),
      done: `Started ${described}.`,
    });
  }

  return form(submit, { class: "row surge" }, field("Multiply by", size), field("Duration", duration), h("button", { class: "primary" }, `${verb} surge…`));
}
