// A client for web pages and React Native. onetime.d.ts describes what it offers.

import { Devices, hideStoredAddresses, Recipients } from "./device-tokens.js";
import { OnetimeError } from "./errors.js";
import { Keys } from "./keys.js";
import { canUsePasskeys, Passkeys } from "./passkeys.js";
import { Sessions } from "./sessions.js";
import { Shelf } from "./shelf.js";
import { Transport } from "./transport.js";

export { canUsePasskeys, OnetimeError };

// A repeated send's durations count from its first answer, so a much later press is a new send.
const SEND_KEY_LIFE_MS = 60_000;

/** @type {(options: import("./onetime.js").Options<any>) => import("./onetime.js").Client<any>} */
export function createClient(options) {
  const url = options.url.replace(/\/+$/, "");
  /** @type {Shelf} */
  const shelf = new Shelf(url, options.storage, (cause) => transport.error({ code: "STORAGE_FAILED", detail: String(cause) }));
  const transport = new Transport({ ...options, url }, new Keys(shelf));
  hideStoredAddresses(shelf).catch(() => {}); // If the store is locked, the next start does it.
  const recipients = new Recipients(shelf);
  const devices = new Devices(shelf);
  const sessions = new Sessions(transport, shelf, devices, recipients, options.onSessionEnd);
  const passkeys = new Passkeys(transport, sessions, options.passkeys);
  const { brand } = options; // Recovery and notices go in the account's own.

  /** @param {import("./passkeys.js").Answer} passkey */
  async function logInWith(passkey) {
    try {
      return await sessions.logIn({ passkey });
    } catch (error) {
      if (error instanceof OnetimeError) await passkeys.refused(error, passkey);
      throw error;
    }
  }

  return {
    async sendCode(request) {
      const body = { brand, ...request, recipient_token: await recipients.tokenFor(request.to) };
      const [earlier, turn] = await Promise.all([recipients.awaitedCode(request), sessions.turn()]);
      try {
        const sent = await transport.call("/v1/codes", body, { about: earlier && "resend", keyLifeMs: SEND_KEY_LIFE_MS });
        if (turn === await sessions.turn()) await recipients.awaitCode(request, sent); // It has the address in it.
        return sent;
      } catch (error) {
        if (error instanceof OnetimeError && error.problem.code_is_live) error.earlier = earlier;
        throw error;
      }
    },
    // It changes nothing, so its key need not be kept.
    codeStatus: ({ status_token }) => transport.call("/v1/codes/status", { status_token }, { key: "status" }),
    async checkCode({ verification_id }, code) {
      const verified = await transport.call("/v1/codes/check", { verification_id, code }, { about: "code" });
      await recipients.keepToken(verified.to, verified.recipient_token);
      return verified;
    },

    signUp: (email) => transport.call("/v1/accounts", { email, brand }),
    resendLink: (email) => transport.call("/v1/links/resend", { email, brand }),
    async confirmLink(request) {
      // With the session, a link for another account's new address is refused.
      const bearer = await sessions.accessToken().catch((error) => {
        if (["UNAUTHORIZED", "PASSWORD_REQUIRED"].includes(error.code)) return undefined;
        throw error;
      });
      const confirmation = await transport.call("/v1/links/confirm", request, { bearer, about: [Boolean(request.password) && "link_password"] });
      if (confirmation.device_token) await devices.keep(confirmation.account_id, confirmation.device_token);
      if (request.password && confirmation.account_id) await sessions.lose(confirmation.account_id);
      return confirmation;
    },
    recoverByEmail: (login, country) => transport.call("/v1/recovery/email", { login, country }),
    recoverBySms: (request) => transport.call("/v1/recovery/sms", request, { about: "recovery" }),

    logIn: (request) => sessions.logIn(request, ["proof" in request && "proof", request.code !== undefined && "app"]),
    logInWithPasskey: async () => logInWith(await passkeys.answer()),
    async autofillPasskey(signal) {
      const answer = await passkeys.answerByAutofill(signal);
      return answer && logInWith(answer);
    },
    session: () => sessions.current(),
    watchSession: (listener) => sessions.watch(listener),
    accessToken: () => sessions.accessToken(),
    logOut: () => sessions.logOut(),

    me: () => sessions.call("/v1/me"),
    changePassword: (request) => sessions.changePassword(request),
    changeEmail: (request) => sessions.call("/v1/me/email", { ...request, brand }, { about: "owner" }),
    changePhone: (request) => sessions.call("/v1/me/phone", request, { about: "owner" }),
    addAuthenticator: (request) => sessions.call("/v1/me/authenticator", request, { about: ["owner", "app"] }),
    async confirmAuthenticator(code) {
      const confirmed = await sessions.call("/v1/me/authenticator/confirm", { code }, { about: ["new_app", "app"] });
      if (sessions.account) await devices.keep(sessions.account, confirmed.device_token);
      return confirmed;
    },
    removeAuthenticator: (code) => sessions.call("/v1/me/authenticator/remove", { code }, { about: "app" }),
    async deleteAccount(proof) {
      const { account } = sessions;
      await sessions.deleteAccount(proof);
      await passkeys.forgetListed((passkey) => passkey.account === account);
    },

    listPasskeys: () => passkeys.list(),
    addPasskey: (request) => passkeys.add(request),
    renamePasskey: (id, name) => passkeys.rename(id, name),
    removePasskey: (id, proof) => passkeys.remove(id, proof),
    proveWithPasskey: async () => ({ passkey: await passkeys.answer(await passkeys.list()) }),

    listSessions: () => sessions.list(),
    endSession: (id) => sessions.endOne(id),
    endOtherSessions: () => sessions.endOthers(),

    previewRedemption: (request) => sessions.call("/v1/redemptions/preview", request),
    redeem: (request) => sessions.call("/v1/redemptions", request),

    request: (path, body) => transport.call(path, body),
  };
}
