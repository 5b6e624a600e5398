import pytest

from onetime.core.clock import DAY
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PASSWORD,
    PHONE,
    at_once,
    limits,
    outcomes,
    with_captcha,
)
from tests.support.calls import SAVE_LINK
from tests.support.faults import after, fault

SIGN_UP, RESEND = "/v1/accounts", "/v1/links/resend"


def ask(app, path=SIGN_UP, email=EMAIL, **fields):
    reply = app.post(path, {"email": email, **fields})
    app.drain()
    return reply


def test_the_password_is_chosen_when_confirming(app):
    assert ask(app).status == 202
    token = app.token()

    refusals = [app.confirm(token), *(app.confirm(token, password="x" * n) for n in (11, 129))]
    assert [reply.outcome for reply in refusals] == [
        "PASSWORD_REQUIRED",
        "WEAK_PASSWORD",
        "WEAK_PASSWORD",
    ]
    assert app.confirm(token, password=PASSWORD)["status"] == "VERIFIED"

    me = app.me(app.log_in())
    assert (me["status"], me["email"]) == ("ACTIVE", EMAIL)
    assert [event["account_id"] for event in app.events("account.activated")] == [me["account_id"]]


def test_nobody_can_plant_a_password_on_an_address(app):
    assert app.post(SIGN_UP, {"email": EMAIL, "password": PASSWORD}).status == 422


@pytest.mark.race
def test_twenty_simultaneous_confirmations_make_one_account_and_one_event(app):
    ask(app)
    token = app.token()

    replies = at_once(20, lambda _: app.confirm(token, password=PASSWORD))

    assert outcomes(replies) == {200: 1, "LINK_INVALID": 19}
    assert [len(app.events(f"account.{kind}")) for kind in ("created", "activated")] == [1, 1]


def test_after_a_resend_only_the_new_link_works(app):
    ask(app)
    old = app.token()
    app.advance(DAY - 1)

    ask(app, RESEND)

    assert app.confirm(old, password=PASSWORD).outcome == "LINK_INVALID"
    assert app.confirm(app.token(), password=PASSWORD).status == 200


@pytest.mark.parametrize("path", [SIGN_UP, RESEND])
def test_every_address_gets_the_same_answer_after_the_same_calls(app, path):
    ask(app, email="signing-up@example.com")
    app.admin("POST", "/accounts", {"email": "invited@example.com"})
    app.account(email="active@example.com")
    app.advance(60)
    ask(app, email="over-limit@example.com")
    before = len(app.messages())

    names = ["absent", "signing-up", "invited", "active", "over-limit"]
    replies = [ask(app, path, f"{name}@example.com") for name in names]

    assert all(reply.everything == replies[0].everything for reply in replies)
    assert replies[0].status == 202
    mails = {mail["to"].partition("@")[0]: bool(mail["link"]) for mail in app.messages()[before:]}
    only_for_sign_up = {"absent": True, "active": False} if path == SIGN_UP else {}
    assert mails == {"signing-up": True, "invited": True, **only_for_sign_up}


def test_the_owner_of_an_active_address_is_told_and_not_flooded(app):
    app.account()

    ask(app)
    ask(app)

    assert [mail["subject"] for mail in app.messages()] == [
        "You already have an account with Onetime"
    ]


@pytest.mark.parametrize(("owners", "strangers"), [("ko", "en"), ("en", "ko"), (None, "ko")])
def test_a_stranger_does_not_pick_the_language_of_the_owners_notice(app, owners, strangers):
    app.account(locale=owners)

    ask(app, locale=strangers)

    assert app.messages()[0]["subject"].isascii() == (owners != "ko")


@pytest.mark.parametrize(("owners", "asked_for"), [("ko", "en"), (None, "ko")])
def test_recovery_is_in_the_accounts_language_if_it_has_one(app, owners, asked_for):
    app.account(locale=owners)

    app.post("/v1/recovery/email", {"login": "kim", "locale": asked_for})
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE, "locale": asked_for})
    app.drain()

    assert ["비밀번호" in message["text"] for message in app.messages()] == [True, True]


def test_an_unconfirmed_sign_up_holds_no_address(app):
    ask(app)
    token = app.token()

    app.account()

    assert app.confirm(token, password="the stranger's choice").outcome == "LINK_INVALID"
    assert app.log_in().status == 200


def test_two_first_mails_cannot_both_take_the_place(app):
    app.link()
    app.advance(60)

    with fault(app, SAVE_LINK, after(lambda: app.link("kim@example.org", "user-2")), once=True):
        assert app.link("kim@example.org", "user-3").outcome == "SEND_LIMIT_EXCEEDED"


@pytest.mark.stack(PublicSignUp="false")
def test_sign_up_can_be_closed(app):
    assert (ask(app).outcome, app.messages()) == ("SIGN_UP_CLOSED", [])


@limits(messages_per_source=(1, 1))
def test_only_the_source_counter_answers_openly(app):
    assert [ask(app).outcome for _ in range(2)] == [202, "RATE_LIMITED"]


@with_captcha
@pytest.mark.stack(MailsPerHour="2")
def test_past_half_of_the_budget_a_person_is_asked_for_a_captcha_and_gets_the_mail(app):
    ask(app, email="first@example.com")

    asked = ask(app)
    ask(app, captcha_token=app.solve(asked["action"]))

    assert (asked.outcome, len(app.messages(EMAIL))) == ("CAPTCHA_REQUIRED", 1)


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/accounts", {"email": EMAIL}), ("/v1/recovery/email", {"login": EMAIL})]
)
def test_the_inboxs_owner_takes_a_pending_account_from_whoever_chose_its_password(app, path, body):
    app.account(email_verified=False)
    app.drain()

    app.post(path, body)
    app.drain()
    app.advance(60)
    token = app.token()

    assert app.confirm(token).outcome == "PASSWORD_REQUIRED"
    assert app.confirm(token, password=NEW_PASSWORD).status == 200
    assert app.log_in(PASSWORD).status == 401
    assert app.me(app.log_in(NEW_PASSWORD))["phone"] is None
    app.drain()
    assert app.messages(EMAIL)[-1]["subject"] == "Add your phone number to Onetime again"
    assert app.messages(PHONE) == []


def test_no_number_of_resends_brings_a_planted_password_back(app):
    app.account(email_verified=False)
    for path in ["/v1/accounts", *["/v1/links/resend"] * 22]:
        app.advance(3600)
        app.post(path, {"email": EMAIL})
        app.drain()

    assert app.confirm(app.token()).outcome == "PASSWORD_REQUIRED"


def test_a_strangers_sign_up_costs_no_number_to_an_owner_who_knows_the_password(app):
    app.account(email_verified=False, phone_login=True, status="PENDING_EMAIL_VERIFICATION")
    app.advance(60)
    app.post("/v1/accounts", {"email": EMAIL})

    assert app.confirm(app.token(), password=PASSWORD).status == 200
    assert app.me(app.log_in(PASSWORD, PHONE))["phone"] == PHONE


@pytest.mark.parametrize("mail", ["ok", "refuse"], ids=["waits its turn", "is refused"])
def test_a_planted_password_is_out_although_the_owners_mail_has_not_come(app, mail):
    app.account(email_verified=False)
    earlier = app.token()
    app.faults["email"] = mail
    app.advance(0 if mail == "ok" else 60)

    app.post("/v1/recovery/email", {"login": EMAIL})
    app.drain()

    assert app.confirm(earlier).outcome == "PASSWORD_REQUIRED"
