"""The files in events/, each made ready to take its function down the success path.

Their ids and tokens belong to no stack. So each operation that needs one is given its own, in a
field that the file already has. An operation that is not listed runs on an empty stack.
"""

import json
from urllib.parse import parse_qsl, urlencode

from onetime_tools import project
from onetime_tools.local.template import WITH_EVERY_FUNCTION, Template
from tests.support.app import EMAIL, ROUTES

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
    return {"Authorization": f"Bearer {app.log_in()['token']}"}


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
    return {"Authorization": f"Bearer {opened['token']}", "code": code}


def own_authenticator(app):
    app.account()
    opened = app.log_in()
    return {
        "Authorization": f"Bearer {opened['token']}",
        "code": app.add_authenticator(opened)[1][0],
    }


def subjects_authenticator(app):
    enrolment = app.admin("POST", "/authenticators", {"subject": "user-1042", "label": "kim"})
    return {"code": app.totp(enrolment)}


def twilio_verification(app):
    event = event_of("start_verification")
    app.stack.invoke("start_verification", event)
    return {}


PREPARE = {
    "add_my_authenticator": proof_on_file,
    "confirm_my_authenticator": offered_authenticator,
    "remove_my_authenticator": own_authenticator,
    "check_authenticator": subjects_authenticator,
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
