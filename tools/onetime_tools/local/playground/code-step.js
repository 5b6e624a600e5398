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
 * @property {number} resendAt
 * @property {string} [alert]
 * @property {string} [ended] Why the code can no longer be entered.
 */

/** @type {Record<Channel, string>} */
const INSTEAD = { sms: "Text me instead", voice: "Call me instead", whatsapp: "Use WhatsApp instead", email: "Mail me instead" };

/**
 * Send a code, and ask for it. If the send is refused and an earlier code still works, ask for that.
 * @param {Step} step
 */
export async function sendCode(step) {
  const go = mover();
  try {
    const sent = await app.sendCode(step.request);
    await look();
    const waiting = { sent, expiresAt: config.now + sent.expires_in, resendAt: config.now + sent.resend_in };
    inTab.set("latest-code", { ...waiting, request: step.request });
    go("enterCode", { ...step, ...waiting });
  } catch (caught) {
    const [error, latest] = [/** @type {OnetimeError} */ (caught), inTab.get("latest-code")];
    if (!error.earlier || error.earlier.verification_id !== latest?.sent.verification_id) throw error;
    go("enterCode", { ...step, ...latest, resendAt: config.now + (error.problem.retry_after ?? 0), alert: error.message });
  }
}

/** @param {Step & Waiting} state */
function leadOf({ request, sent }) {
  const isCall = request.channel === "voice";
  if (sent.delivery === "unconfirmed") return `A ${isCall ? "call" : "code"} may be on its way to ${sent.to}. If none comes, ask again.`;
  return isCall ? `We are calling ${sent.to} to read out ${sent.code_length} digits.` : `We sent ${sent.code_length} digits to ${sent.to}.`;
}

/** @param {OnetimeError} error */
const endsTheCode = ({ code, problem }) =>
  problem.attempts_left === 0 || ["ALREADY_USED", "ATTEMPTS_EXCEEDED", "EXPIRED"].includes(code);

/** @param {Step & Waiting} state */
function enterCode(state) {
  const go = mover();
  const { request, next, as = "proof", back, sent, expiresAt, resendAt, alert, ended } = state;
  const step = { request, next, as, back };
  const by = (/** @type {Channel} */ channel) => ({ ...step, request: { ...request, channel } });

  const again = ended ? "Send a new code" : request.channel === "voice" ? "Call again" : "Send again";
  const resend = link(again, () => sendCode(step));
  resend.className = ended ? "primary" : "link";
  const otherWays = sent.other_channels.map((channel) => link(INSTEAD[channel], () => sendCode(by(channel))));
  const offersCalls = request.channel === "sms" && !sent.other_channels.includes("voice") && !config.features.calls;
  const turnOnCalls = () => go("featureIsOff", {
    feature: "calls",
    next: ["enterCode", { ...state, sent: { ...sent, other_channels: [...sent.other_channels, "voice"] } }],
    back: ["enterCode", state],
  });
  const life = h("p");

  show({
    title: ended ? "You need a new code" : "Enter your code",
    lead: ended ? "" : leadOf(state),
    alert: ended ?? alert,
    body: ended ? [] : [codeField("message", { inputmode: "numeric", placeholder: "•".repeat(sent.code_length) }), life],
    button: ended ? "" : "Verify",
    submit: async ({ code }) => go(next[0], { ...next[1], [as]: (await app.checkCode(sent, code)).proof }),
    links: [resend, ...otherWays, offersCalls && link(INSTEAD.voice, turnOnCalls), link("Back", () => go(...back))],
    tick() {
      if (!ended && config.now >= expiresAt) return go("enterCode", { ...state, ended: "This code has expired. Ask for a new one." });
      const wait = resendAt - config.now;
      for (const button of [resend, ...otherWays]) button.disabled = wait > 0;
      resend.textContent = wait > 0 ? `${again} in ${countdown(wait)}` : again;
      life.textContent = `Expires in ${countdown(expiresAt - config.now)}`;
    },
    refused(error) {
      if (!endsTheCode(error)) return;
      const { resend_in } = error.problem;
      go("enterCode", { ...state, ended: error.message, resendAt: resend_in === undefined ? resendAt : config.now + resend_in });
    },
  });
}

addScreens({ enterCode });
