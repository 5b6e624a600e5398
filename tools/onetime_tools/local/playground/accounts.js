// Sign up, log in, recover, and change what an account holds.

import { call } from "./api.js";
import { facts, field, link, screen } from "./ui.js";

let session = {};
let device_token;
let login = "you@example.com";

const secret = (label, name) => field(label, name, { type: "password" });
const phone = (name) => field("Mobile number", name, { type: "tel", value: "010-2345-6789" });
const mine = (path, body) => call(body ? "POST" : "GET", `/v1/me${path}`, body, session.token);

export function signUp() {
  screen({
    title: "Create your account",
    lead: "You choose a password after confirming the address.",
    body: [field("E-mail address", "email", { inputmode: "email", value: login })],
    button: "Sign up",
    submit: async ({ email }) => {
      await call("POST", "/v1/accounts", { email });
      login = email;
      checkInbox(logIn, link("Send it again", () => call("POST", "/v1/links/resend", { email })));
    },
    links: [link("I have an account", logIn)],
  });
}

function checkInbox(next, ...links) {
  const lead = "If a message is due, it is on its way. Follow it, and come back.";
  screen({ title: "Check your inbox", lead, button: "Continue", submit: next, links });
}

function logIn() {
  screen({
    title: "Welcome back",
    body: [field("E-mail or username", "login", { value: login }), secret("Password", "password")],
    button: "Log in",
    submit: async (form) => {
      login = form.login;
      await begin(await call("POST", "/v1/sessions", { ...form, device_token }));
    },
    links: [link("Forgot your password?", recover), link("Create an account", signUp)],
  });
}

async function begin(started) {
  session = started;
  device_token = started.device_token ?? device_token;
  await (started.must_change_password ? changePassword() : showAccount());
}

function recover() {
  const ask = async (channel, body) => {
    await call("POST", `/v1/recovery/${channel}`, body);
    checkInbox(logIn);
  };
  const loginField = field("E-mail or username", "login", { value: login });
  screen({
    title: "Get back in",
    lead: "The answer is the same whether or not these match an account.",
    body: [loginField, phone("phone")],
    button: "Text me a temporary password",
    submit: (form) => ask("sms", form),
    links: [
      link("Mail me a link instead", () => ask("email", { login: loginField.control.value })),
      link("Back", logIn),
    ],
  });
}

async function showAccount() {
  screen({
    title: "Your account",
    body: [facts(await mine(""))],
    button: "Log out",
    submit: async () => {
      await call("POST", "/v1/sessions/revoke", { refresh_token: session.refresh_token });
      logIn();
    },
    links: [link("Change e-mail", changeEmail), link("Change phone", changePhone), link("Change password", changePassword)],
  });
}

function changePassword() {
  const forced = session.must_change_password;
  screen({
    title: "Choose a new password",
    lead: forced ? "A temporary password is good for nothing else." : "Your other devices will be logged out.",
    body: [!forced && secret("Current password", "current_password"), secret("New password", "new_password")],
    button: "Save",
    submit: async (form) => begin(await mine("/password", form)),
    links: [link("Back", forced ? logIn : showAccount)],
  });
}

function changeEmail() {
  screen({
    title: "Change your e-mail",
    lead: "The old address stays until you confirm the new one.",
    body: [field("New e-mail address", "email", { inputmode: "email" }), secret("Password", "password")],
    button: "Send link",
    submit: async (form) => {
      await mine("/email", form);
      checkInbox(showAccount);
    },
    links: [link("Back", showAccount)],
  });
}

function changePhone() {
  screen({
    title: "Change your phone",
    body: [phone("to")],
    button: "Send code",
    submit: async ({ to }) => confirmPhone(await call("POST", "/v1/codes", { channel: "sms", to, purpose: "change_phone" })),
    links: [link("Back", showAccount)],
  });
}

function confirmPhone({ verification_id, to }) {
  let proof; // Kept, so that a mistyped password does not cost the code.
  screen({
    title: "Enter your code",
    lead: `We sent it to ${to}.`,
    body: [field("Code", "code", { class: "code", inputmode: "numeric" }), secret("Password", "password")],
    button: "Save",
    submit: async ({ code, password }) => {
      proof ??= (await call("POST", "/v1/codes/check", { verification_id, code })).proof;
      await mine("/phone", { proof, password });
      await showAccount();
    },
    links: [link("Back", showAccount)],
  });
}
