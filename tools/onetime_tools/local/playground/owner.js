// What the screens of a logged-in owner have in common.

/** @import { Account, OnetimeError } from "onetime-client" */
/** @import { Screen } from "./screen.js" */

import { app } from "./clients.js";
import { sendCode } from "./code-step.js";
import { mover } from "./flows.js";
import { link, password, show } from "./screen.js";

/** @typedef {{me: Account, login_proof?: string, proof?: string}} Change */

export const go = mover("accounts");

/**
 * Show a screen with a way back. An ended session leads to the login, and a spent proof to the account.
 * @param {Screen} screen
 */
export function showToOwner(screen) {
  // The tab remembers these screens with their proofs and backup codes, but not past the session.
  if (!app.session()) return go("logIn");
  /** @param {OnetimeError} error */
  const refused = ({ code, message }) => {
    if (code === "UNAUTHORIZED") go("logIn", { alert: message });
    if (["PROOF_INVALID", "NOT_FOUND", "LOGIN_TAKEN"].includes(code)) go("account", { alert: message });
  };
  show({ links: [link("Back", () => go("account"))], ...screen, refused });
}

/**
 * Prove the account's own address, and go on to a screen with the proof.
 * @param {Account} me
 * @param {"log_in" | "add_authenticator"} purpose
 * @param {string} screen
 */
export function proveAddress(me, purpose, screen) {
  const to = (me.phone_login ? me.phone : me.email ?? me.phone) ?? "";
  return sendCode({
    request: { channel: to.includes("@") ? "email" : "sms", to, purpose },
    next: [screen, { me }],
    as: purpose === "log_in" ? "login_proof" : "proof",
    back: ["account"],
  });
}

/**
 * Each change asks who the owner is. An account without a password proves its login first.
 * @param {Account} me
 * @param {string} screen
 */
export const beginChange = (me, screen) => (me.has_password ? go(screen, { me }) : proveAddress(me, "log_in", screen));

/** @param {Change} change */
export const passwordUnlessProven = ({ login_proof }) => !login_proof && password("Password", "password");

/**
 * @param {Change} change
 * @param {string} password
 */
export const byTheOwner = ({ login_proof }, password) => (login_proof ? { login_proof } : { password });
