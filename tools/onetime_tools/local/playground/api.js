// Calls to the API, each noted in the Requests panel, and to the local stack's controls.

import { h } from "./ui.js";

export async function control(name, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  return (await fetch(`/_local/${name}`, options)).json();
}

/** The stack's settings and time; main.js keeps it current. */
export const config = await control("config");

/** Resolve with the answer, after a captcha if one is asked for, or throw the problem. */
export async function call(method, path, body, bearer) {
  const headers = { "Content-Type": "application/json" };
  if (bearer) headers.Authorization = `Bearer ${bearer}`;
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  const answer = response.status === 204 ? {} : await response.json();
  note(`${method} ${path}`, response, answer);
  if (answer.code === "CAPTCHA_REQUIRED") {
    return call(method, path, { ...body, captcha_token: await solveCaptcha(answer.action) }, bearer);
  }
  if (!response.ok) throw answer;
  return answer;
}

export const callAsBackend = (method, path, body) => call(method, `/v1/admin${path}`, body, config.admin_key);

/** Slide the stack's own widget page over the screen, as an app does with a WebView. */
function solveCaptcha(action) {
  const frame = h("iframe", { title: "Captcha page", src: `/captcha?${new URLSearchParams({ action, origin })}` });
  const sheet = h("div", { class: "sheet" }, h("div", {}, h("strong", {}, "One more step"), frame));
  document.querySelector("#screen").append(sheet);
  return new Promise((resolve) => addEventListener("message", (event) => {
    if (event.source !== frame.contentWindow) return;
    sheet.remove();
    resolve(event.data.token);
  }));
}

function note(request, response, answer) {
  const calls = (response.headers.get("X-Local-Aws-Calls") ?? "").replace(/\w+:/g, "");
  const summary = h("summary", {},
    h("b", { class: response.ok ? "" : "refused" }, String(response.status)),
    response.ok ? request : `${request} ${answer.code}`,
    h("small", {}, calls.replaceAll(",", " · ") || "no AWS calls"));
  const details = h("details", {}, summary, h("pre", {}, JSON.stringify(answer, null, 2)));
  document.querySelector("#requests").prepend(h("li", {}, details));
}
