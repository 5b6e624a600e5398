// Numbers, times and names, as people read them.

const NUMBER = new Intl.NumberFormat("en");
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const MOMENT = new Intl.DateTimeFormat("en", {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short",
});
const DATE = new Intl.DateTimeFormat("en", { weekday: "long", year: "numeric", month: "long", day: "numeric" });
const TIME = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const COUNTRIES = new Intl.DisplayNames("en", { type: "region" });

/** @type {Record<string, string>} */
const CHANNELS = { sms: "SMS", voice: "Voice", whatsapp: "WhatsApp", alimtalk: "KakaoTalk", email: "E-mail" };

export const viewersZone = TIME.resolvedOptions().timeZone;

/** @param {number} value */
export const number = (value) => NUMBER.format(value);

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

/** @param {string} day Such as 2030-06-01. The counts are kept by UTC day. */
export const utcDay = (day) => DAY.format(new Date(day));

/** @param {string} at */
export const localMoment = (at) => MOMENT.format(new Date(at));

/** @param {string} at */
export const localDate = (at) => DATE.format(new Date(at));

/** @param {string} at */
export const localTime = (at) => TIME.format(new Date(at));

/** @param {string} channel */
export const channelName = (channel) => CHANNELS[channel] ?? channel;

/** @param {string} code */
export function countryName(code) {
  const name = /^[A-Z]{2}$/.test(code) ? COUNTRIES.of(code) : code;
  return name === code ? code : `${name} (${code})`;
}
