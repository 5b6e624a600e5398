// WebAuthn's two ceremonies, between the stack and the browser or the app's own library.

/** @import { NativePasskeys, OnetimeError, Passkey, Problem } from "./onetime.js" */
/** @import { Sessions } from "./sessions.js" */
/** @import { Transport } from "./transport.js" */

/**
 * @typedef {{options: any, expires_in: number, user_handle_prefix: string}} Offer
 * @typedef {Passkey & {account?: string}} Listed
 * @typedef {{id: string, response: {userHandle?: string}}} Answer
 */

/** @type {Record<string, Problem>} What each of the browser's exceptions means. */
const PROBLEMS = {
  AbortError: { code: "PASSKEY_CANCELLED" },
  NotAllowedError: { code: "PASSKEY_CANCELLED" },
  InvalidStateError: { code: "PASSKEY_FAILED", reason: "exists" },
  ConstraintError: { code: "PASSKEY_FAILED", reason: "unsupported" },
  NotSupportedError: { code: "PASSKEY_FAILED", reason: "unsupported" },
  SecurityError: { code: "ORIGIN_NOT_ALLOWED" },
};

const ASK_AGAIN_AFTER_MS = 10_000;

const pathOf = (/** @type {string} */ id) => `/v1/me/passkeys/${encodeURIComponent(id)}`;

/** @returns {any} TypeScript's DOM does not know all of its methods yet. */
const webAuthn = () => globalThis.PublicKeyCredential;

export const canUsePasskeys = () => Boolean(webAuthn()?.parseRequestOptionsFromJSON);

export class Passkeys {
  #transport;
  #sessions;
  #native;
  #ceremony = new AbortController();
  /** @type {Offer | undefined} */
  #latestOffer;
  /** @type {{proof: string, offer: Offer, request?: {credential: Answer, name?: string}} | undefined} */
  #adding;
  /** @type {Listed[]} */
  #listed = [];

  /**
   * @param {Transport} transport
   * @param {Sessions} sessions
   * @param {NativePasskeys} [native]
   */
  constructor(transport, sessions, native) {
    this.#transport = transport;
    this.#sessions = sessions;
    this.#native = native;
  }

  /**
   * Ask the person for a passkey.
   * @param {Passkey[]} [among] Without it, the browser offers every account's.
   */
  async answer(among = []) {
    const { signal } = this.#begin();
    const allowCredentials = among.map(({ credential_id }) => ({ type: "public-key", id: credential_id }));
    return this.#ask("get", { ...(await this.#offer()).options, allowCredentials }, { signal });
  }

