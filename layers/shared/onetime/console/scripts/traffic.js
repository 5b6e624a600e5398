// Sent and confirmed, by day and by country.

import { dayChart, legend, rowBar } from "./charts.js";
import { fill, h } from "./dom.js";
import { channelName, countryName, number, percent, utcDay } from "./format.js";
import { Panel } from "./panel.js";
import { badge, button, card, empty, field, pageHead, select, table } from "./parts.js";
import { channels } from "./stack.js";
import { readStops } from "./stops.js";
import { targetName } from "./targets.js";
import { byCountry, byDay, totalOf, undeliveredText } from "./totals.js";

/** @import { Session } from "./session.js" */
/** @import { Stops } from "./stops.js" */
/** @import { Total } from "./totals.js" */
/** @import { DayCounts, SpentBudget, Stop, View, ViewName } from "./types.js" */

const HEADINGS = ["Sent", "Confirmed", "Rate", "Undelivered", "Refused"];

/**
 * @param {Session} session
 * @param {(name: ViewName) => void} open
 * @returns {View}
 */
export function trafficView(session, open) {
  const panel = new Panel();
  const period = select("period", [["7", "Last 7 days"], ["30", "Last 30 days"], ["90", "Last 90 days"]]);
  const channel = select("channel", [["", "All channels"], ...channels.map((name) => /** @type {[string, string]} */ ([name, channelName(name)]))]);
  const country = select("country", [["", "All countries"]]);

  /** @param {DayCounts[]} rows */
  function offerCountriesOf(rows) {
    const chosen = country.value;
    const codes = new Set([...rows.map((row) => row.country ?? ""), chosen].filter(Boolean));
    const options = [...codes].map((value) => h("option", { value }, countryName(value)));
    fill(country, country.options[0], ...options.sort((one, other) => one.text.localeCompare(other.text)));
    country.value = chosen;
  }

  function refresh() {
    const [days, byChannel, toCountry] = [period.value, channel.value, country.value];
    panel.load(async (signal) => {
      /** @type {[{ items: DayCounts[], today: string }, Stops]} */
      const [counts, stops] = await Promise.all([
        session.list("/stats", signal, { days, limit: "1000" }),
        readStops(session, signal),
      ]);
      offerCountriesOf(counts.items);
      const rows = counts.items.filter((row) => (!byChannel || row.channel === byChannel) && (!toCountry || row.country === toCountry));
      const warning = stopsNotice(stops, () => open("blocks"));
      if (rows.length === 0) {
        const what = byChannel || toCountry ? "such messages" : "messages";
        return [warning, empty(`No ${what} in the last ${days} days`, "A message is counted here a moment after it is sent or refused.")];
      }
      const marks = [...stops.blocks, ...stops.allowances].filter((stop) => concerns(stop, byChannel, toCountry));
      return [warning, headline(totalOf(rows)), daysCard(byDay(rows, counts.today, Number(days)), marks), countriesCard(rows, marks, stops.budgets)];
    });
  }

  for (const control of [period, channel, country]) control.addEventListener("change", refresh);
  const head = pageHead("Traffic", "Many sent and few confirmed suggests pumping or an outage.",
    field("Period", period), field("Channel", channel), field("Country", country), button("Refresh", refresh));
  return { element: h("div", {}, head, panel.element), refresh };
}

/** @param {Stop} stop @param {string} channel @param {string} country Either may be empty, for all. */
function concerns(stop, channel, country) {
  if (channels.includes(stop.target)) return !channel || stop.target === channel;
  if (stop.target.startsWith("@")) return !channel || channel === "email";
  return channel !== "email" && (!country || stop.country === country || country in stop.covers);
}

/** @param {Stops} stops @param {() => void} seeThem */
function stopsNotice({ blocks, allowances, budgets, surge }, seeThem) {
  /** @param {unknown[]} items @param {string} noun @param {string} state */
  const counted = ({ length }, noun, state) => length > 0 && `${number(length)} ${noun}${length === 1 ? " is" : "s are"} ${state}.`;
  const sentences = [
    counted(budgets, "budget", "spent"),
    counted(allowances, "allowance", "empty"),
    counted(blocks, "block", "in force"),
    surge && `A surge multiplies the budgets by ${surge.factor}.`,
  ].filter(Boolean);
  return sentences.length > 0 && h("div", { class: "notice warning" }, h("p", {}, sentences.join(" ")), button("See blocks", seeThem));
}

