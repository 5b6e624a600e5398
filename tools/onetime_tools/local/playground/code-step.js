// Sending a code and entering it, for any flow that needs a proof.

/** @import { Channel, OnetimeError, SendCode, Sent } from "onetime-client" */
/** @import { Place } from "./flows.js" */
/** @import { Alert } from "./screen.js" */

import { app, unlessLate } from "./clients.js";
import { countdown, h } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { onDevice } from "./memory.js";
import { codeField, holdBack, link, show } from "./screen.js";
import { config, look } from "./stack.js";

/**
 * @typedef {object} Step
 * @property {SendCode} request
 * @property {Place} next It gets the proof, in addition to its own state.
 * @property {string} [as] The name under which it does. Default: `proof`.
 * @property {Place} back
 *
 * @typedef {object} Progress How far a verification has got. It names nobody, and every tab shares it.
 * @property {Channel} channel
 * @property {number} expiresAt
 * @property {Partial<Record<Channel, number>>} readyAt The channels on offer, and when each can be asked for.
 * @property {number} [triesLeft] Set by the first wrong code.
 * @property {boolean} [hasEnded] The code can no longer be entered.
 * @property {Channel[]} [afterFailure] The other channels, once the provider has reported that the message did not arrive.
 */

/** @type {Record<Channel, string>} */
const INSTEAD = {
  sms: "Text me instead",
  voice: "Call me instead",
  whatsapp: "Use WhatsApp instead",
  alimtalk: "Use KakaoTalk instead",
  email: "Mail me instead",
};
const ASK_FOR_STATUS_EVERY_MS = 1500;

/** @type {(sent: Sent) => Progress} */
const progressOf = ({ reference }) => onDevice.get(`code:${reference}`);

/** @type {(sent: Sent, changes: Partial<Progress>) => void} */
const note = (sent, changes) => onDevice.set(`code:${sent.reference}`, { ...progressOf(sent), ...changes });

/** @type {(sent: Sent, channel: Channel, wait: number) => void} */
const noteWait = (sent, channel, wait) => note(sent, { readyAt: { ...progressOf(sent).readyAt, [channel]: config.now + wait } });

/**
 * Send a code, and ask for it. If the send is refused and an earlier code still works, ask for that.
 * @param {Step} step
 */
export async function sendCode(step) {
  const [go, { channel }] = [mover(), step.request];
  try {
    const sent = await app.sendCode(step.request);
    await unlessLate(look());
    const others = Object.fromEntries(sent.other_channels.map((other) => [other, config.now + (sent.other_channel_in ?? 0)]));
    const readyAt = { ...others, [channel]: config.now + sent.resend_in };
    onDevice.set(`code:${sent.reference}`, { channel, expiresAt: config.now + sent.expires_in, readyAt });
    go("enterCode", { ...step, sent });
  } catch (caught) {
    const error = /** @type {OnetimeError} */ (caught);
    if (!error.earlier || !progressOf(error.earlier)) throw error;
    noteWait(error.earlier, channel, error.problem.retry_after ?? 0);
    go("enterCode", { ...step, sent: error.earlier, alert: error });
  }
}

/** @type {(sent: Sent, progress: Progress) => string} */
function leadOf(sent, { channel, hasEnded, afterFailure }) {
  const isCall = channel === "voice";
  if (hasEnded || afterFailure) return "";
  if (sent.delivery === "unconfirmed") return `A ${isCall ? "call" : "code"} may be on its way to ${sent.to}. If none comes, ask again.`;
  return isCall ? `We are calling ${sent.to} to read out ${sent.code_length} digits.` : `We sent ${sent.code_length} digits to ${sent.to}.`;
}

/** @type {(sent: Sent, channel: Channel, hasAnotherWay: boolean) => string} */
function failureOf(sent, channel, hasAnotherWay) {
  const next = hasAnotherWay ? "Try another way." : "Go back and check the address.";
  return `The ${channel === "voice" ? "call" : "message"} did not reach ${sent.to}. ${next}`;
}

/** @param {OnetimeError} error */
const endsTheCode = ({ code, problem }) =>
  problem.attempts_left === 0 || ["ALREADY_USED", "ATTEMPTS_EXCEEDED", "EXPIRED"].includes(code);

