// Mail scanners load this page and run its scripts, so nothing is sent until a button is pressed.

/**
 * @typedef {object} Progress How far this browser has got with one link.
 * @property {string} id The start of its token, which is too little to confirm it with.
 * @property {string} key The Idempotency-Key of every press, so that a retry repeats a success.
 * @property {"ask" | "choose" | "done" | "invalid" | "unsaved"} step
 * @property {string} [returnUrl]
 * @property {string} [note] What to say about how it ended.
 */

const PATIENCE_MS = 10_000;
const STORAGE_NAME = "onetime:links";
const LINKS_REMEMBERED = 10;
const DEVICES_REMEMBERED = 20;

const texts = JSON.parse(document.body.dataset.page ?? "");
const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const password = /** @type {HTMLInputElement} */ (byId("password"));
const base = location.pathname.slice(0, location.pathname.indexOf("/verify-email") + 1);

/**
 * Mail programs escape a link's # and =, break its line, and add a full stop or a tracking tag.
 * @param {string} address
 */
function tokenIn(address) {
  const unescaped = address.replace(/%(25)*3D/gi, "=").replace(/=?(%(25)*(20|0D|0A))+/gi, "");
  return unescaped.match(/token=(?:3D(?=[\w-]{43}))?([\w-]{43})/)?.[1];
}

/**
 * What other tabs, and earlier openings of the mail, have done.
 * @returns {Progress[]}
 */
function remembered() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_NAME) ?? "[]");
  } catch {
    return []; // Storage is blocked. The tab's history still covers a reload.
  }
}

const isOver = (/** @type {Progress} */ { step }) => step !== "ask" && step !== "choose";

/** @param {Progress} progress */
function remember(progress) {
  history.replaceState({ token: isOver(progress) ? undefined : history.state.token, progress }, "");
  // A refused link can work again, when the mail that replaced it bounces.
  if (isOver(progress) && progress.step !== "done") return;
  const others = remembered().filter(({ id }) => id !== progress.id);
  try {
    localStorage.setItem(STORAGE_NAME, JSON.stringify([progress, ...others].slice(0, LINKS_REMEMBERED)));
  } catch {
    // As above.
  }
}

/** @returns {Progress | undefined} */
function progressSoFar() {
  const here = history.state?.progress;
  const elsewhere = remembered().find(({ id }) => id === here?.id);
  if (!elsewhere || here.step === "done") return here;
  if (elsewhere.step === "done") return { ...elsewhere, note: elsewhere.note ?? texts.used_before };
  return isOver(here) ? here : elsewhere;
}

function show() {
  const { step = "cut", returnUrl, note = "" } = progressSoFar() ?? {};
  for (const part of document.querySelectorAll("form, section")) part.toggleAttribute("hidden", part.id !== step);
  password.value = ""; // The next link in this tab may be someone else's.
  byId("note").textContent = note;
  byId("close").hidden = Boolean(returnUrl);
  byId("return").hidden = !returnUrl;
  if (returnUrl) byId("return").setAttribute("href", returnUrl);
  byId(step).querySelector("h1")?.focus(); // So that a screen reader announces the change.
}

/** Move the token from the address bar to the tab's history, which lasts across a reload. */
function takeToken() {
  const token = tokenIn(location.href);
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const isNewLink = location.href.split("/verify-email").at(-1)?.replace(texts.query, "").includes("token");
  const state = token && { token, progress: { id: token.slice(0, 12), key, step: "ask" } };
  history.replaceState(isNewLink ? state : history.state, "", `${base}verify-email${texts.query}`);
  show();
}

/**
 * Leave the token where the JavaScript client of an app on this origin looks for it.
 * @param {{account_id: string, device_token: string}} answer
 */
function keepDeviceToken({ account_id: account, device_token: token }) {
  const name = `onetime:devices:${origin}${base.slice(0, -1)}`;
  try {
    /** @type {{account: string}[]} */
    const all = JSON.parse(localStorage.getItem(name) ?? "[]");
    const others = all.filter((device) => device.account !== account);
    const entry = { account, token, logins: [], fromLink: true }; // An app may still have the client of 0.2.0.
    localStorage.setItem(name, JSON.stringify([entry, ...others].slice(0, DEVICES_REMEMBERED)));
  } catch {
    // Storage is blocked, so that client keeps nothing either.
  }
}

/** @param {Progress} progress */
async function send({ key, step }) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MS);
  const response = await fetch(`${base}v1/links/confirm`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      "Idempotency-Key": key,
      // A new account keeps the language in which its owner has just read the mail and this page.
      ...(texts.query.includes("locale=") && { "Accept-Language": document.documentElement.lang }),
    },
    body: JSON.stringify({ token: history.state.token, password: step === "choose" ? password.value : undefined }),
    signal: patience.signal,
    referrer: "",
    referrerPolicy: "same-origin", // Under no-referrer, some browsers send "Origin: null".
  });
  return response.json();
}

/**
 * @param {{status: string | number, code?: string, return_url?: string}} answer
 * @param {Progress} progress
 * @returns {Partial<Progress> | undefined}
 */
function nextStep({ status, code, return_url }, { step }) {
  if (status === "VERIFIED") return { step: "done", returnUrl: return_url };
  // This key has confirmed the link with another password, and that answer was lost.
  if (code === "IDEMPOTENCY_CONFLICT") return { step: "done", note: texts.earlier_password };
  if (code === "PASSWORD_REQUIRED") return { step: "choose" };
  if (code === "LINK_INVALID") return { step: step === "choose" ? "unsaved" : "invalid" };
}

/** Resolve with what to say, if the person has to stay on the form. */
async function confirmLink() {
  const progress = /** @type {Progress} */ (progressSoFar());
  if (progress.step === "done" || byId(progress.step).hidden) return show(); // Another tab has gone on.
  remember(progress);
  const answer = await send(progress).catch(() => ({}));
  if (answer.device_token) keepDeviceToken(answer);
  if (history.state?.progress.id !== progress.id) return; // The tab has opened another link meanwhile.
  const next = nextStep(answer, progress);
  if (next) {
    remember({ ...progress, ...next });
    return show();
  }
  if (answer.code !== "WEAK_PASSWORD") return answer.code === "RATE_LIMITED" ? texts.too_often : texts.trouble;
  password.focus();
  return texts.weak[answer.reason];
}

for (const form of document.forms) {
  const [alert, button, status] = form.querySelectorAll("[role=alert], button, [role=status]");
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (button.hasAttribute("aria-disabled")) return;
    button.setAttribute("aria-disabled", "true"); // A disabled button would lose the keyboard's focus.
    [alert.textContent, status.textContent] = ["", texts.working];
    [alert.textContent, status.textContent] = [await confirmLink() ?? "", ""];
    button.removeAttribute("aria-disabled");
  };
}
byId("show").onchange = () => (password.type = byId("show").matches(":checked") ? "text" : "password");
// The second click of a double click would land on the next step's button.
addEventListener("click", (event) => event.detail > 1 && Object(event.target).closest("button, a") && event.preventDefault());
addEventListener("popstate", takeToken);
takeToken();
