// The account's passkeys: listing, adding, naming and removing them.

/** @import { Account, Passkey } from "onetime-client" */
/** @import { Change } from "./owner.js" */

import { app } from "./clients.js";
import { dateOf, h, row } from "./dom.js";
import { addScreens } from "./flows.js";
import { askForTheOwnersProof, go, keepingTheProof, showLoaded, showToOwner } from "./owner.js";
import { appCodeField, field, link, setTyped, show } from "./screen.js";
import { config } from "./stack.js";

export const hasPasskeys = Boolean(config.parameters.PasskeyDomain);
/** Browsers tie no passkey to an address such as 127.0.0.1. */
export const passkeysWorkHere = location.hostname === config.parameters.PasskeyDomain;

function passkeysNeedLocalhost() {
  const there = `http://localhost:${location.port}/#accounts`;
  show({
    title: "Passkeys need a name",
    lead: `A browser ties no passkey to ${location.hostname}. Open the playground at localhost, and log in there.`,
    body: [h("a", { href: there }, there)],
    links: [link("Back", () => go("logIn"))],
  });
}

/** @param {{me: Account, alert?: string}} state */
function passkeys({ me, alert }) {
  if (!passkeysWorkHere) return go("passkeysNeedLocalhost");
  showLoaded(app.listPasskeys, (all) => {
    const now = { ...me, has_passkey: all.length > 0 };
    return {
      title: "Your passkeys",
      lead: all.length ? "Each logs in with nothing typed." : "You have none. A passkey logs in with nothing typed.",
      alert,
      body: all.map((passkey) => row(
        passkey.name ?? "Passkey",
        `Added ${dateOf(passkey.created_at)}, ${passkey.last_used_at ? `last login ${dateOf(passkey.last_used_at)}` : "no login yet"}`,
        link("Rename", () => beginRenaming(now, passkey)),
        link("Remove", () => askForTheOwnersProof(now, ["removePasskey", { passkey }])),
      )),
      button: "Add a passkey",
      submit: () => askForTheOwnersProof(now, ["addPasskey"]),
    };
  });
}

/** @param {Change} change */
function addPasskey(change) {
  const proof = keepingTheProof(change);
  showToOwner({
    title: "Add a passkey",
    lead: change.by_passkey ? "First use a passkey that you have, and then make the new one." : "Your device will ask you to unlock it.",
    body: [field("Name", "passkey_name", { required: false, maxlength: 100 }), change.me.has_authenticator && appCodeField()],
    button: "Create the passkey",
    async submit({ passkey_name, code }) {
      await app.addPasskey({ ...(await proof()), code, name: passkey_name.trim() });
      setTyped("passkey_name", "");
      go("passkeys", { me: change.me });
    },
  });
}

/** @type {(me: Account, passkey: Passkey) => void} */
function beginRenaming(me, passkey) {
  setTyped("new_name", passkey.name ?? "");
  go("renamePasskey", { me, passkey });
}

/** @param {{me: Account, passkey: Passkey}} state */
function renamePasskey({ me, passkey }) {
  showToOwner({
    title: "Name this passkey",
    body: [field("Name", "new_name", { maxlength: 100 })],
    button: "Save",
    submit: ({ new_name }) => app.renamePasskey(passkey.id, new_name).then(() => go("passkeys", { me })),
  });
}

/** @param {Change & {passkey: Passkey}} change */
function removePasskey(change) {
  const proof = keepingTheProof(change);
  showToOwner({
    title: "Remove this passkey",
    lead: `${change.passkey.name ?? "It"} will no longer log in. To log its device out too, end that session.`,
    button: "Remove",
    async submit() {
      await app.removePasskey(change.passkey.id, await proof());
      go("passkeys", { me: change.me });
    },
  });
}

addScreens({ passkeysNeedLocalhost, passkeys, addPasskey, renamePasskey, removePasskey });
