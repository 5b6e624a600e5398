// Campaigns with their totals, and pausing or resuming one.

import { changes } from "./confirm.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { Panel } from "./panel.js";
import { badge, button, empty, facts, moment, pageHead, prose } from "./parts.js";

/** @import { Change } from "./confirm.js" */
/** @import { Session } from "./session.js" */
/** @import { Campaign, Tone, View } from "./types.js" */

const LONGEST_BENEFIT_SHOWN = 160;
const READ_ONLY = "This key can only read these. To pause or resume one, ask someone whose key has the `campaigns` scope.";

/** @type {Record<Campaign["state"], [Tone, string]>} */
const STATES = { scheduled: ["neutral", "Scheduled"], running: ["good", "Running"], paused: ["warning", "Paused"], ended: ["neutral", "Ended"] };

/** @param {Campaign} campaign */
const hasEnded = (campaign) => campaign.state === "ended";

/**
 * @param {Session} session
 * @returns {View}
 */
export function campaignsView(session) {
  const mayChange = session.may("campaigns");
  const panel = new Panel();
  const changing = changes(load);

  function load() {
    panel.load(async (signal) => {
      /** @type {{ items: Campaign[] }} */
      const { items } = await session.list("/campaigns", signal);
      if (items.length === 0) {
        const who = mayChange ? "You can" : "Someone whose key has the `campaigns` scope can";
        return [empty("There are no campaigns", `${who} make one with \`onetime redeem create\`.`)];
      }
      items.sort((one, other) => Number(hasEnded(one)) - Number(hasEnded(other)) || one.id.localeCompare(other.id));
      return [h("div", { class: "campaigns" }, ...items.map((campaign) => campaignCard(campaign, actionFor(campaign))))];
    });
  }

  /** @param {Campaign} campaign */
  function actionFor(campaign) {
    if (!mayChange || hasEnded(campaign)) return null;
    const make = () => session.ask("PATCH", `/campaigns/${encodeURIComponent(campaign.id)}`, { body: { paused: !campaign.paused } });
    const change = { ...(campaign.paused ? resuming(campaign) : pausing(campaign)), make };
    return button(change.verb, () => changing.confirm(change), { "aria-label": `${change.verb} ${campaign.id}` });
  }

  function refresh() {
    changing.forget();
    load();
  }

  const element = h("div", {},
    pageHead("Campaigns", "Redeem codes, and how they have been used. The totals lag by a moment.", button("Refresh", refresh)),
    !mayChange && h("p", { class: "notice neutral" }, h("span", {}, ...prose(READ_ONLY))),
    changing.element,
    panel.element);
  return { element, refresh };
}

/** @param {Campaign} campaign @returns {Omit<Change, "make">} */
function pausing({ id }) {
  return {
    question: `Pause ${id}?`,
    effects: ["None of its codes can be redeemed until it is resumed.", "Checkouts that already hold a code can still finish, and its end date stays as it is."],
    verb: "Pause",
    stopsSomething: true,
    done: `Paused ${id}.`,
  };
}

/** @param {Campaign} campaign @returns {Omit<Change, "make">} */
function resuming(campaign) {
  return {
    question: `Resume ${campaign.id}?`,
    effects: [`Its codes can be redeemed again${campaign.starts_at ? ", if it has started" : " at once"}.`],
    verb: "Resume",
    done: `Resumed ${campaign.id}.`,
  };
}

/** @param {Campaign} campaign @param {HTMLElement | null} action */
function campaignCard(campaign, action) {
  return h("section", { class: "card campaign", "aria-label": campaign.id },
    h("div", { class: "card-head" }, h("div", { class: "named" }, h("h2", {}, campaign.id), badge(...STATES[campaign.state])), action),
    facts("totals", {
      Issued: number(campaign.issued),
      Redeemed: number(campaign.redeemed),
      Held: number(campaign.held),
      Released: number(campaign.released),
    }),
    facts("pairs", {
      Benefit: benefit(campaign.benefit),
      "Most codes": number(campaign.size),
      Start: campaign.starts_at && moment(campaign.starts_at),
      End: moment(campaign.expires_at),
    }));
}

/** @param {unknown} value Any JSON of the team's. */
function benefit(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const code = h("code", {}, text);
  return text.length > LONGEST_BENEFIT_SHOWN ? h("details", {}, h("summary", {}, "Show it"), code) : code;
}
