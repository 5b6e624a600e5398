// Offers to turn on a feature that a new stack has off, and says what does so in a real one.

/** @import { Place } from "./flows.js" */

import { h } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { link, show } from "./screen.js";
import { change, config } from "./stack.js";

const FEATURES = {
  calls: ["Calls are off", "A channel is off until it has a route. In onetime.toml:",
    '[policy.providers.caller]\nkind = "end_user_messaging"\norigination = "+12025550100"\n\n[policy.routes.voice]\ndefault = ["caller"]'],
  code_login: ["Code login is off", "A code logs in only where the policy says so. In onetime.toml:",
    '[policy.accounts]\ncode_login = ["email", "phone"]'],
};

/** @param {{feature: keyof FEATURES, next: Place, back: Place}} state */
function featureIsOff({ feature, next, back }) {
  const [go, [title, lead, settings]] = [mover(), FEATURES[feature]];
  show({
    title,
    lead,
    body: [h("pre", { class: "facts" }, settings)],
    button: "Turn on for this run",
    submit: () => change("features", { feature }),
    links: [link("Back", () => go(...back))],
    tick: () => config.features[feature] && go(...next),
  });
}

addScreens({ featureIsOff });
