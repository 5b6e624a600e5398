// Sending a code and entering it, for any flow that needs a proof.

/** @import { Channel, OnetimeError, SendCode, Sent } from "onetime-client" */
/** @import { Place } from "./flows.js" */

import { app } from "./clients.js";
import { countdown, h } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { inTab } from "./memory.js";
import { codeField, link, show } from "./screen.js";
import { config, look } from "./stack.js";

/**
 * @typedef {object} Step
 * @property {SendCode} request
 * @property {Place} next It gets the proof, in addition to its own state.
 * @property {string} [as] The name under which it does. Default: `proof`.
 * @property {Place} back
 *
 * @typedef {object} Waiting
 * @property {Sent} sent
 * @property {number} expiresAt
 * @property {Partial<Record<Channel, number>>} readyAt The channels on offer, and when each can be asked for.
 * @property {string} [alert]
 * @property {string} [ended] Why the code can no longer be entered.
 * @property {boolean} [hasFailed] The provider has reported that the message did not arrive.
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

/**
 * Send a code, and ask for it. If the send is refused and an earlier code still works, ask for that.
 * @param {Step} step
 */
export async function sendCode(step) {
  const [go, { channel }] = [mover(), step.request];
  /** @param {Waiting & {request: SendCode}} latest @param {string} [alert] */
  const askFor = (latest, alert) => {
    inTab.set("latest-code", latest);
    go("enterCode", { ...step, ...latest, alert });
  };
  try {
    const sent = await app.sendCode(step.request);
    await look();
    const others = Object.fromEntries(sent.other_channels.map((other) => [other, config.now + (sent.other_channel_in ?? 0)]));
    const readyAt = { ...others, [channel]: config.now + sent.resend_in };
    askFor({ request: step.request, sent, expiresAt: config.now + sent.expires_in, readyAt });
  } catch (caught) {
    const [error, latest] = [/** @type {OnetimeError} */ (caught), inTab.get("latest-code")];
    if (!error.earlier || error.earlier.verification_id !== latest?.sent.verification_id) throw error;
    askFor({ ...latest, readyAt: { ...latest.readyAt, [channel]: config.now + (error.problem.retry_after ?? 0) } }, error.message);
  }
}

/** @param {Step & Waiting} state */
function leadOf({ request, sent, hasFailed }) {
  const isCall = request.channel === "voice";
  if (hasFailed) return "";
  if (sent.delivery === "unconfirmed") return `A ${isCall ? "call" : "code"} may be on its way to ${sent.to}. If none comes, ask again.`;
  return isCall ? `We are calling ${sent.to} to read out ${sent.code_length} digits.` : `We sent ${sent.code_length} digits to ${sent.to}.`;
}

/** @param {OnetimeError} error */
const endsTheCode = ({ code, problem }) =>
  problem.attempts_left === 0 || ["ALREADY_USED", "ATTEMPTS_EXCEEDED", "EXPIRED"].includes(code);

/** @param {Step & Waiting} state */
function enterCode(state) {
  const go = mover();
  const { request, next, as = "proof", back, sent, expiresAt, readyAt, alert, ended, hasFailed } = state;
  const step = { request, next, as, back };
  const by = (/** @type {Channel} */ channel) => ({ ...step, request: { ...request, channel } });
  const waitFor = (/** @type {Channel} */ channel) => (readyAt[channel] ?? 0) - config.now;

  const again = ended ? "Send a new code" : request.channel === "voice" ? "Call again" : "Send again";
  const resend = link(again, () => sendCode(step));
  resend.className = ended ? "primary" : "link";
  const others = /** @type {Channel[]} */ (Object.keys(readyAt)).filter((channel) => channel !== request.channel);
  const otherWays = others.map((channel) => link(INSTEAD[channel], () => sendCode(by(channel))));
  const offersCalls = request.channel === "sms" && !others.includes("voice") && !config.features.calls;
  const turnOnCalls = () => go("featureIsOff", {
    feature: "calls",
    next: ["enterCode", { ...state, readyAt: { ...readyAt, voice: config.now } }],
    back: ["enterCode", state],
  });
  const callsThatAreOff = offersCalls && link(INSTEAD.voice, turnOnCalls);
  const bestOtherWay = otherWays[0] ?? callsThatAreOff;
  if (hasFailed && !ended && bestOtherWay) bestOtherWay.className = "primary";
  const life = h("p");

  let askedAt = Date.now() - ASK_FOR_STATUS_EVERY_MS;
  async function askForStatus() {
    askedAt = Date.now();
    const status = await app.codeStatus(sent).catch(() => null);
    // Leave the screen alone if the person has moved on, or is in the middle of a request.
    if (!status?.failed || !resend.isConnected || resend.form?.ariaBusy) return;
    const offered = [request.channel, ...status.other_channels].map((channel) => [channel, readyAt[channel] ?? 0]);
    const next = status.other_channels.length || offersCalls ? "Try another way." : "Go back and check the address.";
    const failure = `The ${request.channel === "voice" ? "call" : "message"} did not reach ${sent.to}.`;
    go("enterCode", { ...state, hasFailed: true, alert: `${failure} ${alert ?? next}`, readyAt: Object.fromEntries(offered) });
  }

  show({
    title: ended ? "You need a new code" : "Enter your code",
    lead: ended ? "" : leadOf(state),
    alert: ended ?? alert,
    body: ended ? [] : [codeField("message", { inputmode: "numeric", placeholder: "•".repeat(sent.code_length) }), life],
    button: ended ? "" : "Verify",
    submit: async ({ code }) => go(next[0], { ...next[1], [as]: (await app.checkCode(sent, code)).proof }),
    links: [...(hasFailed ? [...otherWays, callsThatAreOff, resend] : [resend, ...otherWays, callsThatAreOff]), link("Back", () => go(...back))],
    tick() {
      if (!ended && config.now >= expiresAt) return go("enterCode", { ...state, ended: "This code has expired. Ask for a new one." });
      if (!ended && !hasFailed && Date.now() - askedAt >= ASK_FOR_STATUS_EVERY_MS) askForStatus();
      otherWays.forEach((button, index) => (button.disabled = waitFor(others[index]) > 0));
      const wait = waitFor(request.channel);
      resend.disabled = wait > 0;
      resend.textContent = wait > 0 ? `${again} in ${countdown(wait)}` : again;
      life.textContent = `Expires in ${countdown(expiresAt - config.now)}`;
    },
    refused(error) {
      if (!endsTheCode(error)) return;
      const wait = error.problem.resend_in ?? waitFor(request.channel);
      go("enterCode", { ...state, ended: error.message, readyAt: { ...readyAt, [request.channel]: config.now + wait } });
    },
  });
}

addScreens({ enterCode });
