// Adds up the daily counts.

import { number } from "./format.js";

/** @import { DayCounts } from "./types.js" */
/** @typedef {ReturnType<typeof totalOf>} Total */

const DAY_MS = 86_400_000;

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {DayCounts[]} rows */
export function totalOf(rows) {
  return {
    sent: sum(rows.map((row) => row.sent)),
    confirmed: sum(rows.map((row) => row.confirmed)),
    refused: sum(rows.flatMap((row) => Object.values(row.refused))),
    undelivered: sum(rows.map((row) => row.undelivered ?? 0)),
    /** Messages whose provider does not say whether they arrive. */
    unreported: sum(rows.map((row) => (row.undelivered === null ? row.sent : 0))),
  };
}

/**
 * Where a provider reports nothing, the number is unknown, which is not zero.
 * @param {Total} total
 */
export function undeliveredText({ undelivered, unreported }) {
  if (!unreported) return number(undelivered);
  return undelivered ? `${number(undelivered)} or more` : "Unknown";
}

/**
 * Gives each day its total, oldest first, also those on which nothing happened.
 * @param {DayCounts[]} rows @param {string} today @param {number} count
 */
export function byDay(rows, today, count) {
  return Array.from({ length: count }, (_, index) => {
    const day = new Date(Date.parse(today) - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    return { day, ...totalOf(rows.filter((row) => row.day === day)) };
  });
}

/**
 * Gives each country its total, busiest first. Mail has no country, and is under null.
 * @param {DayCounts[]} rows @param {(string | null)[]} alsoThese
 */
export function byCountry(rows, alsoThese) {
  const countries = new Set([...rows.map((row) => row.country), ...alsoThese]);
  return [...countries]
    .map((country) => ({ country, ...totalOf(rows.filter((row) => row.country === country)) }))
    .sort((one, other) => other.sent - one.sent);
}
