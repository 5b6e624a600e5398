// The frame around the views, which offers only those that the key may read.

import { blocksView } from "./blocks.js";
import { campaignsView } from "./campaigns.js";
import { fill, h } from "./dom.js";
import { lookupView } from "./lookup.js";
import { brand, button } from "./parts.js";
import { isOn } from "./stack.js";
import { trafficView } from "./traffic.js";

/** @import { Session } from "./session.js" */
/** @import { OwnKey, View, ViewName } from "./types.js" */

/** @type {{ name: ViewName, label: string, scopes: string[], feature?: string, make: (session: Session, open: (name: ViewName) => void) => View }[]} */
const VIEWS = [
  { name: "lookup", label: "Lookup", scopes: ["support"], make: lookupView },
  { name: "traffic", label: "Traffic", scopes: ["support"], make: trafficView },
  { name: "blocks", label: "Blocks", scopes: ["support", "blocks", "surge"], make: blocksView },
  { name: "campaigns", label: "Campaigns", scopes: ["support", "campaigns"], feature: "RedeemCodes", make: campaignsView },
];

/** @param {Session} session @param {OwnKey} key @param {() => void} signOut */
export function shell(session, key, signOut) {
  const main = h("main");
  const tabs = VIEWS.filter(isOn).filter(({ scopes }) => session.may(...scopes)).map(({ name, label, make }) => (
    { name, view: make(session, open), control: button(label, () => open(name)) }
  ));

  /** @param {ViewName} wanted */
  function open(wanted) {
    for (const { name, view, control } of tabs) {
      control.setAttribute("aria-current", name === wanted ? "page" : "false");
      if (name !== wanted) continue;
      fill(main, view.element);
      view.refresh();
      /** @type {HTMLElement | null} */
      const start = view.element.querySelector("[data-start]") ?? view.element.querySelector("h1");
      start?.focus();
    }
  }

  const element = h("div", {},
    h("header", {}, h("div", { class: "bar" },
      brand(),
      h("nav", { "aria-label": "Views" }, ...tabs.map(({ control }) => control)),
      h("p", { class: "who" }, h("strong", {}, key.name), h("span", { class: "muted" }, key.scopes.join(", "))),
      button("Sign out", signOut))),
    main);
  return { element, start: () => open(tabs[0].name) };
}
