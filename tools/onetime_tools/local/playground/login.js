// Getting into an account: signing up, logging in with a password, a code or a passkey, and recovery.

/** @import { Client } from "onetime-client" */
/** @import { Alert } from "./screen.js" */

import { app, unlessLate } from "./clients.js";
import { sendCode } from "./code-step.js";
import { addScreens, mover } from "./flows.js";
import { openTheAppOf } from "./inbox.js";
import { hasPasskeys, passkeysWorkHere } from "./passkeys.js";
import { codeField, emailField, field, holdBack, link, password, phoneField, setTyped, show, typed } from "./screen.js";
import { config, look } from "./stack.js";

const HOUR = 3600;

const go = mover("accounts");
const loginField = () => field("E-mail or username", "login");
const toLogin = (text = "Back") => link(text, () => go("logIn"));

/** @typedef {{email: string, askedAt: number[]}} SignUp */

/**
 * @param {string} email
 * @param {SignUp} [earlier]
 */
async function askForSignUpMail(email, earlier) {
  await app.signUp(email);
  await unlessLate(look());
  setTyped("login", email);
  go("awaitSignUpMail", { email, askedAt: [config.now, ...(earlier?.email === email ? earlier.askedAt : [])] });
}

/** @param {{waiting?: SignUp}} state The sign-up whose address is being corrected. */
function signUp({ waiting }) {
  if (app.session()) return go("account");
  show({
    title: "Create your account",
    lead: "You choose a password after confirming the address.",
    body: [emailField()],
    button: "Sign up",
    submit: ({ email }) => askForSignUpMail(email, waiting),
    links: waiting
      ? [link("Back", () => go("awaitSignUpMail", waiting))]
      : [toLogin("I have an account"), link("Use a code, with no password", askToLogInByCode)],
  });
}

/** @param {SignUp} waiting The stack accepts a request that comes too soon, and sends nothing. So the button waits. */
function awaitSignUpMail(waiting) {
  const [{ email, askedAt }, { pause, mails_per_hour: most }] = [waiting, config.links];
  const readyAt = Math.max(askedAt[0] + pause, (askedAt[most - 1] ?? 0) + HOUR);
  const resend = link("Send it again", () => askForSignUpMail(email, waiting));
  show({
    title: "Check your inbox",
    lead: `Look for our newest mail to ${email}. Follow it, and come back to log in.`,
    button: "Continue",
    submit: () => go("logIn"),
    links: [resend, link("Correct the address", () => go("signUp", { waiting }))],
    tick: () => holdBack(resend, "Send it again", readyAt - config.now),
  });
}

/** @param {{alert?: Alert, after?: "sms" | "email"}} state */
function logIn({ alert, after }) {
  if (app.session()) return go("account");
  const leads = {
    sms: "If those match an account, look for our newest text with a temporary password. Enter its digits as your password.",
    email: "If that login has an e-mail address, look for our newest mail there. Choose a new password by its link, and then log in here.",
  };
  show({
    title: { sms: "Check your texts", email: "Check your inbox", none: "Welcome back" }[after ?? "none"],
    lead: after && leads[after],
    alert,
    body: [field("E-mail or username", "login", { autocomplete: "username webauthn" }), password("Password", "password", { "data-from": after === "sms" && "message" })],
    button: "Log in",
    submit: ({ login, password }) => enter({ login, password }),
    meanwhile: async (until) => passkeysWorkHere && (await app.autofillPasskey(until)) && go("account"),
    links: [
      hasPasskeys && link("Log in with a passkey", logInWithPasskey),
      link("Forgot your password?", () => go("recover")),
      link("Log in with a code", askToLogInByCode),
      link("Create an account", () => go("signUp")),
    ],
  });
}

const logInWithPasskey = () => (passkeysWorkHere ? app.logInWithPasskey().then(() => go("account")) : go("passkeysNeedLocalhost"));

/** @param {Parameters<Client["logIn"]>[0]} firstFactor */
async function enter(firstFactor) {
  try {
    go("account", { isNew: (await app.logIn(firstFactor)).new_account });
  } catch (error) {
    if (/** @type {any} */ (error).code !== "CODE_REQUIRED") throw error;
    // It is not a place that the flow remembers, since that would store the password.
    if (location.hash === "#accounts") askForSecondFactor(firstFactor);
  }
}

/** @param {Parameters<Client["logIn"]>[0]} firstFactor */
function askForSecondFactor(firstFactor) {
  show({
    title: "Enter your app’s code",
    lead: "Use your authenticator app, or one of your backup codes.",
    body: [codeField("app")],
    button: "Log in",
    submit: ({ code }) => enter({ ...firstFactor, code }),
    links: [toLogin()],
    meanwhile: (until) => openTheAppOf(typed("login"), until),
    refused: ({ code, message }) => ["INVALID_CREDENTIALS", "PROOF_INVALID"].includes(code) && go("logIn", { alert: message }),
  });
}

const askToLogInByCode = () => go("featureIsOff", { feature: "code_login", next: ["logInByCode"], back: ["logIn"] });

function logInByCode() {
  show({
    title: "Log in with a code",
    lead: "No password is needed. If the address has no account, this makes one.",
    body: [field("E-mail or mobile number", "login")],
    button: "Send code",
    submit: ({ login }) => sendCode({
      request: { channel: login.includes("@") ? "email" : "sms", to: login, purpose: "log_in" },
      next: ["useProof"],
      back: ["logInByCode"],
    }),
    links: [toLogin("Use a password")],
  });
}

/** @param {{proof: string}} state The code is spent by now, so after an outage it is the proof that is tried again. */
function useProof({ proof }) {
  show({
    title: "Logging in",
    submitsItself: true,
    button: "Try again",
    submit: () => enter({ proof }),
    links: [toLogin()],
    refused: ({ code, message }) => ["INVALID_CREDENTIALS", "PROOF_INVALID", "SIGN_UP_CLOSED"].includes(code) && go("logIn", { alert: message }),
  });
}

function recover() {
  const login = loginField();
  const byMail = () => app.recoverByEmail(typed("login")).then(() => go("logIn", { after: "email" }));
  show({
    title: "Get back in",
    lead: "The answer is the same whether or not these match an account.",
    body: [login, phoneField()],
    button: "Text me a temporary password",
    submit: ({ login, phone }) => app.recoverBySms({ login, phone }).then(() => go("logIn", { after: "sms" })),
    links: [
      link("Mail me a link instead", () => login.querySelector("input")?.reportValidity() && byMail()),
      toLogin(),
    ],
  });
}

addScreens({ signUp, awaitSignUpMail, logIn, logInByCode, useProof, recover });
