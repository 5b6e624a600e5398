// Verify a phone number or an e-mail address with a code.

import { call, config } from "./api.js";
import { choices, facts, field, h, link, screen, tick } from "./ui.js";

const ADDRESS = {
  sms: ["Mobile number", { type: "tel", value: config.countries[0] === "KR" ? "010-2345-6789" : "" }],
  email: ["E-mail address", { inputmode: "email", value: "you@example.com" }],
};

export function askForAddress(channel = "sms") {
  const [label, attributes] = ADDRESS[channel];
  screen({
    title: "Let’s make sure it’s you",
    lead: `${config.app_name} will send you a code that works once.`,
    body: [choices({ sms: "SMS", email: "E-mail" }, channel, askForAddress), field(label, "to", attributes)],
    button: "Send code",
    submit: ({ to }) => send({ channel, to }),
  });
}

async function send(request) {
  const sent = await call("POST", "/v1/codes", request);
  const sentAt = config.now;
  const resend = link("", () => send(request));
  const expiry = h("p");
  resend.ontick = () => {
    const wait = sentAt + sent.resend_in - config.now;
    const life = sentAt + sent.expires_in - config.now;
    resend.disabled = wait > 0;
    resend.textContent = wait > 0 ? `Send again in ${minutes(wait)}` : "Send again";
    expiry.textContent = life > 0 ? `Expires in ${minutes(life)}` : "This code has expired.";
  };
  resend.ontick();
  resend.classList.add("ticks");
  screen({
    title: "Enter your code",
    lead: sent.delivery === "accepted"
      ? `We sent ${sent.code_length} digits to ${sent.to}.`
      : `A code may be on its way to ${sent.to}. If none arrives, send again.`,
    body: [
      field("Code", "code", { class: "code", inputmode: "numeric", placeholder: "•".repeat(sent.code_length) }),
      expiry,
    ],
    button: "Verify",
    submit: ({ code }) => check(sent.verification_id, code),
    links: [resend, link("Use another address", () => askForAddress(request.channel))],
  });
}

async function check(verification_id, code) {
  const { proof, to, channel } = await call("POST", "/v1/codes/check", { verification_id, code });
  screen({
    icon: tick(),
    title: "Verified",
    lead: `${to} is yours. Your backend gets this signed proof:`,
    body: [facts(JSON.parse(atob(proof.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))))],
    button: "Start again",
    submit: () => askForAddress(channel),
  });
}

const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
