// The client's interface. Fields keep the names that they have in the API.

export function createClient(options: Options<AsyncKeyValueStore> & { storage: AsyncKeyValueStore }): Client<Promise<Session | null>>;
export function createClient(options: Options): Client;

/** Whether this browser can. If not, leave out the buttons for passkeys. */
export function canUsePasskeys(): boolean;

export interface Options<Storage = KeyValueStore> {
  /** The stack's `Url` output. */
  url: string;
  /** The language of errors and messages. Default: the device's. Errors are in English or Korean. */
  locale?: string;
  /** This app's brand in the stack's policy, for its messages and its captcha page. Default: `default`. */
  brand?: string;
  /** Keeps the session and the device's tokens. Every tab has to share it. Default: `localStorage`, which React Native lacks. */
  storage?: Storage;
  /** Resolves with a solved captcha, or with null if the person gave up. Default: a dialog, in a browser. */
  captcha?: (challenge: Challenge) => Promise<string | null>;
  /** In an app, the library that reaches the system's passkeys. Default: the browser's WebAuthn. */
  passkeys?: NativePasskeys;
  /** Called when the stack or another tab has ended the session. `watchSession` tells of logins too. */
  onSessionEnd?: () => void;
  fetch?: (url: string, init: FetchInit) => Promise<{ ok: boolean; status: number; json(): Promise<unknown> }>;
}

// These name no type of the DOM, which an app's project does not have.
type Signal = typeof globalThis extends { AbortSignal: { prototype: infer Own } } ? Own : unknown;

export interface FetchInit {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: Signal;
}

interface Store<Read> {
  getItem(key: string): Read;
  setItem(key: string, value: string): unknown;
  removeItem(key: string): unknown;
}
export type KeyValueStore = Store<string | null | undefined>;
export type AsyncKeyValueStore = Store<Promise<string | null | undefined>>;

/** Each takes WebAuthn's JSON options, and resolves with its JSON credential, or null after a cancel. */
export interface NativePasskeys {
  create(options: any): Promise<object | null>;
  get(options: any): Promise<object | null>;
}

export interface Challenge {
  action: string;
  site_key: string;
  /** The stack's own page for this captcha. */
  pageUrl: string;
}

/** Each call resolves with the API's answer, or rejects with a `OnetimeError`. */
export interface Client<Held = Session | null> {
  /** Also resends. The address's recipient token goes along, if this device has one. */
  sendCode(request: SendCode): Promise<Sent>;
  /** Whether that send's message has failed. Ask a few times while the person waits for it. */
  codeStatus(sent: Pick<Sent, "status_token">): Promise<{ failed: boolean; other_channels: Channel[] }>;
  checkCode(sent: Pick<Sent, "verification_id">, code: string): Promise<Verified>;

  signUp(email: string): Promise<void>;
  resendLink(email: string): Promise<void>;
  /** For your own `LinkUrl`. Call it when a button is pressed, never when the page loads. */
  confirmLink(request: { token: string; password?: string }): Promise<Confirmation>;
  recoverByEmail(login: string, country?: string): Promise<void>;
  recoverBySms(request: { login: string; phone: string; country?: string }): Promise<void>;

  /**
   * `country` is two letters, for a `login` that is a national phone number. After `CODE_REQUIRED`,
   * repeat the call with the authenticator's `code`.
   */
  logIn(request: ({ login: string; password: string; country?: string } | { proof: string }) & { code?: string }): Promise<Session>;
  /** For a button. It ends a waiting `autofillPasskey`, so start that again if this rejects. */
  logInWithPasskey(): Promise<Session>;
  /**
   * Offers passkeys in a field with `autocomplete="username webauthn"`, until one is chosen or the
   * signal aborts. Resolves with null if none was, and rejects only if the stack refused one.
   */
  autofillPasskey(signal?: Signal): Promise<Session | null>;
  /** The session that this device holds, which the stack may have ended since. If `getItem` is asynchronous, await it. */
  session(): Held;
  /** Calls the listener with the session, and again at each login and logout, in any tab. Returns a function that stops it. */
  watchSession(listener: (session: Session | null) => void): () => void;
  /** A token for your own backend, refreshed if it is about to expire. */
  accessToken(): Promise<string>;
  /** Forgets the session, unless the store cannot be read. Resolves with false if the stack could not be told yet; it is told once it can be. */
  logOut(): Promise<boolean>;