/** @param {Step & {sent: Sent, alert?: Alert}} state */
function enterCode({ sent, alert, ...step }) {
  const [go, progress] = [mover(), progressOf(sent)];
  const { request, next, as = "proof", back } = step;
  const { channel, expiresAt, readyAt, hasEnded, afterFailure } = progress;
  const redraw = (/** @type {Alert | undefined} */ alert = undefined) => go("enterCode", { ...step, sent, alert });
  const sendBy = (/** @type {Channel} */ channel) => sendCode({ ...step, request: { ...request, channel } });
  const waitFor = (/** @type {Channel} */ channel) => (progressOf(sent).readyAt[channel] ?? 0) - config.now;

  const again = hasEnded ? "Send a new code" : channel === "voice" ? "Call again" : "Send again";
  const resend = link(again, () => sendBy(channel));
  resend.className = hasEnded ? "primary" : "link";
  const others = afterFailure ?? /** @type {Channel[]} */ (Object.keys(readyAt)).filter((other) => other !== channel);
  const otherWays = others.map((other) => link(INSTEAD[other], () => sendBy(other)));
  if (channel === "sms" && !others.includes("voice") && !config.features.calls) {
    const here = { ...step, sent };
    otherWays.push(link(INSTEAD.voice, () => go("featureIsOff", { feature: "calls", next: ["offerCalls", here], back: ["enterCode", here] })));
  }
  if (afterFailure && !hasEnded && otherWays[0]) otherWays[0].className = "primary";
  const life = h("p");

  let askedAt = Date.now() - ASK_FOR_STATUS_EVERY_MS;
  async function askForStatus() {
    askedAt = Date.now();
    const status = await app.codeStatus(sent).catch(() => null);
    // Leave the screen alone if the person has moved on, or is in the middle of a request.
    if (!status?.failed || !resend.isConnected || resend.form?.ariaBusy) return;
    note(sent, { afterFailure: status.other_channels });
    redraw();
  }

  show({
    title: hasEnded ? "You need a new code" : "Enter your code",
    lead: leadOf(sent, progress),
    alert: alert ?? (afterFailure && !hasEnded ? failureOf(sent, channel, otherWays.length > 0) : ""),
    body: hasEnded ? [] : [codeField("message", { inputmode: "numeric", placeholder: "•".repeat(sent.code_length) }), life],
    button: hasEnded ? "" : "Verify",
    async submit({ code }) {
      const { proof } = await app.checkCode(sent, code);
      note(sent, { hasEnded: true });
      go(next[0], { ...next[1], [as]: proof });
    },
    links: [...(afterFailure ? [...otherWays, resend] : [resend, ...otherWays]), link("Back", () => go(...back))],
    tick() {
      const latest = progressOf(sent);
      // Another tab has sent the code again, or has used it up.
      if (latest.expiresAt !== expiresAt || latest.hasEnded !== hasEnded) return redraw();
      if (!hasEnded && config.now >= expiresAt) {
        note(sent, { hasEnded: true });
        return redraw("This code has expired. Ask for a new one.");
      }
      if (!hasEnded && !afterFailure && Date.now() - askedAt >= ASK_FOR_STATUS_EVERY_MS) askForStatus();
      others.forEach((other, index) => (otherWays[index].disabled = waitFor(other) > 0));
      holdBack(resend, again, waitFor(channel));
      life.textContent = `Expires in ${countdown(expiresAt - config.now)}${latest.triesLeft ? ` · Tries left: ${latest.triesLeft}` : ""}`;
    },
    refused(error) {
      const { attempts_left: triesLeft, resend_in: wait } = error.problem;
      if (triesLeft) note(sent, { triesLeft });
      if (!endsTheCode(error)) return;
      if (wait !== undefined) noteWait(sent, channel, wait);
      note(sent, { hasEnded: true });
      if (resend.isConnected) redraw(error);
    },
  });
}

/** @param {Step & {sent: Sent}} state The send's answer came before calls were turned on. */
function offerCalls(state) {
  const { afterFailure } = progressOf(state.sent);
  note(state.sent, { afterFailure: afterFailure && [...afterFailure, "voice"] });
  noteWait(state.sent, "voice", 0);
  mover()("enterCode", state);
}

addScreens({ enterCode, offerCalls });
