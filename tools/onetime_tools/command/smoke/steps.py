"""The promises that only a deployed stack can show. Each step stands alone."""

import secrets
from collections import Counter
from collections.abc import Callable

import jwt

from onetime.addresses.address import Address
from onetime.authenticators.state import subject_key
from onetime.delivery.history import History
from onetime_tools.command.smoke.listener import listening
from onetime_tools.command.smoke.planting import Coupon, plant_account, plant_code, plant_job
from onetime_tools.command.smoke.trial import (
    PATIENCE,
    PURPOSE,
    Answer,
    BrokenPromiseError,
    SkippedError,
    Trial,
    require,
)

_RACERS, _USES = 12, 5
_MORE_THAN_ANY_LIMIT = 24
_CHECK = "/v1/codes/check"


def api(trial: Trial) -> None:
    """The API answers, and has its table and its keys."""
    trial.ask("GET", "/v1/admin/status", expect=[200])
    trial.ask("GET", "/.well-known/jwks.json", expect=[200])
    trial.ask("GET", "/v1/admin/status", expect=["UNAUTHORIZED"], bearer="not-the-key")


def codes(trial: Trial) -> None:
    """A code and its proof work once in a race, and racing guesses are bounded."""
    right = plant_code(trial)
    checks = trial.race(
        _RACERS, lambda _: trial.ask("POST", _CHECK, right, expect=[200, "ALREADY_USED"])
    )
    spend = {"proof": _the_winner(checks, "one code").body["proof"], "purpose": PURPOSE}
    path = "/v1/admin/proofs/consume"
    _the_winner(trial.race(_RACERS, lambda _: trial.ask("POST", path, spend)), "one proof")

    wrong = plant_code(trial) | {"code": "0000"}
    guesses = trial.race(_MORE_THAN_ANY_LIMIT, lambda _: trial.ask("POST", _CHECK, wrong))
    left = [guess.body["attempts_left"] for guess in guesses if guess.outcome == "WRONG_CODE"]
    is_bounded = 0 < len(set(left)) == len(left) < len(guesses)
    require(is_bounded, f"Racing guesses were judged with these attempts left: {left}.")


