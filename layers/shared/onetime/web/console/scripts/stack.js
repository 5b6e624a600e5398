// What the page knows about its stack before anyone has given a key.

/** @type {{ publicUrl: string, channels: string[] }} */
const page = JSON.parse(document.body.dataset.page ?? "{}");

export const { publicUrl, channels } = page;
export const appName = document.body.dataset.app ?? "";
export const isLoopback = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);

/** The API is beside the page, under whatever stage prefix the page has. */
export const adminUrl = `${location.origin}${location.pathname.replace(/\/console\/*$/, "")}/v1/admin`;
