// Bars of sent and confirmed. Widths are percentages, so the labels keep their size on any screen.

import { h, svg } from "./dom.js";
import { number, utcDay } from "./format.js";

/** @typedef {{ sent: number, confirmed: number }} Amounts */

const [TOP, BOTTOM, HEIGHT] = [22, 202, 226];
const MOST_DAY_LABELS = 4;
const SHORT = new Intl.NumberFormat("en", { notation: "compact" });

/**
 * @param {(Amounts & { day: string })[]} days
 * @param {Set<string>} marked The days on which an allowance ran out.
 */
export function dayChart(days, marked) {
  const ticks = ticksUpTo(Math.max(...days.flatMap(({ sent, confirmed }) => [sent, confirmed])));
  /** @param {number} value */
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / ticks[ticks.length - 1];
  const slot = 100 / days.length;
  const labelEvery = Math.ceil(days.length / MOST_DAY_LABELS);

  const grid = ticks.flatMap((tick) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
    svg("text", { x: -8, y: y(tick) + 4, "text-anchor": "end" }, SHORT.format(tick)),
  ]);
  const bars = days.map(({ day, sent, confirmed }, index) => {
    const middle = `${(index + 0.5) * slot}%`;
    /** @param {string} style @param {number} value */
    const bar = (style, value) =>
      svg("rect", { class: style, x: `${(index + 0.19) * slot}%`, width: `${0.62 * slot}%`, y: y(value), height: BOTTOM - y(value), rx: 2 });
    return svg("g", {},
      svg("title", {}, `${utcDay(day)} (UTC): ${number(sent)} sent, ${number(confirmed)} confirmed`),
      bar("sent", sent),
      bar("confirmed", confirmed),
      marked.has(day) && svg("circle", { class: "ran-out", cx: middle, cy: y(sent) - 11, r: 5 }),
      (days.length - 1 - index) % labelEvery === 0 && svg("text", { x: middle, y: HEIGHT - 4, "text-anchor": "middle" }, utcDay(day)));
  });
  const description = "Sent and confirmed by UTC day. The table after it has the numbers.";
  return h("div", { class: "chart" }, svg("svg", { role: "img", "aria-label": description, width: "100%", height: HEIGHT }, ...grid, ...bars));
}

/** @param {boolean} hasMarks */
export function legend(hasMarks) {
  return h("ul", { class: "legend" },
    h("li", { class: "sent" }, "Sent"),
    h("li", { class: "confirmed" }, "Confirmed"),
    hasMarks && h("li", { class: "ran-out" }, "An allowance ran out, and is empty"));
}

/**
 * One bar, for a table's row that has the same numbers as text.
 * @param {Amounts} amounts @param {number} most
 */
export function rowBar({ sent, confirmed }, most) {
  /** @param {string} style @param {number} value */
  const bar = (style, value) => svg("rect", { class: style, width: `${(100 * value) / (most || 1)}%`, height: 10, rx: 2 });
  return svg("svg", { "aria-hidden": "true", class: "row-bar", width: "100%", height: 10 }, bar("sent", sent), bar("confirmed", confirmed));
}

/**
 * Returns round, whole numbers from zero to at least `most`.
 * @param {number} most
 */
function ticksUpTo(most) {
  const rough = Math.max(1, most / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
}