def redemptions(trial: Trial) -> None:
    """A rush on a shared redeem code takes exactly its uses, one for a subject, with no 503."""
    trial.skip_without("RedeemCodes")
    coupon, subjects = Coupon(trial, _USES), [trial.new_name() for _ in range(_RACERS // 2)]
    coupon.ask(subjects[0], "/v1/redemptions/preview")
    answers = trial.race(_RACERS, lambda number: coupon.ask(subjects[number // 2], in_a_rush=True))
    holds = [answer.body["redemption_id"] for answer in answers if answer.outcome == 201]
    holders = {number // 2 for number, answer in enumerate(answers) if answer.outcome == 201}
    counts = len(holds), len(holders), coupon.uses()
    require(counts == (_USES,) * 3, f"A code for {_USES} has holds, holders and uses: {counts}.")
    # Both functions run, so that a permission that either lacks is found.
    endings = [f"{hold}/{'cancel' if n else 'release'}" for n, hold in enumerate(holds)]
    trial.race(
        2 * _USES,
        lambda n: trial.ask("POST", f"/v1/admin/redemptions/{endings[n // 2]}", expect=[200]),
    )
    require(coupon.uses() == 0, f"With every hold ended, the code has {coupon.uses()} uses.")
    trial.ask("POST", f"/v1/admin/redemptions/{holds[0]}/commit", expect=["EXPIRED"])
    trial.ask("PATCH", coupon.path, {"paused": True}, expect=[200])
    trial.ask("POST", "/v1/admin/redeem-codes/revoke", {"code": coupon.code}, expect=[200])


def accounts(trial: Trial) -> None:
    """An account without an address logs in, is shown its session, refreshes and logs out."""
    trial.skip_without("Accounts")
    name, password = trial.new_name(), secrets.token_urlsafe(24)
    plant_account(trial, name, password)
    body = {"username": name, "password": password}
    trial.ask("POST", "/v1/admin/accounts", body, expect=["LOGIN_TAKEN"])
    credentials = {"login": name, "password": password}
    session = trial.ask("POST", "/v1/sessions", credentials, expect=[200]).body
    refresh = {"refresh_token": session["refresh_token"]}
    trial.will_delete(
        f"chain#{trial.root.digest('refresh', session['refresh_token'].split('.')[0])}"
    )
    for mine in ("/v1/me", "/v1/me/sessions"):
        trial.ask("GET", mine, expect=[200], bearer=session["token"])
    trial.ask("DELETE", "/v1/me/sessions/none", expect=["NOT_FOUND"], bearer=session["token"])
    trial.ask("POST", "/v1/sessions/refresh", refresh, expect=[200])
    trial.ask("POST", "/v1/sessions/revoke", refresh, expect=[204])
    trial.ask("GET", "/v1/me", expect=["UNAUTHORIZED"], bearer=session["token"])
    path = f"/v1/admin/accounts/{name}"
    trial.ask("GET", f"{path}/sessions", expect=[200])
    # Suspending, securing or deleting it would send the team's backend an event.
    trial.ask("PATCH", path, {"status": "ACTIVE"}, expect=[200])
    for absent in (f"{path}-none", f"{path}-none/sessions", f"{path}/sessions/none"):
        trial.ask("DELETE", absent, expect=["NOT_FOUND"])
    discovery = trial.ask("GET", "/.well-known/openid-configuration", expect=[200]).body
    issuer = jwt.decode(session["token"], options={"verify_signature": False})["iss"]
    require(discovery["issuer"] == issuer, f"Discovery does not name the tokens' issuer, {issuer}.")
    trial.ask("POST", f"{path}-none/secure", expect=["NOT_FOUND"])


def permissions(trial: Trial) -> None:
    """The other operations that can be tried without a trace have what they need."""
    name = trial.new_name()
    address, whose = {"to": f"{name}@example.com"}, {"subject": name}
    trial.will_delete(subject_key(name, trial.root).pk)
    trial.ask("POST", "/v1/admin/authenticators", whose | {"label": name}, expect=[201])
    trial.ask(
        "POST", "/v1/admin/authenticators/check", whose | {"code": "0"}, expect=["WRONG_CODE"]
    )
    trial.ask("POST", "/v1/admin/authenticators/remove", whose, expect=[204])
    if trial.stack.has("Links") or trial.stack.has("Accounts"):
        trial.ask("POST", "/v1/links/confirm", {"token": name}, expect=["LINK_INVALID"])
    status = trial.ask("GET", "/v1/admin/status", expect=[200]).body
    if status["passkey_domain"]:
        trial.ask("POST", "/v1/passkeys/options", expect=[200])
        trial.ask("POST", "/v1/admin/passkeys/options", whose | {"label": name}, expect=[200])
        trial.ask("GET", f"/v1/admin/passkeys?subject={name}", expect=[200])
    if any(route["channel"] == "email" for route in status["routes"]):
        plant_code(trial, name)  # So the send gets as far as its lane, and no further.
        send = address | {"channel": "email", "purpose": PURPOSE}
        trial.ask("POST", "/v1/codes", send, expect=["IDEMPOTENCY_CONFLICT"], key=name)
    trial.ask("POST", "/v1/admin/lookup", address | {"explain": True}, expect=[200])
    trial.ask("POST", "/v1/codes/status", {"status_token": name}, expect=["EXPIRED"])
    trial.ask("POST", "/v1/reports/no.such.provider", expect=["NOT_FOUND"])
    trial.ask("GET", "/v1/admin/key", expect=[200])
    trial.ask("GET", "/console", expect=[200])
    for listed in ("blocks", "stats"):
        trial.ask("GET", f"/v1/admin/{listed}?limit=1", expect=[200])
    for listed, feature in (("accounts", "Accounts"), ("campaigns", "RedeemCodes")):
        if trial.stack.has(feature):
            trial.ask("GET", f"/v1/admin/{listed}?limit=1", expect=[200])
            trial.ask("GET", f"/v1/admin/{listed}/{name}", expect=["NOT_FOUND"])
    if trial.stack.has("Links"):
        trial.ask("GET", f"/v1/admin/links/{name}", expect=["NOT_FOUND"])
    if trial.stack.has("TwilioVerify"):
        _ask_twilios_operations(trial)


def _ask_twilios_operations(trial: Trial) -> None:
    service, sid = f"/v2/Services/VA{secrets.token_hex(16)}", f"VE{secrets.token_hex(16)}"
    for method, path, form in (
        ("GET", f"Verifications/{sid}", None),
        ("POST", f"Verifications/{sid}", {"Status": "canceled"}),
        ("POST", "VerificationCheck", {"VerificationSid": sid, "Code": "0000"}),
    ):
        url, key = f"{trial.stack.url}{service}/{path}", ("smoke", trial.stack.admin_key)
        answer = trial.stack.http.request(method, url, data=form, auth=key)
        require("20404" in answer.text, f"Twilio's {method} {path} answered {answer.status_code}.")


def stream(trial: Trial) -> None:
    """The relay reads the table's stream, and keeps totals."""
    trial.skip_without(
        "RedeemCodes"
    )  # Only their totals leave no trace. `queue` needs the relay too.
    coupon = Coupon(trial, 2)
    coupon.ask(trial.new_name())
    trial.wait_for(
        lambda: trial.ask("GET", coupon.path, expect=[200]).body["held"],
        "the relay has not counted a hold.",
    )


def queue(trial: Trial) -> None:
    """The worker gets its jobs, and finishes them."""
    job = plant_job(trial)
    trial.wait_for(lambda: not trial.table.get(job), "the worker has not finished a job.")
    if trial.stack.has("RedeemCodes"):
        coupon = Coupon(trial, 2)
        coupon.ask(trial.new_name(), seconds=2)
        trial.wait_for(lambda: coupon.uses() == 0, "a lapsed hold has not been freed.")


def events(trial: Trial) -> None:
    """An event reaches the stack's bus."""
    with listening(trial) as has_heard:
        # A new rule takes a moment to apply, and misses the events before that.
        def cause_one_and_listen() -> bool:
            trial.ask("POST", _CHECK, plant_code(trial), expect=[200])
            return has_heard()

        trial.wait_for(cause_one_and_listen, "no event has reached the bus.")


def gateway(trial: Trial) -> None:
    """The gateway's own errors and preflights are what clients expect."""
    http, url = trial.stack.http, trial.stack.url
    for headers in ({}, {"Authorization": "Bearer none"}):
        unknown = http.post(f"{url}/v1/no/such/operation", headers=headers)
        seen = unknown.status_code, unknown.headers.get("content-type"), "NOT_FOUND" in unknown.text
        require(
            seen == (404, "application/problem+json", True), f"An unknown route got {seen[:2]}."
        )
    preflight = http.options(f"{url}/v1/codes", headers={"Origin": "https://example.com"})
    allowed = preflight.headers.get("access-control-allow-headers", "")
    require("Idempotency-Key" in allowed, "A preflight does not allow Idempotency-Key.")


def message(trial: Trial) -> str:
    """A provider takes a code for the address that you name."""
    if trial.to is None:
        raise SkippedError("Name an address of your own with --to.")
    channel = trial.channel or ("email" if "@" in trial.to else "sms")
    send = {"channel": channel, "to": trial.to, "purpose": PURPOSE, "trusted": True}
    sent = trial.ask("POST", "/v1/codes", send, expect=[201]).body
    require(sent["delivery"] == "accepted", "The provider's answer was lost.")

    history, about = History(trial.table), {"reference": sent["reference"]}
    to = Address.email(sent["to"]) if "@" in sent["to"] else Address.phone(sent["to"])
    attempts = history.send_attempts(to.id(trial.root), trial.stack.now())
    taken = next(attempt for attempt in reversed(attempts) if attempt.about == about)
    if taken.provider is None:
        return "This is a test recipient, so nothing was sent."
    took = f"The provider {taken.provider} took the code"
    for refused in (a for a in attempts if a.marker == taken.marker and a is not taken):
        took += f" that {refused.provider} had refused ({refused.reason})"
    if not (taken.will_report or history.tracked("function", [str(taken.provider_id)])):
        return f"{took}. No report will come back; `onetime doctor` says why."
    try:
        report = trial.wait_for(lambda: history.latest_report(taken.provider_id), "")
    except BrokenPromiseError:
        return f"{took}, and no report came back in {PATIENCE} seconds."
    came = f"{took}, and a report came back: {report.fate}"
    came += f" ({report.reason})." if report.reason else "."
    require(report.fate != "failed", came)
    return came


STEPS: dict[str, Callable[[Trial], str | None]] = {
    step.__name__: step
    for step in (
        api,
        codes,
        redemptions,
        accounts,
        permissions,
        stream,
        queue,
        events,
        gateway,
        message,
    )
}


def _the_winner(answers: list[Answer], of_what: str) -> Answer:
    outcomes = dict(Counter(answer.outcome for answer in answers))
    require(
        outcomes == {200: 1, "ALREADY_USED": len(answers) - 1},
        f"Racing uses of {of_what} got {outcomes}.",
    )
    return next(answer for answer in answers if answer.outcome == 200)
