// The parts that screens are made of. Strings become text nodes, never markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export const field = (label, name, attributes = {}) =>
  h("label", {}, label, h("input", { name, required: "", autocomplete: "off", ...attributes }));

export const link = (text, action) =>
  h("button", { type: "button", class: "link", onclick: () => attempt(action) }, text);

export const tick = () => h("div", { class: "tick", "aria-hidden": "true" }, "✓");

export const facts = (record) =>
  h("dl", { class: "facts" }, ...Object.entries(record).flatMap(([name, value]) => [
    h("dt", {}, name),
    h("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
  ]));

export const choices = (options, chosen, choose) =>
  h("div", { class: "choices" }, ...Object.entries(options).map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text)));

/** Show a screen on the phone. `submit` gets its fields by name; a refusal shows on the screen. */
export function screen({ icon, title, lead, body = [], button, submit, links = [] }) {
  const primary = h("button", { class: "primary" }, button);
  const onsubmit = async (event) => {
    event.preventDefault();
    primary.disabled = true;
    await attempt(() => submit(Object.fromEntries(new FormData(form))));
    primary.disabled = false;
  };
  const form = h("form", { onsubmit },
    icon, h("h1", {}, title), h("p", {}, lead), ...body, h("p", { role: "alert" }), primary, ...links);
  document.querySelector("#screen").replaceChildren(form);
  form.querySelector("input")?.focus({ preventScroll: true });
}

async function attempt(action) {
  const say = (text) => (document.querySelector("#screen [role=alert]").textContent = text);
  say("");
  try {
    await action();
  } catch (error) {
    const left = error.attempts_left ? ` Attempts left:\u00a0${error.attempts_left}.` : "";
    say(error.detail ? error.detail + left : "The local stack does not answer. Is it running?");
  }
}
