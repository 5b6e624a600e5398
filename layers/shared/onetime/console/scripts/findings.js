// Lays out a lookup's answer. Its sentences come from the service, which the command shares.

import { h } from "./dom.js";
import { localDate, localTime, number, viewersZone } from "./format.js";
import { badge, button, card, facts, moment, prose } from "./parts.js";

/** @import { Account, Conclusion, Findings, Happening, Tone, ViewName } from "./types.js" */

/** @type {Record<Account["status"], [Tone, string]>} */
const STATUSES = {
  ACTIVE: ["good", "Active"],
  SUSPENDED: ["bad", "Suspended"],
  PENDING_EMAIL_VERIFICATION: ["warning", "Address not confirmed"],
};

/** @param {Findings} findings @param {string} asked @param {(name: ViewName) => void} open */
export function findingsOf(findings, asked, open) {
  const { story, recipients } = findings;
  const onlyAddress = recipients.length === 1 && !findings.account ? recipients[0].to : null;
  const isCut = findings.redeem_code?.more_redemptions || recipients.some((recipient) => recipient.more_links);
  return [
    h("div", { class: "results-head" },
      h("h2", {}, h("bdi", {}, onlyAddress ?? asked)),
      h("p", { class: "muted" }, "As of ", moment(story.as_of))),
    h("div", { class: "columns" },
      h("div", { class: "stack" },
        h("section", { class: "stack", "aria-label": "Conclusions" }, ...story.conclusions.map((each) => conclusion(each, onlyAddress, open))),
        story.timeline.length > 0 && card("Timeline",
          h("p", { class: "hint" }, `Newest first, in your time zone (${viewersZone}).`),
          ...timeline(story.timeline, onlyAddress),
          recipients.length > 0 && h("p", { class: "hint" }, "Wrong codes and expiry are on record only for the latest codes."),
          isCut && h("p", { class: "hint" }, "There may be more than is shown here."))),
      h("div", { class: "stack" }, ...details(findings))),
  ];
}

/** @param {Conclusion} found @param {string | null} onlyAddress @param {(name: ViewName) => void} open */
function conclusion({ tone, text, next_step: nextStep, about, at, see }, onlyAddress, open) {
  const address = about !== onlyAddress && about;
  return h("div", { class: `conclusion ${tone}` },
    h("h3", {}, ...prose(text)),
    (address || at) && h("p", { class: "hint" }, address && h("bdi", {}, address), address && at && " · ", at && moment(at)),
    h("p", {}, h("strong", {}, "Next: "), ...prose(nextStep)),
    see && button(`See ${see}`, () => open(see)));
}

/** @param {Happening[]} happenings @param {string | null} onlyAddress */
function timeline(happenings, onlyAddress) {
  const dates = new Set(happenings.map(({ at }) => localDate(at)));
  return [...dates].flatMap((date) => [
    h("h3", { class: "date" }, date),
    h("ol", { class: "timeline" }, ...happenings.filter(({ at }) => localDate(at) === date).map((each) =>
      h("li", { class: each.tone },
        h("time", { datetime: each.at }, localTime(each.at)),
        h("div", {}, h("p", {}, ...prose(each.text)), facts("inline", { ...each.facts, ...(onlyAddress && { To: null }) }))))),
  ]);
}

/** @param {Findings} findings */
function details({ account, accounts, more_accounts: hasMore, redeem_code: code, correlation_id: id }) {
  const others = accounts.filter((other) => other.account_id !== account?.account_id);
  return [
    account && accountCard("Account", account),
    ...others.map((other) => accountCard("Account with this address", other)),
    hasMore && h("p", { class: "hint" }, "More accounts may have this address."),
    code && card("Redeem code", facts("pairs", {
      Campaign: code.campaign,
      Uses: number(code.uses),
      For: code.bound ? "One customer or order" : "Anyone who has it",
    })),
    card("For an engineer", h("p", { class: "hint" }, "The logs have this id in place of what you looked up."), h("pre", {}, id)),
  ];
}

/** @param {string} title @param {Account} account */
function accountCard(title, account) {
  return card(title, facts("pairs", {
    Status: badge(...STATUSES[account.status]),
    Username: account.username,
    "E-mail": account.email,
    "Changing to": account.pending_email,
    Phone: account.phone,
    "Earlier e-mail": account.earlier_email,
    "Earlier phone": account.earlier_phone,
    Brand: account.brand === "default" ? null : account.brand,
    Password: account.has_password ? "Set" : "None",
    Authenticator: account.has_authenticator ? "In use" : "None",
    Passkeys: account.passkeys.length ? number(account.passkeys.length) : "None",
    Id: h("code", {}, account.account_id),
  }));
}
