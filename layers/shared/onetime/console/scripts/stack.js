// What the page knows about its stack before anyone has given a key.

/** @type {{ publicUrl: string, channels: string[], features: Record<string, boolean> }} */
const page = JSON.parse(document.body.dataset.page ?? "{}");

export const { publicUrl, channels } = page;
/** @param {{ feature?: string }} part Of the console, which may belong to a feature that is off. */
export const isOn = ({ feature }) => !feature || page.features[feature];
export const appName = document.body.dataset.app ?? "";
export const isLoopback = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

/** The API is beside the page, under whatever stage prefix the page has. */
export const adminUrl = `${location.origin}${location.pathname.replace(/\/console\/*$/, "")}/v1/admin`;
