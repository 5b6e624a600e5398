// Verify a phone number or an e-mail address with a code.

/** @import { Place } from "./flows.js" */

import { sendCode } from "./code-step.js";
import { choices, facts } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { emailField, phoneField, show } from "./screen.js";

const go = mover("codes");

const CHANNELS = { sms: "SMS", voice: "Call", alimtalk: "KakaoTalk", whatsapp: "WhatsApp", email: "E-mail" };
/** @type {Record<string, string>} The channels that a new stack has off, and the feature of each. */
const FEATURE_OF = { voice: "calls", alimtalk: "alimtalk", whatsapp: "whatsapp" };

/** @param {{channel?: keyof CHANNELS}} state */
function askForAddress({ channel = "sms" }) {
  /** @type {Place} */
  const back = ["askForAddress", { channel }];
  const choose = (/** @type {string} */ chosen) => FEATURE_OF[chosen]
    ? go("featureIsOff", { feature: FEATURE_OF[chosen], next: ["askForAddress", { channel: chosen }], back })
    : go("askForAddress", { channel: chosen });
  show({
    title: "Let’s make sure it’s you",
    lead: "We will send you a code that works once.",
    body: [
      choices("Channel", CHANNELS, channel, choose),
      channel === "email" ? emailField() : phoneField(channel === "voice" ? "Phone number" : undefined),
    ],
    button: channel === "voice" ? "Call me" : "Send code",
    submit: ({ email, phone }) => sendCode({ request: { channel, to: email ?? phone }, next: ["verified", { channel }], back }),
  });
}

/** @param {{proof: string, channel: string}} state */
function verified({ proof, channel }) {
  const payload = atob(proof.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
  const claims = JSON.parse(payload);
  show({
    isSuccess: true,
    title: "Verified",
    lead: `${claims.sub} is yours. Your backend gets this signed proof:`,
    body: [facts(claims)],
    button: "Start again",
    submit: () => go("askForAddress", { channel }),
  });
}

addScreens({ askForAddress, verified });
