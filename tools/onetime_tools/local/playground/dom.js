// Makes elements. Strings become text nodes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes] A function is an event's handler.
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...children.flatMap((child) => child || []));
  return element;
}

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * A row of buttons, of which at most one is pressed.
 * @template {string} Value
 * @param {string} label
 * @param {Record<Value, string>} options
 * @param {Value | null} chosen
 * @param {(value: Value) => unknown} choose
 */
export function choices(label, options, chosen, choose) {
  const buttons = /** @type {[Value, string][]} */ (Object.entries(options)).map(([value, text]) =>
    h("button", { type: "button", value, "aria-pressed": chosen !== null && String(value === chosen), onclick: () => choose(value) }, text));
  return h("div", { class: "choices", role: "group", "aria-label": label }, ...buttons);
}

/** @param {object} record */
export const facts = (record) =>
  h("dl", { class: "facts" }, ...Object.entries(record).flatMap(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
  ]));

/** @type {(title: string, note: string, ...actions: Child[]) => HTMLElement} One thing in a list. */
export const row = (title, note, ...actions) =>
  h("div", { class: "row", role: "group", "aria-label": title }, h("strong", {}, title), h("small", {}, note), h("div", {}, ...actions));

/** @param {string} moment */
export const dateOf = (moment) => new Date(moment).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** @param {number} seconds */
export const timeOf = (seconds) => new Date(seconds * 1000).toTimeString().slice(0, 5);

/** @param {number} seconds */
export const countdown = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
