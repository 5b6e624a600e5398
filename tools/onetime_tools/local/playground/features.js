// Offers to turn on a feature that a new stack has off, and says what does so in a real one.

/** @import { Place } from "./flows.js" */

import { h } from "./dom.js";
import { addScreens, mover } from "./flows.js";
import { link, show } from "./screen.js";
import { change, config } from "./stack.js";

const FEATURES = {
  calls: ["Calls are off", "A channel is off until it has a route. In onetime.toml:"],
  alimtalk: ["KakaoTalk is off", "A channel is off until it has a route. In onetime.toml:"],
  whatsapp: ["WhatsApp is off", "A channel is off until it has a route. In onetime.toml:"],
  code_login: ["Code login is off", "A code logs in only where the policy says so. In onetime.toml:"],
};

/** @param {{feature: keyof FEATURES, next: Place, back: Place}} state */
function featureIsOff({ feature, next, back }) {
  const [go, [title, lead]] = [mover(), FEATURES[feature]];
  show({
    title,
    lead,
    body: [h("pre", { class: "facts" }, config.feature_settings[feature])],
    button: "Turn on for this run",
    submit: () => change("features", { feature }),
    links: [link("Back", () => go(...back))],
    tick: () => config.features[feature] && go(...next),
  });
}

addScreens({ featureIsOff });
