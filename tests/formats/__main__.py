"""Saves a table of everything that Onetime stores, with the secrets that its users would hold.

Usage: python -m tests.formats NUMBER, once for each new format. A saved file is never changed.
"""

import json
import logging
import sys
from pathlib import Path

import bcrypt

from onetime.core import telemetry
from onetime.core.building import built
from onetime.core.keys import RootKey
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.stack import local_stack
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    US_PHONE,
    App,
    StoppedClock,
    codes_in,
)
from tests.support.passkeys import Device


def fill(app):
    held = {}
    app.account()
    held["session"] = app.log_in().json
    for _ in range(4):
        app.log_in("a wrong guess", "nobody")
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.post("/v1/recovery/email", {"login": "kim"})
    held["reset_token"], held["temporary_password"] = app.token(), app.code(PHONE)
    app.post("/v1/accounts", {"email": "new@example.com"})
    held["sign_up_token"] = app.token("new@example.com")
    held["team_link"] = app.link("team@example.com", key="link-key").json
    held["team_token"] = app.token("team@example.com")

    held["spent_proof"] = app.proof("spent@example.com")
    app.admin("POST", "/proofs/consume", {"proof": held["spent_proof"], "purpose": "verify"})
    app.send(EMAIL)
    held["older_code"] = app.code(EMAIL)
    app.advance(5)
    held["sent"], held["code"] = app.send(EMAIL, key="send-key").json, app.code(EMAIL)
    app.guess_wrong(held["sent"])

    app.campaign(method="ff1", max_per_subject=1, alphabet="base36")
    held["ff1_codes"] = codes_in(app.issue(3, key="batch-key"))
    held["redemption"] = app.redeem(held["ff1_codes"][0], key="redeem-key").json
    app.campaign("bound", bound=True, alphabet="unambiguous")
    held["bound_code"] = codes_in(
        app.issue(campaign="bound", bindings=[{"subject": "owner"}], key="bound-key")
    )[0]
    held["since_format_2"] = fill_lanes_and_retries(app)
    held["since_format_4"] = fill_bound_codes_and_imports(app)
    held["since_format_5"] = fill_checkouts_and_authenticators(app)
    held["since_format_6"] = fill_commits_and_replacing_links(app)
    held["since_format_7"] = fill_devices_and_sources(app) | fill_a_stolen_account(app)
    held["since_format_7"] |= fill_what_moved_in(app) | fill_a_failed_call(app)
    held["since_format_7"] |= fill_passkeys(app) | fill_a_brand(app)
    held["since_format_3"] = fill_blocks_allowances_and_counts(app)
    app.post("/v1/accounts", {"email": "queued@example.com"})  # Its job is still to run.
    return held


def fill_lanes_and_retries(app):
    held = {"recipient_token": app.check(app.send(PHONE))["recipient_token"]}
    held["token_sent"] = app.send(PHONE, recipient_token=held["recipient_token"]).json
    held["token_code"] = app.code(PHONE)
    held["backend_sent"] = app.send(PHONE, purpose="payment", bearer=ADMIN_KEY).json
    held["backend_code"] = app.code(PHONE)

    phone = "+821099998888"
    app.account(username="lee", email="lee@example.com", phone=phone)
    app.post("/v1/recovery/email", {"login": "lee"})
    held["used_link"] = app.token("lee@example.com")
    held["confirmation"] = app.confirm(held["used_link"], password=NEW_PASSWORD, key="k").json
    held["used_refresh"] = {"refresh_token": app.log_in(NEW_PASSWORD, "lee")["refresh_token"]}
    held["refreshed"] = app.post("/v1/sessions/refresh", held["used_refresh"], key="k").json
    app.post("/v1/recovery/sms", {"login": "lee", "phone": phone})
    app.drain()
    held["used_password"] = app.code(phone)
    app.log_in(held["used_password"], "lee")
    return held


def fill_blocks_allowances_and_counts(app):
    app.admin("POST", "/blocks", {"target": "@blocked.example.com", "seconds": 3600})
    for number in range(11):
        app.send(f"+8210777700{number:02}")
    held = {"call": app.send(US_PHONE, channel="voice").json, "call_code": app.code(US_PHONE)}
    app.drain()
    return held | {name: app.admin("GET", f"/{name}").json for name in ("blocks", "stats")}


def fill_bound_codes_and_imports(app):
    held = {"payer": "+821055550001", "caller": "+821066660001"}
    bound = {"purpose": "payment", "reference": "order-1", "about": "Pay 5 to Acme"}
    app.send(held["payer"], bearer=ADMIN_KEY, **bound)
    held["payment_code"] = app.code(held["payer"])
    started = app.twilio("Verifications", To=held["caller"], Channel="sms", Amount="5", Payee="A")
    held["sid"], held["twilio_code"] = started["sid"], app.code(held["caller"])
    app.link("back@example.com", "user-2", return_url="http://localhost/welcome")
    held["returning_link"] = app.token("back@example.com")
    foreign = bcrypt.hashpw(b"an old password", bcrypt.gensalt(4)).decode()
    app.admin("POST", "/accounts", {"username": "moved", "password_hash": foreign})
    return held


