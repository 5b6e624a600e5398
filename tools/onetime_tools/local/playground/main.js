// Puts the page together: the phone with its flows, and the panels around it.

import "./account.js";
import "./checkout.js";
import "./codes.js";
import "./features.js";
import "./links.js";
import "./login.js";

import { showEvents } from "./activity.js";
import { whenThePersonChanges } from "./clients.js";
import { showConditions } from "./conditions.js";
import { byId, h, timeOf } from "./dom.js";
import { openFlow } from "./flows.js";
import { showInbox } from "./inbox.js";
import { config, keepLooking, watch } from "./stack.js";

const FLOWS = [
  { name: "codes", title: "Codes", first: "askForAddress" },
  { name: "links", title: "Links", first: "askForLink", feature: "Links" },
  { name: "accounts", title: "Accounts", first: "signUp", feature: "Accounts" },
  { name: "redeem", title: "Checkout", first: "cart", feature: "RedeemCodes" },
].filter(({ feature }) => !feature || config.parameters[feature] === "on");

function showFlow() {
  const { name, first } = FLOWS.find((flow) => `#${flow.name}` === location.hash) ?? FLOWS[0];
  for (const tab of byId("flows").querySelectorAll("a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  openFlow(name, first);
}

byId("flows").append(...FLOWS.map(({ name, title }) => h("a", { href: `#${name}` }, title)));
addEventListener("hashchange", showFlow);
whenThePersonChanges(showFlow);
showFlow();
showInbox();
showEvents();
showConditions();
watch(() => (byId("clock").textContent = timeOf(config.now)));
keepLooking();
