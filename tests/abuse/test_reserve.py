"""The last fifth of a budget is out of strangers' reach."""

import pytest

from onetime_tools.local.provision import ADMIN_KEY
from tests.abuse.test_limits import budget_spent, mailbox, scattered
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, outcomes, with_captcha
from tests.support.calls import Named
from tests.support.faults import fault, outage


@pytest.mark.parametrize(
    "budget",
    [
        pytest.param(name, marks=pytest.mark.stack(**{name: "20"}))
        for name in ("SmsPerHour", "SmsPerDay")
    ],
)
def test_it_is_kept_for_trusted_sends_recipient_tokens_recovery_and_notices(app, budget):
    account, token = app.account(), app.check(app.send())["recipient_token"]
    assert outcomes(app.send(scattered(n)) for n in range(20)) == {201: 15, "RATE_LIMITED": 5}

    with_token = app.send(recipient_token=token)
    assert with_token.status == 201
    assert len(with_token.table_calls) <= 4
    assert app.send(bearer=ADMIN_KEY)["reason"] == "budget"
    assert app.send(bearer=ADMIN_KEY, trusted=True).status == 201
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()
    app.admin("PATCH", account, {"phone": None})

    assert (app.events("delivery.failed"), len(app.messages(PHONE))) == ([], 5)
    assert app.send(scattered(30), bearer=ADMIN_KEY, trusted=True).outcome == "RATE_LIMITED"


@pytest.mark.stack(MailsPerHour="10")
def test_no_mail_to_an_address_of_a_strangers_choosing_comes_out_of_it(app):
    app.account()
    for number in range(8):
        app.send(mailbox(number))

    app.post("/v1/accounts", {"email": mailbox(8)})
    app.me(app.log_in(), "/email", email=mailbox(9), password=PASSWORD)
    app.post("/v1/accounts", {"email": mailbox(10)}, bearer=ADMIN_KEY)
    app.link(mailbox(11))
    app.account(username=None, email=mailbox(12), email_verified=False)
    app.post("/v1/recovery/email", {"login": "kim"})

    token = app.token(EMAIL)
    assert len(app.messages()) == 9
    assert app.confirm(token, password=NEW_PASSWORD).status == 200


@pytest.mark.stack(SmsPerDay="65")
def test_unless_it_is_trusted_one_address_takes_ten_a_day_from_it(app):
    app.account()

    def verify(**more):
        app.advance(5)
        sent = app.send(**more, ip="192.0.2.1")
        return app.check(sent) if sent.status == 201 else sent

    token = verify()["recipient_token"]
    assert outcomes(verify(recipient_token=token) for _ in range(11)) == {200: 11}  # Not from it.
    assert outcomes(app.send(scattered(n)) for n in range(41)) == {201: 40, "RATE_LIMITED": 1}

    assert outcomes(verify(recipient_token=token) for _ in range(12)) == {
        200: 10,
        "RATE_LIMITED": 2,
    }
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    assert len(app.events("delivery.failed")) == 1
    assert (budget_spent(app), verify(bearer=ADMIN_KEY, trusted=True).status) == (62, 200)


@with_captcha
@pytest.mark.stack(SmsPerHour="5")
def test_a_captcha_does_not_open_it_and_a_recipient_token_needs_none(app):
    token = app.check(app.send())["recipient_token"]

    solved = [app.send(scattered(n), captcha_token=app.solve("send_code")) for n in range(4)]

    assert [reply.outcome for reply in solved] == [201, 201, 201, "RATE_LIMITED"]
    assert app.send(scattered(5)).outcome == "RATE_LIMITED"
    assert app.send(recipient_token=token).status == 201


@pytest.mark.stack(MailsPerHour="5")
def test_a_worker_that_could_not_reserve_gives_nothing_back(app):
    app.account()
    for number in range(4):
        app.send(f"user{number}@example.com")
    app.post("/v1/recovery/email", {"login": "kim"})
    reserving = Named("dynamodb:TransactWriteItems", b":limit_")

    with fault(app, reserving, outage):
        app.drain()

    shares = [item for item in app.stack.items() if item["pk"].startswith("limit#reserve")]
    assert (len(app.messages()), shares) == (4, [])
