// The small pieces that every view is made of.

import { h } from "./dom.js";
import { localMoment } from "./format.js";
import { appName } from "./stack.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Tone } from "./types.js" */

export function brand() {
  return h("p", { class: "brand" }, h("span", { class: "mark", "aria-hidden": "true" }, "1"), h("bdi", {}, appName), h("span", { class: "muted" }, "Console"));
}

/**
 * Sets the words between backticks as code, which is how the API marks them.
 * @param {string} text
 */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** @param {string} title @param {string} about @param {Child[]} controls */
export function pageHead(title, about, ...controls) {
  return h("div", { class: "page-head" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", { class: "muted" }, about)),
    h("div", { class: "controls" }, ...controls));
}

/** @param {string} title @param {Child[]} children */
export function card(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), ...children);
}

/** @param {string} label @param {() => void} onclick @param {Attributes} attributes */
export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** @param {Tone} tone @param {string} text */
export function badge(tone, text) {
  return h("span", { class: `badge ${tone}` }, text);
}

/** @param {string} title @param {string} text */
export function empty(title, text) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...prose(text)));
}

/** @param {string} at */
export function moment(at) {
  return h("time", { datetime: at }, localMoment(at));
}

/**
 * Lists names and values. A value is isolated, so right-to-left text in it moves nothing else.
 * @param {string} style
 * @param {Record<string, Child>} values One that is missing is left out.
 */
export function facts(style, values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return h("dl", { class: style }, ...given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, h("bdi", {}, value)))));
}

/** @param {string} name @param {Record<string, Child>} about @param {Child} [action] */
export function row(name, about, action) {
  return h("li", {}, h("div", {}, h("h3", {}, h("bdi", {}, name)), facts("inline", about)), action);
}

/** @param {HTMLElement[]} rows @param {HTMLElement} ifNone */
export function listOr(rows, ifNone) {
  return rows.length ? h("ul", { class: "rows" }, ...rows) : ifNone;
}

/** @param {string} label @param {HTMLInputElement | HTMLSelectElement} control */
export function field(label, control) {
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

/** @param {string} id @param {[value: string, label: string][]} options */
export function select(id, options) {
  return h("select", { id }, ...options.map(([value, label]) => h("option", { value }, label)));
}

/**
 * Makes an input whose text the browser does not remember, correct or send to a spell checker.
 * @param {Attributes} attributes
 */
export function textInput(attributes) {
  return h("input", { type: "text", autocomplete: "off", autocapitalize: "none", autocorrect: "off", spellcheck: "false", ...attributes });
}

/** @param {() => void} submit @param {Attributes} attributes @param {Child[]} children */
export function form(submit, attributes, ...children) {
  const element = h("form", attributes, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/** @param {string} caption @param {string[]} headings @param {[Child, ...Child[]][]} rows */
export function table(caption, headings, rows) {
  const body = rows.map(([name, ...cells]) =>
    h("tr", {}, h("th", { scope: "row" }, name), ...cells.map((cell, index) => h("td", { "data-label": headings[index + 1] }, cell))));
  return h("table", { "aria-label": caption },
    h("thead", {}, h("tr", {}, ...headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, ...body));
}