  /**
   * Offer passkeys in the login field. The person has asked for nothing yet, so nothing is an error.
   * @param {AbortSignal} [until]
   */
  async answerByAutofill(until) {
    if (!canUsePasskeys()) return null;
    const ended = AbortSignal.any([this.#begin().signal, ...(until ? [until] : [])]);
    if (!(await webAuthn().isConditionalMediationAvailable())) return null;
    while (!ended.aborted) {
      const offer = await this.#offer().catch((/** @type {OnetimeError} */ error) => error);
      if ("problem" in offer) {
        if (offer.code === "NOT_FOUND") break;
        await new Promise((resume) => setTimeout(resume, ASK_AGAIN_AFTER_MS));
        continue;
      }
      // The browser waits for ever, and a challenge does not.
      const stale = AbortSignal.timeout(offer.expires_in * 500);
      const signal = AbortSignal.any([ended, stale]);
      const answer = await this.#ask("get", offer.options, { mediation: "conditional", signal }).catch(() => null);
      if (answer || !stale.aborted) return answer;
    }
    return null;
  }

  /** @returns {Promise<Passkey[]>} */
  async list() {
    const { items } = await this.#sessions.call("/v1/me/passkeys", undefined, { about: "passkeys" });
    this.#listed = items.map((/** @type {Passkey} */ passkey) => ({ ...passkey, account: this.#sessions.account }));
    return items;
  }

  /**
   * @param {{name?: string, code?: string}} request Also the owner's proof.
   * @returns {Promise<Passkey>}
   */
  async add({ name, code, ...proof }) {
    const { signal } = this.#begin();
    // The offer has spent the proof, so after a cancel it is used again. After a lost answer, so is
    // the whole request: a second passkey would replace the first on the device.
    if (this.#adding?.proof !== JSON.stringify(proof)) {
      const offer = await this.#sessions.call("/v1/me/passkeys/options", { ...proof, code }, { about: ["passkeys", "app"] });
      this.#adding = { proof: JSON.stringify(proof), offer };
    }
    const adding = this.#adding;
    const request = (adding.request ??= { credential: await this.#ask("create", adding.offer.options, { signal }), name: name || undefined });
    const added = await this.#sessions.call("/v1/me/passkeys", request).catch(async (/** @type {OnetimeError} */ error) => {
      if (error.code === "INVALID_REQUEST" && error.problem.reason) {
        this.#adding = undefined;
        await forget(adding.offer.options.rp.id, request.credential.id);
      } else if (error.code === "INVALID_REQUEST") request.name = undefined; // The name is all that a person types.
      throw error;
    });
    this.#adding = undefined;
    return name && name !== request.name ? this.rename(added.id, name) : added;
  }

  /** @type {(id: string, name: string) => Promise<Passkey>} */
  rename = (id, name) => this.#sessions.call(pathOf(id), { name }, { method: "PATCH", about: "passkey" });

  /**
   * @param {string} id
   * @param {object} proof
   */
  async remove(id, proof) {
    await this.#sessions.call(`${pathOf(id)}/remove`, proof, { about: "passkey" });
    await this.forgetListed((passkey) => passkey.id === id);
  }

  /**
   * Have the device stop offering passkeys that have just been removed.
   * @param {(passkey: Listed) => boolean} isRemoved
   */
  async forgetListed(isRemoved) {
    const removed = canUsePasskeys() ? this.#listed.filter(isRemoved) : [];
    const offer = removed.length ? await this.#offer().catch(() => null) : null;
    if (offer) await Promise.all(removed.map(({ credential_id }) => forget(offer.options.rpId, credential_id)));
  }

  /**
   * Have the device stop offering a passkey that the stack does not know.
   * @param {OnetimeError} error
   * @param {Answer} answer
   */
  async refused({ problem }, answer) {
    const offer = this.#latestOffer;
    // Another system on the same domain, such as a staging stack, may have made it.
    const isOurs = offer && answer.response.userHandle?.startsWith(offer.user_handle_prefix);
    if (problem.reason === "passkey_unknown" && isOurs) await forget(offer.options.rpId, answer.id);
  }

  /** A browser runs one ceremony at a time, so a waiting autofill has to make way. */
  #begin() {
    if (!this.#native && !canUsePasskeys()) throw this.#transport.error(PROBLEMS.NotSupportedError);
    this.#ceremony.abort();
    return (this.#ceremony = new AbortController());
  }

  async #offer() {
    // It changes nothing, so its key need not be kept.
    this.#latestOffer = await this.#transport.call("/v1/passkeys/options", {}, { key: "offer", about: "passkeys" });
    return /** @type {Offer} */ (this.#latestOffer);
  }

  /**
   * @param {"get" | "create"} ceremony
   * @param {object} options
   * @param {CredentialRequestOptions} how
   * @returns {Promise<Answer>}
   */
  async #ask(ceremony, options, how) {
    /** @type {Problem} */
    let problem = { code: "PASSKEY_CANCELLED" };
    try {
      const answer = await (this.#native ? this.#native[ceremony](options) : askTheBrowser(ceremony, options, how));
      if (answer) return answer;
    } catch (error) {
      problem = { ...(PROBLEMS[/** @type {Error} */ (error).name] ?? { code: "PASSKEY_FAILED" }), detail: String(error) };
    }
    throw this.#transport.error(problem, [ceremony === "create" && "new_passkey"]);
  }
}

/** @type {(ceremony: "get" | "create", options: object, how: CredentialRequestOptions) => Promise<any>} */
async function askTheBrowser(ceremony, options, how) {
  const parse = ceremony === "get" ? "parseRequestOptionsFromJSON" : "parseCreationOptionsFromJSON";
  const credential = await navigator.credentials[ceremony]({ ...how, publicKey: webAuthn()[parse](options) });
  return /** @type {any} */ (credential).toJSON();
}

/** @type {(rpId: string, credentialId: string) => Promise<void>} Not every browser has this. */
const forget = (rpId, credentialId) => webAuthn()?.signalUnknownCredential?.({ rpId, credentialId }).catch(() => {});
