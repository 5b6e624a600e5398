// Getting into an account: signing up, logging in with a password, a code or a passkey, and recovery.

/** @import { Client } from "onetime-client" */

import { app } from "./clients.js";
import { sendCode } from "./code-step.js";
import { addScreens, mover } from "./flows.js";
import { hasPasskeys, passkeysWorkHere } from "./passkeys.js";
import { codeField, emailField, field, link, password, phoneField, setTyped, show, typed } from "./screen.js";

const go = mover("accounts");
const loginField = () => field("E-mail or username", "login");
const toLogin = (text = "Back") => link(text, () => go("logIn"));

function signUp() {
  if (app.session()) return go("account");
  show({
    title: "Create your account",
    lead: "You choose a password after confirming the address.",
    body: [emailField()],
    button: "Sign up",
    async submit({ email }) {
      await app.signUp(email);
      setTyped("login", email);
      go("awaitSignUpMail", { email });
    },
    links: [toLogin("I have an account"), link("Use a code, with no password", askToLogInByCode)],
  });
}

/** @param {{email: string, again?: boolean}} state */
function awaitSignUpMail({ email, again }) {
  show({
    title: "Check your inbox",
    lead: again
      ? `We have your request. A second mail to ${email} comes a minute after the first at the earliest, so check for that one too.`
      : `Look for our mail to ${email}. Follow it, and come back to log in.`,
    button: "Continue",
    submit: () => go("logIn"),
    links: [
      link("Send it again", () => app.signUp(email).then(() => go("awaitSignUpMail", { email, again: true }))),
      link("Correct the address", () => go("signUp")),
    ],
  });
}

/** @param {{alert?: string, after?: "sms" | "email"}} state */
function logIn({ alert, after }) {
  if (app.session()) return go("account");
  const leads = {
    sms: "If those match an account, we text it a temporary password. Enter its digits as your password.",
    email: "If that login has an e-mail address, we mail it a link. Choose a new password there, and then log in here.",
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
    await app.logIn(firstFactor);
    go("account");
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
    refused: ({ code, message }) => ["INVALID_CREDENTIALS", "PROOF_INVALID"].includes(code) && go("logIn", { alert: message }),
  });
}

const askToLogInByCode = () => go("featureIsOff", { feature: "code_login", next: ["logInByCode"], back: ["logIn"] });

function logInByCode() {
  show({
    title: "Log in with a code",
    lead: "No password is needed.",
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
