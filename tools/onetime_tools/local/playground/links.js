// A team with its own user table: its backend asks for a link, and polls for the result.

import { backend, brand, unlessLate } from "./clients.js";
import { facts, h } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { emailField, field, link, show } from "./screen.js";

/** @typedef {{link_id: string, status: string, delivery: string, to: string, subject: string, earlier?: string[]}} Status */

const go = mover("links");

/** @type {(id: string) => Promise<Status>} */
const statusOf = (id) => backend.request(`/v1/admin/links/${id}`);

/**
 * @param {{to: string, subject: string}} request
 * @param {string[]} [earlier] The ids of the links before it, which work on if its mail fails.
 */
async function send({ to, subject }, earlier = []) {
  /** @type {{link_id: string, to: string}} */
  const created = await unlessLate(backend.request("/v1/admin/links", { to, subject, brand: brand() }));
  go("linkStatus", { link_id: created.link_id, status: "pending", delivery: "queued", subject, to: created.to, earlier });
}

/** @param {{waiting?: Status}} state The link whose address is being corrected. */
function askForLink({ waiting }) {
  show({
    title: "Confirm your e-mail",
    lead: "For a user in your own table. Your backend makes this call.",
    body: [emailField(), field("Your id for the user", "subject")],
    button: "Send link",
    submit: ({ email, subject }) => send({ to: email, subject }),
    links: [waiting && link("Back", () => go("linkStatus", waiting))],
  });
}

/**
 * A link whose mail could not be sent has the status `expired`, so its delivery is read first.
 * @param {Status} link
 */
function wordsFor({ status, delivery, to }) {
  if (status === "confirmed") return ["The link is confirmed", `${to} is yours.`];
  if (status === "superseded") return ["A newer link was sent", "Use the newest mail, or send another."];
  if (delivery === "failed") return ["The mail did not get through", `We could not deliver it to ${to}. Check the address, or send it again.`];
  if (status === "expired") return ["The link has expired", "Send a new one."];
  if (delivery === "queued") return ["Sending your mail", `The mail to ${to} has not left yet. We keep trying.`];
  return ["Check your inbox", `We sent a link to ${to}. Open it, and press its button.`];
}

/** @param {Status} link */
const factsOf = ({ status, delivery, subject }) => facts({ ...(delivery !== "failed" && { status }), delivery, subject });

/** @param {Status} shown */
async function latestOf({ link_id, earlier = [] }) {
  const latest = await statusOf(link_id);
  const others = latest.delivery === "accepted" || latest.delivery === "delivered" ? [] : await Promise.all(earlier.map(statusOf));
  return { ...others.find(({ status }) => status === "confirmed") ?? latest, earlier };
}

/** @param {Status} shown */
function linkStatus(shown) {
  const [title, lead] = wordsFor(shown);
  const isDone = shown.status === "confirmed";
  const details = h("div", {}, factsOf(shown));
  let isPolling = false;

  /** @param {Status} latest A new screen would wipe an error, so only new words get one. */
  const update = (latest) => {
    if (!details.isConnected || details.closest("[aria-busy]")) return;
    if (wordsFor(latest)[0] === title) details.replaceChildren(factsOf(latest));
    else go("linkStatus", latest);
  };
  /** @param {import("onetime-client").OnetimeError} error A link is forgotten a week after its end. */
  const missed = ({ code }) => code === "NOT_FOUND" && update({ ...shown, status: "expired" });

  show({
    isSuccess: isDone,
    title,
    lead,
    body: [details],
    button: isDone ? "Start again" : "Send it again",
    submit: () => (isDone ? go("askForLink") : send(shown, [shown.link_id, ...shown.earlier ?? []])),
    links: [!isDone && link("Correct the address", () => go("askForLink", { waiting: shown }))],
    tick() {
      if (isDone || isPolling) return;
      isPolling = true;
      latestOf(shown).then(update, missed).finally(() => (isPolling = false));
    },
  });
}

addScreens({ askForLink, linkStatus });
