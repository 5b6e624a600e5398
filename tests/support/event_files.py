"""The files in events/, each made ready to take its function down the success path.

Their ids and tokens belong to no stack. So each operation that needs one is given its own, in a
field that the file already has. An operation that is not listed runs on an empty stack.
"""

import json
from urllib.parse import parse_qsl, urlencode

from onetime_tools import project
from onetime_tools.local.template import WITH_EVERY_FUNCTION, Template
from tests.support.app import EMAIL, ROUTES, claims_in
from tests.support.passkeys import Device

FUNCTIONS = Template("", WITH_EVERY_FUNCTION).functions


def nothing(app):
    return {}


def account(app):
    return {"account_id": app.account().rpartition("/")[2]}


def existing_account(app):
    app.account()
    return {}


def session(app):
    app.account()
    return bearer(app.log_in())


def refresh_token(app):
    app.account()
    return {"refresh_token": app.log_in()["refresh_token"]}


def campaign(app):
    return {"campaign_id": app.campaign()["id"]}


def coupon(app):
    return {"code": app.coupons()[0]}


def held_coupon(app):
    return {"redemption_id": app.hold(app.coupons()[0])["redemption_id"]}


def sign_up(app):
    app.post("/v1/accounts", {"email": EMAIL})
    return {"token": app.token()}


def waiting_sign_up(app):
    sign_up(app)
    app.advance(60)
    return {}


def invitation(app):
    app.account(email_verified=False)
    (job,) = [item for item in app.stack.items() if item["pk"].startswith("job#")]
    return job["id"]


def proof_on_file(app):
    return session(app) | {"proof": app.proof(EMAIL, purpose="add_authenticator")}


def offered_authenticator(app):
    app.account()
    opened = app.log_in()
    code = app.totp(app.offer_authenticator(opened))
    return bearer(opened) | {"code": code}


def own_authenticator(app):
    app.account()
    opened = app.log_in()
    return bearer(opened) | {"code": app.add_authenticator(opened)[1][0]}


def subjects_authenticator(app):
    enrolment = app.admin("POST", "/authenticators", {"subject": "user-1042", "label": "kim"})
    return {"code": app.totp(enrolment)}


def bearer(opened):
    return {"Authorization": f"Bearer {opened['token']}"}


def owners_proof(app):
    return session(app) | {"owner_proof": app.proof(EMAIL, purpose="owner")}


def own_session(app):
    app.account()
    opened = app.log_in()
    return bearer(opened) | {"session_id": claims_in(opened)["sid"]}


def offered_passkey(app):
    app.account()
    opened = app.log_in()
    return bearer(opened) | {"credential": Device().make(app.offer_passkey(opened))}


def own_passkey(app):
    app.account()
    opened = app.log_in()
    return bearer(opened) | {"passkey_id": app.add_passkey(opened).id}


def subjects_offered_passkey(app):
    offer = app.admin("POST", "/passkeys/options", {"subject": "user-1042", "label": "kim"})
    return {"credential": Device().make(offer)}


def subjects_passkey(app):
    app.add_subjects_passkey()
    return {}


def twilio_verification(app):
    event = event_of("start_verification")
    app.stack.invoke("start_verification", event)
    return {}


PREPARE = {
    "add_my_authenticator": proof_on_file,
    "confirm_my_authenticator": offered_authenticator,
    "remove_my_authenticator": own_authenticator,
    "check_authenticator": subjects_authenticator,
    "offer_my_passkey": owners_proof,
    "add_my_passkey": offered_passkey,
    "list_my_passkeys": session,
    "rename_my_passkey": own_passkey,
    "remove_my_passkey": lambda app: (
        own_passkey(app) | {"owner_proof": app.fresh_proof(EMAIL, "owner")}
    ),
    "add_passkey": subjects_offered_passkey,
    "check_passkey": lambda app: {"credential": app.passkey_answer(app.add_subjects_passkey())},
    "list_passkeys": subjects_passkey,
    "remove_passkeys": subjects_passkey,
    "list_my_sessions": session,
    "end_my_session": own_session,
    "end_my_sessions": session,
    "list_sessions": account,
    "end_session": lambda app: account(app) | {"session_id": claims_in(app.log_in())["sid"]},
    "end_sessions": account,
    "delete_me": owners_proof,
    "check_verification": lambda app: twilio_verification(app) | {"Code": app.code()},
    "fetch_verification": twilio_verification,
    "update_verification": twilio_verification,
    "change_email": session,
    "change_password": session,
    "change_phone": lambda app: (
        session(app) | {"proof": app.proof("+821099998888", purpose="change_phone")}
    ),
    "check_code": lambda app: {
        "verification_id": app.send()["verification_id"],
        "code": app.code(),
    },
    "cancel_redemption": held_coupon,
    "commit_redemption": held_coupon,
    "confirm_link": sign_up,
    "consume_proof": lambda app: {"proof": app.proof(purpose="sign_up")},
    "delete_account": account,
    "get_account": account,
    "get_campaign": campaign,
    "get_code_status": lambda app: {"status_token": app.send()["status_token"]},
    "get_link": lambda app: {"link_id": app.link()["link_id"]},
    "get_me": session,
    "issue_codes": campaign,
    "lift_block": lambda app: {"block_id": app.block("BR")["id"]},
    "log_in": existing_account,
    "preview_code": coupon,
    "recover_by_email": existing_account,
    "recover_by_sms": existing_account,
    "redeem_code": coupon,
    "refresh_session": refresh_token,
    "release_redemption": held_coupon,
    "resend_link": waiting_sign_up,
    "revoke_code": coupon,
    "revoke_session": refresh_token,
    "secure_account": account,
    "update_account": account,
    "update_campaign": campaign,
}


def policy_for(operation):
    """A callback needs its provider in a route."""
    return ROUTES if operation == "receive_reports" else None


def event_of(operation):
    return json.loads((project.ROOT / "events" / f"{operation}.json").read_text())


def prepared_event(app, operation):
    event = event_of(operation)
    is_form = event["path"].startswith("/v2/")
    body = dict(parse_qsl(event["body"])) if is_form else json.loads(event["body"] or "{}")
    for name, value in PREPARE.get(operation, nothing)(app).items():
        (part,) = [p for p in (body, event["headers"], event["pathParameters"] or {}) if name in p]
        part[name] = value
    event["body"] = event["body"] and (urlencode if is_form else json.dumps)(body)
    return event
