// The lists of what has happened: requests, and the events and webhooks that they cause.

import { byId, h } from "./dom.js";
import { change, config, control, watch } from "./stack.js";

/**
 * @param {{badge: string, isGood: boolean, title: string, note: string, details: string}} entry
 */
const item = ({ badge, isGood, title, note, details }) =>
  h("li", {}, h("details", {},
    h("summary", {}, h("b", { class: !isGood && "refused" }, badge), h("span", {}, title), h("small", {}, note)),
    h("pre", {}, details)));

const pretty = (/** @type {unknown} */ value) => JSON.stringify(value, null, 2);

/** @type {Map<string, string>} Each poll's last answer, since anything else was asked. */
const polled = new Map();

/**
 * @param {string} request
 * @param {Response} [response]
 * @param {string} [text]
 */
export function noteRequest(request, response, text = "") {
  if (polled.get(request) === text) return;
  if (request.startsWith("GET") || request.endsWith("/status")) polled.set(request, text);
  else polled.clear();
  const answer = response?.headers.get("Content-Type")?.includes("json") && text ? JSON.parse(text) : {};
  const calls = response?.headers.get("X-Local-Aws-Calls")?.replace(/[\w-]+:/g, "").replaceAll(",", " · ");
  byId("requests").prepend(item({
    badge: String(response?.status ?? "–"),
    isGood: Boolean(response?.ok),
    title: response?.ok ? request : `${request} ${answer.code ?? ""}`,
    note: response ? calls || "no AWS calls" : "no answer",
    details: pretty(answer),
  }));
}

/**
 * Show each new entry of one of the stack's lists, newest first.
 * @param {string} name
 * @param {HTMLElement} list
 * @param {(entry: any) => HTMLElement} render
 * @returns {() => Promise<void>}
 */
export function following(name, list, render) {
  let shown = 0;
  return async () => {
    const entries = await control(name);
    for (const entry of entries.slice(shown)) list.prepend(render(entry));
    shown = entries.length;
  };
}

export function showEvents() {
  const events = following("events", byId("events"), ({ type, detail }) =>
    item({ badge: "bus", isGood: true, title: type, note: "published to EventBridge", details: pretty(detail) }));
  const webhooks = following("webhooks", byId("events"), ({ status, headers, body }) => {
    const isGood = status >= 200 && status < 300;
    const note = isGood ? "webhook, signed and taken" : `webhook, ${status ? "refused" : "not answered"}`;
    return item({ badge: String(status ?? "–"), isGood, title: body.type, note, details: pretty({ headers, body }) });
  });
  byId("turn-on-webhooks").onclick = () => change("features", { feature: "webhooks" });
  watch(async () => {
    byId("webhooks-are-off").hidden = config.features.webhooks;
    await events();
    await webhooks();
  });
}
