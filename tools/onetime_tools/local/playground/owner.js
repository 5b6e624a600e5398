// What the screens of a logged-in owner have in common.

/** @import { Account, OnetimeError, OwnersProof } from "onetime-client" */
/** @import { Place } from "./flows.js" */
/** @import { Screen } from "./screen.js" */

import { app } from "./clients.js";
import { sendCode } from "./code-step.js";
import { dateOf } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { link, password, show } from "./screen.js";

/** @typedef {{me: Account, login_proof?: string, owner_proof?: string, proof?: string, by_passkey?: boolean}} Change */

const PROOF_FIELDS = { log_in: "login_proof", add_authenticator: "proof", owner: "owner_proof" };

export const go = mover("accounts");

/**
 * Show a screen with a way back. An ended session leads to the login, and a spent proof to the account.
 * @param {Screen} screen
 */
export function showToOwner(screen) {
  // The tab remembers these screens with their proofs and backup codes, but not past the session.
  if (!app.session()) return go("logIn");
  /** @param {OnetimeError} error */
  const refused = ({ code, message, problem }) => {
    if (code === "UNAUTHORIZED") go("logIn", { alert: message });
    if (["PROOF_INVALID", "NOT_FOUND", "LOGIN_TAKEN"].includes(code) || /^(challenge|passkey)_/.test(problem.reason ?? "")) {
      go("account", { alert: message });
    }
  };
  show({ links: [link("Back", () => go("account"))], ...screen, refused });
}

/**
 * Show what is read anew each time, and so is no place for the flow to remember.
 * @template Loaded
 * @param {() => Promise<Loaded>} load
 * @param {(loaded: Loaded) => Screen} screenOf
 * @param {HTMLElement} [wayOut]
 */
export function showLoaded(load, screenOf, wayOut = link("Back", () => go("account"))) {
  showToOwner({
    title: "One moment",
    submitsItself: true,
    button: "Try again",
    async submit() {
      const loaded = await load();
      if (wayOut.isConnected) showToOwner(screenOf(loaded));
    },
    links: [wayOut],
  });
}

/**
 * Prove the account's own address, and go on to a screen with the proof.
 * @param {Account} me
 * @param {keyof PROOF_FIELDS} purpose
 * @param {Place} next
 */
export function proveAddress(me, purpose, next) {
  const login = me.phone_login ? me.phone : me.email;
  const settled = [!me.email_settles_at && me.email, !me.phone_settles_at && me.phone].filter(Boolean);
  const to = purpose === "log_in" || settled.includes(login) ? login : settled[0];
  return to ? sendCodeTo(to, { me, purpose, next }) : go("needsAnOlderAddress", { me, purpose, next });
}

/** @typedef {{me: Account, purpose: keyof PROOF_FIELDS, next: Place}} Proving */

/** @type {(to: string, proving: Proving) => Promise<void>} */
const sendCodeTo = (to, { me, purpose, next: [screen, state] }) => sendCode({
  request: { channel: to.includes("@") ? "email" : "sms", to, purpose },
  next: [screen, { ...state, me }],
  as: PROOF_FIELDS[purpose],
  back: ["account"],
});

/** @param {Proving} proving */
function needsAnOlderAddress(proving) {
  const { email_settles_at, phone_settles_at, earlier_email, earlier_phone } = proving.me;
  const [settlesAt] = [email_settles_at, phone_settles_at].filter(Boolean).sort();
  const earlier = earlier_email ?? earlier_phone;
  showToOwner({
    title: "A password is not enough",
    lead: [
      "This takes a code to an address that your account has had for a week.",
      settlesAt ? `Your new one counts from ${dateOf(settlesAt)}.` : "Add an address first.",
      earlier && `Until then, we can send the code to ${earlier}.`,
    ].filter(Boolean).join(" "),
    ...earlier && { button: "Send code", submit: () => sendCodeTo(earlier, proving) },
  });
}

/**
 * Each change asks who the owner is. An account without a password proves its login first.
 * @param {Account} me
 * @param {string} screen
 */
export const beginChange = (me, screen) => (me.has_password ? go(screen, { me }) : proveAddress(me, "log_in", [screen]));

/**
 * For a change that the password is not enough for.
 * @param {Account} me
 * @param {Place} next
 */
export const askForTheOwnersProof = (me, next) => (me.has_passkey ? go("chooseProof", { me, next }) : proveAddress(me, "owner", next));

/** @param {{me: Account, next: Place}} state */
function chooseProof({ me, next }) {
  showToOwner({
    title: "Confirm that it is you",
    lead: "A password is not enough for this.",
    button: "Use a passkey",
    submit: () => go(next[0], { ...next[1], me, by_passkey: true }),
    links: [(me.email || me.phone) && link("Send me a code", () => proveAddress(me, "owner", next)), link("Back", () => go("account"))],
  });
}

/**
 * Make a function that gives the owner's proof. It stays the same, so that a second press is a retry.
 * @param {Change} change
 */
export function keepingTheProof({ owner_proof }) {
  /** @type {OwnersProof | undefined} */
  let proof = owner_proof ? { owner_proof } : undefined;
  return async () => (proof ??= await app.proveWithPasskey());
}

/** @param {Change} change */
export const passwordUnlessProven = ({ login_proof }) => !login_proof && password("Password", "password");

/**
 * @param {Change} change
 * @param {string} password
 */
export const byTheOwner = ({ login_proof }, password) => (login_proof ? { login_proof } : { password });

addScreens({ chooseProof, needsAnOlderAddress });