def fill_checkouts_and_authenticators(app):
    app.campaign("shared", method="chosen", max_uses=3)
    app.choose("WELCOME10", campaign="shared")
    held = {"hold": app.hold("WELCOME10", "a", order_id="o-1", key="hold-key").json}
    held["grant"], held["lapsing"] = (
        app.redeem("WELCOME10", "b").json,
        app.hold("WELCOME10", "c").json,
    )
    app.campaign("list", method="chosen")
    app.choose(*(f"GIFT{number:08}" for number in range(9)), campaign="list")

    held["phone"] = "+821044440001"
    proofs = (app.proof(held["phone"], purpose="log_in", bearer=b) for b in (None, ADMIN_KEY))
    session = app.post("/v1/sessions", {"proof": next(proofs)})
    enrolment = app.me(session, "/authenticator", login_proof=next(proofs))
    confirmed = app.me(session, "/authenticator/confirm", code=app.totp(enrolment))
    held |= {"session": session.json, "uri": enrolment["uri"], **confirmed.json}

    whose = {"subject": "user-1"}
    held["subjects"] = app.admin("POST", "/authenticators", whose | {"label": "kim"}).json
    del held["subjects"]["qr_svg"]
    app.admin("POST", "/authenticators/check", whose | {"code": app.totp(held["subjects"])})
    app.admin("POST", "/authenticators/check", whose | {"code": "12345"})
    return held


def fill_devices_and_sources(app):
    held = {"phone": "+821033330001", "source": "192.0.2.1", "tokens": []}
    tokens = []
    for _ in range(2):
        app.advance(5)
        tokens.append(app.check(app.send(held["phone"]))["recipient_token"])
    for token in tokens:
        app.advance(5)
        held["tokens"].append(
            app.check(app.send(held["phone"], recipient_token=token))["recipient_token"]
        )
    for number in range(3):
        app.send(f"+8210{4500 + number}0000", ip=held["source"])
    return held


def fill_a_stolen_account(app):
    email, thiefs = "robbed@example.com", "thief@example.net"
    path = app.account(username=None, email=email, phone=None)
    app.me(app.log_in(login=email), "/email", email=thiefs, password=PASSWORD)
    app.confirm(app.token(thiefs))
    return {"stolen": path, "settled_email": email, "take_back_link": app.token(email)}


def fill_what_moved_in(app):
    secret = "JBSWY3DPEHPK3PXP" * 2
    person = {"account_id": "old|1", "username": "arrived", "password": PASSWORD}
    app.admin("POST", "/accounts", person | {"totp_secret": secret, "imported": "once"})
    app.campaign("printed", method="chosen", max_uses=9)
    app.choose("Frühling_24", campaign="printed", limits=[{"max_uses": 1}], keep_revoked=True)
    return {"imported_app": f"otpauth://totp/-?secret={secret}"}


def fill_passkeys(app):
    email = "keys@example.com"
    app.account(username=None, email=email, phone=None, claims={"role": "admin"})
    device, first = Device(), app.log_in(login=email)
    offer = app.me(first, "/passkeys/options", owner_proof=app.proof(email, purpose="owner"))
    app.me(first, "/passkeys", credential=device.make(offer))
    spent = app.passkey_answer(device)
    session = app.post("/v1/sessions", {"passkey": spent}, headers={"User-Agent": "A phone"})
    return {
        "passkeys": [device.saved(), app.add_subjects_passkey().saved()],
        "spent_answer": spent,
        "open_challenge": app.post("/v1/passkeys/options").json,
        "passkeys_session": session.json,
    }


def fill_a_brand(app):
    email, brand = "partners@example.com", {"brand": "partner"}
    app.post("/v1/accounts", {"email": email} | brand, ip="192.0.2.90")
    link, sent = app.token(email), app.send(email, ip="192.0.2.90", **brand)
    return {"brands": {"link": link, "sent": sent.json, "code": app.code(email)}}


def fill_a_failed_call(app):
    app.faults["voice"] = "drop"
    sent = app.send("+12025559876", channel="voice")
    app.faults["voice"] = "ok"
    return {"status_token": sent["status_token"], "report": app.stack.providers.reports.pop()}


def fill_commits_and_replacing_links(app):
    held = {"code": app.coupons(name="committed")[0], "email": "planted@example.com"}
    app.commit(app.hold(held["code"], "d"))
    pending = {"status": "PENDING_EMAIL_VERIFICATION", "password": NEW_PASSWORD}
    app.admin("POST", "/accounts", pending | {"email": held["email"]})
    app.post("/v1/accounts", {"email": held["email"]})
    return held | {"link": app.token(held["email"])}


with local_stack(clock=StoppedClock(), policy=Path(__file__).with_name("policy.toml")) as stack:
    telemetry.logger().setLevel(logging.ERROR)
    saved = {"held_by_users": fill(App(stack)), "now": stack.clock.now()}
    saved["secrets"] = {"ROOT_SECRET": built(RootKey).secret}
    signing = wire.client("secretsmanager").get_secret_value(
        SecretId=stack.environment["SIGNING_SECRET"]
    )
    saved["secrets"]["SIGNING_SECRET"] = json.loads(signing["SecretString"])["key"]
    saved["items"] = sorted(stack.items(), key=lambda item: (item["pk"], item["sk"]))
with Path(__file__).with_name(f"format-{int(sys.argv[1])}.json").open("x") as file:
    json.dump(saved, file, indent=1, sort_keys=True)
