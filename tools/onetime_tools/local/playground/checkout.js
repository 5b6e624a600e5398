// A checkout with a coupon. The playground plays the backend: it previews, holds, commits, cancels and releases.

/** @import { Offer } from "onetime-client" */

import { backend } from "./clients.js";
import { countdown, facts, h } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { field, link, setTyped, show } from "./screen.js";
import { config } from "./stack.js";

/**
 * @typedef {Offer & {code: string, subject: string}} Applied
 * @typedef {Applied & {redemption_id: string, held_until: string, isPaying?: boolean}} Held
 */

const PRICE = 80;
const HOLD_SECONDS = 300;
const CAMPAIGN = { id: "playground", benefit: { percent_off: 15 }, expires_at: "2999-01-01T00:00:00Z", size: 10000 };

const go = mover("redeem");
const dollars = (/** @type {number} */ amount) => `$${amount.toFixed(2)}`;

/** @type {(action: "commit" | "cancel" | "release", redemption_id?: string) => Promise<unknown>} */
const settle = (action, redemption_id) => backend.request(`/v1/admin/redemptions/${redemption_id}/${action}`, {});

/**
 * A benefit is any JSON, and what it means is up to the shop. This one knows `percent_off`.
 * @param {any} [benefit]
 */
function bill(benefit) {
  const percent = benefit?.percent_off;
  const isDiscount = typeof percent === "number" && percent >= 0 && percent <= 100;
  const saved = isDiscount ? PRICE * percent / 100 : 0;
  const coupon = isDiscount ? { [`${percent}% off`]: `−${dollars(saved)}` } : { "Coupon’s benefit": benefit };
  const lines = facts({ "Trail shoes": dollars(PRICE), ...(benefit !== undefined && coupon), Total: dollars(PRICE - saved) });
  lines.className = "bill";
  return lines;
}

async function issue() {
  await backend.request("/v1/admin/campaigns", CAMPAIGN).catch((error) => {
    if (error.code !== "CAMPAIGN_EXISTS") throw error;
  });
  /** @type {{codes: {code: string}[]}} */
  const { codes } = await backend.request(`/v1/admin/campaigns/${CAMPAIGN.id}/codes`, { count: 1 });
  setTyped("coupon", codes[0].code);
  go("cart");
}

/** @param {{alert?: string, lead?: string, heldAs?: string}} state */
function cart({ alert, lead, heldAs }) {
  show({
    title: "Your cart",
    lead,
    alert,
    body: [bill(), field("Coupon code", "coupon", { class: "code" }), field("Customer", "subject")],
    button: "Apply",
    async submit({ coupon: code, subject }) {
      /** @type {Offer} */
      const offer = await backend.request("/v1/redemptions/preview", { code, subject });
      go("review", { ...offer, code, subject });
    },
    links: [
      heldAs && link("Cancel the other checkout", () => giveBack("cancel", heldAs, "That checkout is cancelled.")),
      link("Issue me a code", issue),
    ],
    refused: backToTheCart,
  });
}

/** @param {import("onetime-client").OnetimeError} error */
function backToTheCart({ code, message, problem }) {
  if (!["CODE_INVALID", "ALREADY_REDEEMED"].includes(code)) return;
  go("cart", { alert: message, heldAs: problem.held ? problem.redemption_id : undefined });
}

/**
 * @param {"cancel" | "release"} action Only a refund releases, since a hold may have been paid for meanwhile.
 * @param {string} redemption_id
 * @param {string} why
 */
async function giveBack(action, redemption_id, why) {
  await settle(action, redemption_id);
  go("cart", { lead: `${why} The coupon’s use has been given back.` });
}

/** @param {Applied} applied */
function review(applied) {
  const { code, subject, benefit } = applied;
  show({
    title: "Coupon applied",
    lead: "This is a preview, so nothing has been spent.",
    body: [bill(benefit)],
    button: "Go to payment",
    async submit() {
      /** @type {() => Promise<Held & {status: string}>} */
      const hold = () => backend.request("/v1/redemptions", { code, subject, hold_for: HOLD_SECONDS });
      let held = await hold();
      // A press whose answer was lost is repeated, and gets its redemption as that stands now.
      if (held.status === "released") held = await hold();
      go(held.status === "granted" ? "paid" : "pay", { ...applied, ...held });
    },
    links: [link("Back", () => go("cart"))],
    refused: backToTheCart,
  });
}

/** @param {Held} held */
function pay(held) {
  const life = h("p");
  const lapse = () => go("cart", { alert: "The coupon is no longer held for you. Apply it again in a minute." });
  show({
    title: "Payment",
    body: [bill(held.benefit), life],
    button: "Pay",
    submitsItself: held.isPaying,
    submit: () => (held.isPaying ? settle("commit", held.redemption_id).then(() => go("paid", held)) : go("pay", { ...held, isPaying: true })),
    links: [!held.isPaying && link("Have the card declined", () => giveBack("cancel", held.redemption_id, "The card was declined."))],
    tick() {
      if (held.isPaying) return; // The commit may have gone through, so only its answer can tell.
      const left = Date.parse(held.held_until) / 1000 - config.now;
      life.textContent = `The coupon is held for you for ${countdown(left)}.`;
      if (left <= 0) lapse();
    },
    refused: ({ code }) => code === "EXPIRED" && lapse(),
  });
}

/** @param {Held} held */
function paid({ benefit, redemption_id }) {
  show({
    isSuccess: true,
    title: "Thank you",
    lead: "The coupon is granted. Your backend hears of it as redemption.granted.",
    body: [bill(benefit)],
    button: "Shop again",
    submit: () => go("cart"),
    links: [link("Refund the order", () => giveBack("release", redemption_id, "The order is refunded."))],
  });
}

addScreens({ cart, review, pay, paid });