  me(): Promise<Account>;
  changePassword(request: { new_password: string; current_password?: string; login_proof?: string; passkey?: object }): Promise<Session>;
  /** With `email: null`, it withdraws a change that is pending. */
  changeEmail(request: ByTheOwner & Settling & { email: string | null }): Promise<void>;
  changePhone(request: ByTheOwner & Settling & { proof: string }): Promise<Account>;
  addAuthenticator(request: ByTheOwner & { proof?: string; code?: string }): Promise<Enrolment>;
  confirmAuthenticator(code: string): Promise<{ backup_codes: string[] }>;
  removeAuthenticator(code: string): Promise<void>;
  /** It cannot be undone. After `CODE_REQUIRED`, repeat the call with the authenticator's `code`. */
  deleteAccount(request: OwnersProof & { code?: string }): Promise<void>;

  listPasskeys(): Promise<Passkey[]>;
  /** After `CODE_REQUIRED`, repeat the call with `code`. After a cancel, the same proof works until a reload. */
  addPasskey(request: OwnersProof & { code?: string; name?: string }): Promise<Passkey>;
  renamePasskey(id: string, name: string): Promise<Passkey>;
  removePasskey(id: string, proof: OwnersProof): Promise<void>;
  /** Asks for one of the account's passkeys. Its answer stands in for the password or a proof, once. */
  proveWithPasskey(): Promise<{ passkey: object }>;

  listSessions(): Promise<OpenSession[]>;
  endSession(id: string): Promise<void>;
  endOtherSessions(): Promise<void>;

  previewRedemption(request: Redeem): Promise<Offer>;
  redeem(request: Redeem): Promise<Offer & { redemption_id: string }>;

  /** Any other operation, with the same retries and errors. It is a POST if it has a body. */
  request<Answer = unknown>(path: string, body?: object): Promise<Answer>;
}

export class OnetimeError extends Error {
  constructor(problem: Problem, message: string);
  /** A sentence to show as it is. */
  message: string;
  code: ErrorCode;
  problem: Problem;
  /** After a refused send: the earlier one, if its code still works. Let the person enter that. */
  earlier?: Sent;
  /** For a countdown: `message` as it reads so many seconds later. It is empty once a wait is over. */
  messageAfter(seconds: number): string;
}

export interface Problem {
  code: ErrorCode;
  /** For developers. */
  detail?: string;
  /** On `RATE_LIMITED` for a message, a `MessageLimit`. Other codes have reasons of their own. */
  reason?: MessageLimit | (string & {});
  retry_after?: number;
  resend_in?: number;
  attempts_left?: number;
  min_length?: number;
  code_is_live?: boolean;
  /** Channels to offer instead. On `SEND_LIMIT_EXCEEDED` and `DELIVERY_FAILED`, they reach the same address now. */
  other_channels?: Channel[];
  held?: boolean;
  redemption_id?: string;
  action?: string;
  site_key?: string;
}

export type MessageLimit = "source" | "inbox" | "range" | "country" | "budget";