/** @param {Total} total */
function headline(total) {
  const figures = [
    ["Sent", number(total.sent), "Codes, links and notices"],
    ["Confirmed", number(total.confirmed), total.sent ? `${percent(total.confirmed, total.sent)} of those sent` : "Nothing was sent"],
    ["Undelivered", undeliveredText(total), total.unreported ? `No delivery reports for ${number(total.unreported)}` : "As providers have reported"],
    ["Refused", number(total.refused), "By a limit, a block or a provider"],
  ];
  return h("dl", { class: "figures" }, ...figures.map(([name, value, note]) =>
    h("div", { class: "card" }, h("dt", {}, name), h("dd", { class: "figure" }, value), h("dd", { class: "hint" }, note))));
}

/** @param {Total} total */
function cells(total) {
  return [number(total.sent), number(total.confirmed), percent(total.confirmed, total.sent), undeliveredText(total), number(total.refused)];
}

/** @param {(Total & { day: string })[]} days @param {Stop[]} stops */
function daysCard(days, stops) {
  const marked = new Set(stops.filter((stop) => stop.kind === "allowance").map((stop) => stop.since.slice(0, 10)));
  /** @param {string} day */
  const name = (day) => h("div", { class: "named" }, utcDay(day), marked.has(day) && badge("warning", "Allowance ran out"));
  return card("By day (UTC)",
    legend(days.some(({ day }) => marked.has(day))),
    dayChart(days, marked),
    h("details", {},
      h("summary", {}, "Show as a table"),
      table("By day", ["Day (UTC)", ...HEADINGS], days.toReversed().map((total) => [name(total.day), ...cells(total)]))));
}

/** @param {DayCounts[]} rows @param {Stop[]} stops @param {SpentBudget[]} budgets */
function countriesCard(rows, stops, budgets) {
  const totals = byCountry(rows, stops.flatMap((stop) => stop.country ?? []));
  const most = Math.max(...totals.flatMap(({ sent, confirmed }) => [sent, confirmed]));
  return card("By country", table("By country", ["Country", ...HEADINGS], totals.map((total) => [
    h("div", {},
      h("div", { class: "named" }, total.country ? countryName(total.country) : "E-mail, to any country",
        ...marksOf(total.country, stops),
        budgets.some((budget) => paysFor(budget, total.country)) && badge("warning", "Budget spent")),
      rowBar(total, most)),
    ...cells(total),
  ])));
}

/** @param {SpentBudget} budget @param {string | null} country Null for mail. */
function paysFor(budget, country) {
  return country ? budget.channel === "sms" && (budget.country ?? country) === country : budget.channel === "email";
}

/** @param {string | null} country @param {Stop[]} stops */
function marksOf(country, stops) {
  const byChannel = stops.filter(({ target }) => channels.includes(target) && (target === "email") === !country)
    .map(({ target }) => badge("bad", `${channelName(target)} blocked`));
  if (!country) return [...byChannel, stops.some(({ target }) => target.startsWith("@")) && badge("bad", "Partly blocked")];
  const blocked = stops.filter((stop) => country in stop.covers);
  const emptied = stops.filter((stop) => stop.country === country).map((stop) => stop.target);
  const ranges = new Set(emptied.filter((target) => target !== country));
  return [
    ...byChannel,
    blocked.length > 0 && badge("bad", blockedText(country, blocked)),
    emptied.includes(country) && badge("warning", "Allowance empty"),
    ranges.size > 0 && badge("warning", `Allowance empty in ${ranges.size} ${ranges.size === 1 ? "range" : "ranges"}`),
  ];
}

/** @param {string} country @param {Stop[]} blocks Those that concern it. */
function blockedText(country, blocks) {
  const covered = blocks.map((block) => block.covers[country]);
  if (covered.includes("all")) return "Blocked";
  const prefixes = blocks.length === 1 ? targetName(blocks[0].target) : `${blocks.length} prefixes`;
  return `${covered.includes("part") ? "Partly" : "May be partly"} blocked: ${prefixes}`;
}
