// The account of someone who is logged in, and changes to it.

/** @import { Account } from "onetime-client" */
/** @import { Change } from "./owner.js" */
/** @import { Screen } from "./screen.js" */

import { beginAddingAnApp } from "./authenticator.js";
import { app } from "./clients.js";
import { sendCode } from "./code-step.js";
import { dateOf, facts, row } from "./dom.js";
import { addScreens } from "./flows.js";
import { askForTheOwnersProof, beginChange, byTheOwner, go, keepingTheProof, passwordUnlessProven, showLoaded, showToOwner } from "./owner.js";
import { hasPasskeys } from "./passkeys.js";
import { appCodeField, emailField, link, password, phoneField, show } from "./screen.js";

const NEW_ACCOUNT = "This address had no account, so we have made one. If you meant another account, log out and use its address.";

/** The login screen follows at once, as it does when another tab logs out. */
const logOut = () => app.logOut();

/** @param {{alert?: string, isNew?: boolean}} state */
function account({ alert, isNew }) {
  if (app.session()?.must_change_password) return go("changePassword");
  showLoaded(app.me, (me) => ({ ...accountScreen(me), alert, lead: isNew ? NEW_ACCOUNT : "" }), link("Log out", logOut));
}

/**
 * @param {Account} me
 * @returns {Screen}
 */
function accountScreen(me) {
  const { email, pending_email, phone, username } = me;
  const held = { username, "e-mail": email, "to confirm": pending_email, phone };
  /** @type {(has: unknown, what: string, screen: string) => HTMLElement} */
  const change = (has, what, screen) => link(`${has ? "Change" : "Add"} ${what}`, () => beginChange(me, screen));
  return {
    title: "Your account",
    body: [facts({
      ...Object.fromEntries(Object.entries(held).filter(([, value]) => value)),
      password: me.has_password ? "set" : "none",
      authenticator: me.has_authenticator ? "on" : "off",
      ...me.claims && { claims: me.claims },
    })],
    button: "Log out",
    submit: logOut,
    links: [
      change(email, "e-mail", "changeEmail"),
      pending_email && link("Cancel the change of e-mail", () => beginChange(me, "cancelEmailChange")),
      change(phone, "phone", "changePhone"),
      change(me.has_password, "password", "changePassword"),
      me.has_authenticator && link("Remove authenticator", () => go("removeApp")),
      !me.has_authenticator && (email || phone) && link("Add authenticator", () => beginAddingAnApp(me)),
      hasPasskeys && link("Passkeys", () => go("passkeys", { me })),
      link("Where you are logged in", () => go("sessions")),
      link("Delete account", () => askForTheOwnersProof(me, ["deleteAccount"])),
    ],
  };
}

function sessions() {
  const end = (/** @type {string} */ id) => app.endSession(id).then(() => go("sessions"));
  showLoaded(app.listSessions, (all) => ({
    title: "Where you are logged in",
    body: all.toSorted((one, other) => Number(other.current) - Number(one.current)).map(({ id, current, device, last_used_at }) => row(
      current ? "This device" : device ?? "A device with no name",
      `Last active ${dateOf(last_used_at)}`,
      !current && link("Log it out", () => end(id)),
    )),
    button: "Log out everywhere else",
    submit: () => app.endOtherSessions().then(() => go("sessions")),
  }));
}

/** @param {Change} change */
function deleteAccount(change) {
  const proof = keepingTheProof(change);
  showToOwner({
    title: "Delete your account",
    lead: "Your logins, passkeys and sessions go with it. This cannot be undone.",
    body: [change.me.has_authenticator && appCodeField()],
    button: "Delete it for good",
    async submit({ code }) {
      await app.deleteAccount({ ...(await proof()), code });
      go("accountDeleted");
    },
  });
}

function accountDeleted() {
  show({ title: "Your account is deleted", isSuccess: true, button: "Done", submit: () => go("signUp") });
}

/** @param {Partial<Change>} change */
function changePassword({ login_proof }) {
  const isForced = app.session()?.must_change_password;
  showToOwner({
    title: "Choose a new password",
    lead: isForced ? "A temporary password is good for nothing else." : "Your other devices will be logged out.",
    body: [!isForced && !login_proof && password("Current password", "current_password"), password("New password", "new_password")],
    button: "Save",
    async submit({ current_password, new_password }) {
      await app.changePassword({ current_password, new_password, login_proof });
      go("account");
    },
    ...(isForced && { links: [link("Log out", logOut)] }),
  });
}

/** @param {Change} change */
function changeEmail(change) {
  showToOwner({
    title: change.me.email ? "Change your e-mail" : "Add an e-mail address",
    lead: "Nothing changes until you confirm the new address.",
    body: [emailField("New e-mail address", "new_email"), passwordUnlessProven(change)],
    button: "Send link",
    async submit({ new_email, password }) {
      await app.changeEmail({ email: new_email, ...byTheOwner(change, password) });
      // Asking for the current address only withdraws a change.
      if ((await app.me()).pending_email) go("awaitEmailChange", { email: new_email });
      else go("account");
    },
  });
}

/** @param {Change} change */
function cancelEmailChange(change) {
  showToOwner({
    title: "Cancel the change",
    lead: `Any link that went to ${change.me.pending_email} will stop working.`,
    body: [passwordUnlessProven(change)],
    button: "Cancel the change",
    submit: ({ password }) => app.changeEmail({ email: null, ...byTheOwner(change, password) }).then(() => go("account")),
  });
}

/** @param {{email: string}} state */
function awaitEmailChange({ email }) {
  showToOwner({
    title: "Check your inbox",
    lead: `If ${email} has no account yet, we mail it a link. Follow that, and come back.`,
    button: "Continue",
    submit: () => go("account"),
    links: [],
  });
}

/** @param {Change} change */
function changePhone(change) {
  showToOwner({
    title: change.me.phone ? "Change your phone" : "Add a phone",
    body: [phoneField()],
    button: "Send code",
    submit: ({ phone }) => sendCode({
      request: { channel: "sms", to: phone, purpose: "change_phone" },
      next: ["savePhone", change],
      back: ["changePhone", change],
    }),
  });
}

/** @param {Change & {proof: string}} change A mistyped password does not cost the proof. */
function savePhone(change) {
  showToOwner({
    title: "Save this number",
    lead: "The number is verified.",
    body: [passwordUnlessProven(change)],
    button: "Save",
    async submit({ password }) {
      await app.changePhone({ proof: change.proof, ...byTheOwner(change, password) });
      go("account");
    },
  });
}

addScreens({ account, sessions, deleteAccount, accountDeleted, changePassword, changeEmail, cancelEmailChange, awaitEmailChange, changePhone, savePhone });
