// Adding an authenticator app to the account, and removing it.

/** @import { Account, Enrolment } from "onetime-client" */
/** @import { Change } from "./owner.js" */

import { app } from "./clients.js";
import { h } from "./dom.js";
import { addScreens } from "./flows.js";
import { scan } from "./inbox.js";
import { byTheOwner, go, passwordUnlessProven, proveAddress, showToOwner } from "./owner.js";
import { codeField, link } from "./screen.js";

/** @param {Account} me A password alone cannot add one, or its thief could shut the owner out. */
export const beginAddingAnApp = (me) => proveAddress(me, me.has_password ? "add_authenticator" : "log_in", ["addApp"]);

/** @param {Change} change */
function addApp(change) {
  showToOwner({
    title: "Add an authenticator",
    lead: "Once it is on, logging in also takes a code from the app.",
    body: [passwordUnlessProven(change)],
    button: "Continue",
    async submit({ password }) {
      const enrolment = await app.addAuthenticator({ proof: change.proof, ...byTheOwner(change, password) });
      scan(enrolment);
      go("confirmApp", enrolment);
    },
  });
}

const confirm = async (/** @type {Record<string, string>} */ { code }) => go("backupCodes", { codes: (await app.confirmAuthenticator(code)).backup_codes });

/** @param {Enrolment} enrolment */
function confirmApp({ qr_svg, secret }) {
  showToOwner({
    title: "Scan this code",
    lead: "The stand-in app above the inbox has scanned it for you.",
    body: [
      h("img", { class: "qr", alt: "QR code for an authenticator app", src: `data:image/svg+xml,${encodeURIComponent(qr_svg)}` }),
      h("p", { class: "secret" }, secret),
      codeField("app", { inputmode: "numeric" }),
    ],
    button: "Turn on",
    submit: confirm,
    links: [link("Back", async () => go((await app.me()).has_authenticator ? "missedBackupCodes" : "account"))],
  });
}

/** The answer that turned the app on was lost. */
function missedBackupCodes() {
  showToOwner({
    title: "Your authenticator is on",
    lead: "You have not seen your backup codes yet. For an hour, the app’s code shows them. After that, remove the app and add it again.",
    body: [codeField("app", { inputmode: "numeric" })],
    button: "Show my backup codes",
    submit: confirm,
  });
}

/** @param {{codes: string[]}} state */
function backupCodes({ codes }) {
  showToOwner({
    title: "Keep these backup codes",
    lead: "Your authenticator is on. Each of these works once in its place, and they are not shown again.",
    body: [h("pre", { class: "facts backup-codes" }, codes.join("\n"))],
    button: "I have kept them",
    submit: () => go("account"),
    links: [],
  });
}

function removeApp() {
  showToOwner({
    title: "Remove your authenticator",
    lead: "Enter the app’s code, or a backup code.",
    body: [codeField("app")],
    button: "Remove",
    submit: ({ code }) => app.removeAuthenticator(code).then(() => go("account")),
  });
}

addScreens({ addApp, confirmApp, missedBackupCodes, backupCodes, removeApp });
