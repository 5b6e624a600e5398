"""A notice says what has happened: something was added, changed or removed."""

import pytest

from tests.support.app import CODE_LOGIN, EMAIL, NEW_PASSWORD, PASSWORD, PHONE, ROUTES, US_PHONE


def told(app):
    app.drain()
    return sorted(message["subject"] or message["text"] for message in app.messages())


REMOVED_SMS = "Onetime: this number was removed from your account."


@pytest.mark.parametrize(
    ("before", "change", "notices"),
    [
        ({"phone": None}, {"phone": PHONE}, ["A phone number was added to your Onetime account"]),
        ({}, {"phone": US_PHONE}, [REMOVED_SMS, "Your Onetime phone number was changed"]),
        ({}, {"phone": None}, [REMOVED_SMS, "Your Onetime phone number was removed"]),
        ({}, {"email": "new@example.com"}, ["Your Onetime e-mail address was changed"]),
        ({}, {"email": None}, ["This e-mail address was removed from your Onetime account"]),
    ],
)
def test_an_address(app, before, change, notices):
    app.admin("PATCH", app.account(**before), change)

    assert told(app) == notices


@pytest.mark.parametrize(
    ("password", "notice"),
    [
        (None, "A password was set for your Onetime account"),
        (PASSWORD, "Your Onetime password was changed"),
    ],
)
def test_a_password(app, password, notice):
    app.account(password=password)
    app.post("/v1/recovery/email", {"login": EMAIL})

    app.confirm(app.token(), password=NEW_PASSWORD)

    assert told(app) == sorted([notice, "Reset your Onetime password"])


@pytest.mark.stack(ROUTES.read_text() + CODE_LOGIN)
def test_a_notice_for_a_landline_is_reported_and_not_texted(app):
    def proof():
        app.advance(5)
        return app.proof("+82221234567", channel="voice", purpose="log_in")

    session = app.post("/v1/sessions", {"proof": proof()})
    app.me(session, "/password", login_proof=proof(), new_password=NEW_PASSWORD)

    assert [event["reason"] for event in app.events("delivery.failed")] == ["landline"]
    assert {message["channel"] for message in app.messages()} == {"voice"}


@pytest.mark.stack("[limits]\nreserve_messages_per_address.limit = 1", MailsPerHour="10")
def test_a_notice_that_strangers_recoveries_have_crowded_out_of_the_reserve_waits(app):
    app.account(phone=None)
    thief = app.log_in()
    for number in range(8):
        app.send(f"other{number}@example.com")
    app.post("/v1/recovery/email", {"login": EMAIL})
    app.drain()

    app.me(thief, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)
    assert "Your Onetime password was changed" not in told(app)
    app.advance(3600)

    assert "Your Onetime password was changed" in told(app)


def test_a_pending_accounts_mistyped_address_is_told_nothing(app):
    account = app.account(
        email="typo@example.com", email_verified=False, status="PENDING_EMAIL_VERIFICATION"
    )

    app.admin("PATCH", account, {"email": EMAIL, "status": "ACTIVE", "phone": None})
    app.drain()

    assert [message["to"] for message in app.messages()] == [EMAIL]
