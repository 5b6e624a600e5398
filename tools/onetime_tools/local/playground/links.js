// A team with its own user table: its backend asks for a link, and polls for the result.

import { callAsBackend } from "./api.js";
import { facts, field, screen, tick } from "./ui.js";

export function askForLink() {
  screen({
    title: "Confirm your e-mail",
    lead: "For a user in your own table. Your backend makes this call.",
    body: [
      field("E-mail address", "to", { inputmode: "email", value: "you@example.com" }),
      field("Your id for the user", "subject", { value: "user-1042" }),
    ],
    button: "Send link",
    submit: async (request) => showStatus((await callAsBackend("POST", "/links", request)).link_id),
  });
}

async function showStatus(id) {
  const link = await callAsBackend("GET", `/links/${id}`);
  const pending = link.status === "pending";
  screen({
    icon: link.status === "confirmed" && tick(),
    title: pending ? "Check your inbox" : `The link is ${link.status}`,
    lead: pending ? "Open the link, press its button, and come back." : "",
    body: [facts(link)],
    button: pending ? "I have confirmed" : "Start again",
    submit: () => (pending ? showStatus(id) : askForLink()),
  });
}
