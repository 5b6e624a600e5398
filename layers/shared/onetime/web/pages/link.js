// Mail scanners load this page and run its scripts, so nothing is sent until a button is pressed.

const texts = JSON.parse(document.body.dataset.page);
const byId = (id) => document.getElementById(id);
const base = location.pathname.slice(0, location.pathname.indexOf("/verify-email") + 1);
let token;

function show(step) {
  for (const part of document.querySelectorAll("form, section")) part.hidden = part.id !== step;
  byId(step).querySelector("h1").focus(); // So that a screen reader announces the change.
}

// Mail programs escape a link's # and =, break its line, and add a full stop or a tracking tag.
function tokenIn(address) {
  const unescaped = address.replace(/%(25)*3D/gi, "=").replace(/=?(%(25)*(20|0D|0A))+/gi, "");
  return unescaped.match(/token=(?:3D(?=[\w-]{43}))?([\w-]{43})/)?.[1];
}

function takeToken() {
  // The tab keeps its state across a reload, which phones do while a password manager is open.
  const found = tokenIn(location.href);
  const isNewLink = location.href.split("/verify-email").at(-1).includes("token");
  const kept = isNewLink ? null : history.state;
  const state = found ? { token: found, step: "ask" } : kept ?? { step: "cut" };
  token = state.token;
  history.replaceState(state, "", `${base}verify-email`);
  offerReturn(state.returnUrl);
  show(state.step);
}

function offerReturn(url) {
  byId("return").hidden = !url;
  byId("close").hidden = Boolean(url);
  if (url) byId("return").href = url;
}

function finish(step, returnUrl) {
  history.replaceState({ step, returnUrl }, "");
  offerReturn(returnUrl);
  show(step);
}

async function confirmLink(form) {
  const password = form.id === "choose" ? byId("password").value : undefined;
  const response = await fetch(`${base}v1/links/confirm`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ token, password }),
    referrer: "",
    referrerPolicy: "same-origin", // Under no-referrer, some browsers send "Origin: null".
  });
  const { code, reason, return_url } = await response.json();
  if (response.ok) finish("done", return_url);
  else if (code === "LINK_INVALID") finish("invalid");
  else if (code === "PASSWORD_REQUIRED") show("choose");
  else return code === "WEAK_PASSWORD" ? texts.weak[reason] ?? texts.length : texts.trouble;
}

for (const form of document.forms) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [alert, button] = form.querySelectorAll("[role=alert], button");
    alert.textContent = "";
    button.disabled = true;
    alert.textContent = await confirmLink(form).catch(() => texts.trouble) ?? "";
    button.disabled = false;
  };
}
byId("show").onchange = (event) => (byId("password").type = event.target.checked ? "text" : "password");
addEventListener("hashchange", takeToken);
takeToken();
