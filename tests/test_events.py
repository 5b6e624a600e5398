"""Every file in events/ takes its function down the success path, from a cold start.

The ids and tokens in the files belong to no stack. So each operation that needs one is given its
own, in a field that the file already has. An operation that is not listed runs on an empty stack.
"""

import importlib
import json

import pytest

from onetime_tools import project
from onetime_tools.local.template import WITH_EVERY_FUNCTION, Template
from tests.support.app import EMAIL, PHONE, with_captcha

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


PREPARE = {
    "change_email": session,
    "change_password": session,
    "change_phone": lambda app: (
        session(app) | {"proof": app.proof("+821099998888", purpose="change_phone")}
    ),
    "check_code": lambda app: {
        "verification_id": app.send()["verification_id"],
        "code": app.code(),
    },
    "confirm_link": sign_up,
    "consume_proof": lambda app: {"proof": app.proof(purpose="sign_up")},
    "delete_account": account,
    "get_account": account,
    "get_campaign": campaign,
    "get_link": lambda app: {"link_id": app.link()["link_id"]},
    "get_me": session,
    "issue_codes": campaign,
    "lift_block": lambda app: {"block_id": app.block("BR")["id"]},
    "log_in": existing_account,
    "recover_by_email": existing_account,
    "recover_by_sms": existing_account,
    "redeem_code": coupon,
    "refresh_session": refresh_token,
    "resend_link": waiting_sign_up,
    "revoke_code": coupon,
    "revoke_session": refresh_token,
    "update_account": account,
    "update_campaign": campaign,
}


def event_of(operation):
    return json.loads((project.ROOT / "events" / f"{operation}.json").read_text())


def run_cold(app, operation, event):
    app.stack.cold_start()
    return app.stack.invoke(operation, event)[0]


@with_captcha
@pytest.mark.parametrize("operation", [name for name, f in FUNCTIONS.items() if f.route])
def test_an_endpoint_succeeds(app, operation):
    event, body = event_of(operation), json.loads(event_of(operation)["body"] or "{}")
    for name, value in PREPARE.get(operation, nothing)(app).items():
        (part,) = [p for p in (body, event["headers"], event["pathParameters"] or {}) if name in p]
        part[name] = value
    event["body"] = event["body"] and json.dumps(body)
    messages = len(app.messages())

    result = run_cold(app, operation, event)
    app.drain()

    assert (
        result["statusCode"] == importlib.import_module(FUNCTIONS[operation].module).handler.status
    )
    assert result["statusCode"] != 202 or len(app.messages()) == messages + 1


@pytest.mark.parametrize("operation", ["relay_stream", "run_jobs"])
def test_the_outboxs_functions_get_a_mail_sent(app, operation):
    text = json.dumps(event_of(operation))
    event = json.loads(text.replace("9d1b6c0e4f7a42d3b58e0c6a1f2d7e93", invitation(app)))
    list(app.stack.sources.stream.read())  # So that only the event can pass the job on.

    assert run_cold(app, operation, event) == {"batchItemFailures": []}
    app.drain()
    assert len(app.messages(EMAIL)) == 1


@pytest.mark.parametrize(
    ("operation", "to", "channel"),
    [
        ("record_mail_feedback", EMAIL, "email"),
        ("record_sms_feedback", PHONE, "sms"),
        ("record_phone_feedback", PHONE, "sms"),
    ],
)
def test_a_report_becomes_an_event(app, operation, to, channel):
    app.faults[channel] = "timeout"  # The message's id is lost, so the file's may be its own.
    app.send(to)
    app.stack.providers.reports.clear()

    run_cold(app, operation, event_of(operation))

    assert [event["channel"] for event in app.events("delivery.failed")] == [channel]


def test_those_are_all_of_the_workers():
    workers = {name for name, function in FUNCTIONS.items() if not function.route}

    assert workers == {
        "relay_stream",
        "run_jobs",
        "record_mail_feedback",
        "record_sms_feedback",
        "record_phone_feedback",
    }
