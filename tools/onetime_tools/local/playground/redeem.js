// Redeem a coupon. The playground plays the backend, which issues one and names the customer.

import { call, callAsBackend, config } from "./api.js";
import { facts, field, link, screen, tick } from "./ui.js";

const CAMPAIGN = { id: "playground", benefit: { percent_off: 15 }, expires_at: "2999-01-01T00:00:00Z", size: 10000 };

async function issue() {
  await callAsBackend("POST", "/campaigns", CAMPAIGN).catch((problem) => {
    if (problem.code !== "CAMPAIGN_EXISTS") throw problem;
  });
  const { codes } = await callAsBackend("POST", `/campaigns/${CAMPAIGN.id}/codes`, { count: 1 });
  askForCoupon(codes[0].code);
}

export function askForCoupon(code = "", subject = "user-1042") {
  screen({
    title: "Have a coupon?",
    lead: "It works once. Try it again, or as another customer.",
    body: [field("Coupon code", "code", { class: "code", value: code }), field("Customer", "subject", { value: subject })],
    button: "Redeem",
    submit: async (form) => screen({
      icon: tick(),
      title: "15% off is yours",
      lead: "Your backend hears of it as redemption.granted.",
      body: [facts(await call("POST", "/v1/redemptions", form, config.admin_key))],
      button: "Back",
      submit: () => askForCoupon(form.code, form.subject),
    }),
    links: [link("Issue me a code", issue)],
  });
}