/** The codes that a person can meet. The last five are the client's own. */
export type PersonalErrorCode =
  | "ALREADY_REDEEMED" | "ALREADY_USED" | "ATTEMPTS_EXCEEDED" | "CAPTCHA_REQUIRED" | "CODE_INVALID"
  | "CODE_REQUIRED" | "DELIVERY_FAILED" | "DESTINATION_NOT_ALLOWED" | "EXPIRED" | "IDEMPOTENCY_CONFLICT"
  | "INTERNAL_ERROR" | "INVALID_CREDENTIALS" | "INVALID_RECIPIENT" | "INVALID_REQUEST" | "LINK_INVALID"
  | "LOGIN_TAKEN" | "PASSWORD_REQUIRED" | "PROOF_INVALID" | "RATE_LIMITED" | "SEND_LIMIT_EXCEEDED"
  | "SIGN_UP_CLOSED" | "SUPERSEDED" | "UNAUTHORIZED" | "UNAVAILABLE" | "WEAK_PASSWORD" | "WRONG_CODE"
  | "NO_ANSWER" | "CAPTCHA_CANCELLED" | "PASSKEY_CANCELLED" | "PASSKEY_FAILED" | "STORAGE_FAILED";

export type ErrorCode =
  | PersonalErrorCode
  | "ALREADY_IMPORTED" | "CAMPAIGN_EXISTS" | "CAMPAIGN_FULL" | "CODE_SPACE_EXHAUSTED" | "CODE_TAKEN"
  | "FORBIDDEN" | "NOT_FOUND" | "ORIGIN_NOT_ALLOWED" | "TOO_GUESSABLE" | "TOO_LARGE";

export type Channel = "sms" | "voice" | "whatsapp" | "alimtalk" | "email";
export type ByTheOwner = { password: string } | { login_proof: string } | { passkey: object };
/** With either of these, a new address is settled at once. `code` is the authenticator's. */
export type Settling = { owner_proof?: string; code?: string };
/** `owner_proof` is of a settled address of the account, with the purpose `owner`. */
export type OwnersProof = { owner_proof: string } | { login_proof: string } | { passkey: object };

export interface SendCode {
  channel: Channel;
  to: string;
  purpose?: string;
  country?: string;
  /** Default: the client's. */
  brand?: string;
}

export interface Sent {
  verification_id: string;
  status_token: string;
  to: string;
  reference: string;
  code_length: number;
  expires_in: number;
  /** Seconds until the same channel can be asked for again. */
  resend_in: number;
  sends_left: number;
  attempts_left: number;
  delivery: "accepted" | "unconfirmed";
  other_channels: Channel[];
  /** Seconds until one of `other_channels` can be asked for. Null if there are none. */
  other_channel_in: number | null;
}

export interface Verified {
  proof: string;
  channel: Channel;
  to: string;
  purpose: string;
  brand: string;
  reference: string;
}

export interface Confirmation {
  status: "VERIFIED" | "ALREADY_VERIFIED" | "EXPIRED_REISSUE_AVAILABLE";
  account_id?: string;
  return_url?: string;
}

export interface Session {
  account_id: string;
  /** After a temporary password. Until `changePassword`, the session is good for nothing else. */
  must_change_password: boolean;
  /** Only from `logIn`, if its proof has made the account. Say so: they may have meant another. */
  new_account?: true;
}

export interface Account {
  account_id: string;
  status: string;
  username: string | null;
  email: string | null;
  pending_email: string | null;
  phone: string | null;
  phone_login: boolean;
  brand: string;
  has_password: boolean;
  has_authenticator: boolean;
  has_passkey: boolean;
  claims?: Record<string, unknown>;
  /** Until then the address is provisional, and gives no `owner_proof`. */
  email_settles_at?: string;
  phone_settles_at?: string;
  /** The settled addresses that those have replaced. Send the code for an `owner_proof` there. */
  earlier_email?: string;
  earlier_phone?: string;
}

export interface Passkey {
  id: string;
  name: string | null;
  credential_id: string;
  created_at: string;
  last_used_at: string | null;
  backed_up: boolean;
}

export interface OpenSession {
  id: string;
  current: boolean;
  /** The `User-Agent` of its login. */
  device: string | null;
  amr: string[];
  created_at: string;
  last_used_at: string;
}

export interface Enrolment {
  secret: string;
  uri: string;
  qr_svg: string;
}

export interface Redeem {
  code: string;
  campaign?: string;
  device_id?: string;
}

export interface Offer {
  campaign: string;
  benefit: unknown;
}
