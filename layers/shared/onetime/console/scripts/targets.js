// Says what a block's target covers. The service has the last word on whether it is one.

import { channelName, countryName } from "./format.js";
import { channels } from "./stack.js";

/**
 * Returns the target as the service writes it, or null if it has the shape of none.
 * @param {string} typed
 */
export function targetIn(typed) {
  const text = typed.normalize("NFKC").replace(/\p{Cf}/gu, "").trim().toLowerCase();
  const prefix = text.replace(/[\s\p{Pd}().]/gu, "");
  const channel = channels.find((each) => [each, channelName(each).toLowerCase()].includes(text));
  if (channel || /^@[^\s@]+$/.test(text)) return channel ?? text;
  if (text === "uk") return "GB";
  if (/^[a-z]{2}$/.test(text)) return text.toUpperCase();
  return /^\+[0-9]+$/.test(prefix) ? prefix : null;
}

/** @param {string} target */
export function targetName(target) {
  if (channels.includes(target)) return channelName(target);
  return target.startsWith("+") ? `${target}…` : countryName(target);
}

/**
 * Completes "This stops …".
 * @param {string} target
 */
export function coveredBy(target) {
  if (target === "email") return "every mail, to anyone";
  if (target === "voice") return "every call, to any country, and nothing on the other channels";
  if (channels.includes(target)) return `every ${channelName(target)} message, to any country, and nothing on the other channels`;
  if (target.startsWith("@")) return `every mail to ${target} and its subdomains`;
  const numbers = target.startsWith("+") ? `that start with ${target}` : `in ${countryName(target)}`;
  return `every SMS, call, KakaoTalk and WhatsApp message to numbers ${numbers}`;
}
