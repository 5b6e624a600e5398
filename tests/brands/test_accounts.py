"""An account remembers its brand, and nobody but the backend chooses another."""

import os
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from onetime_tools import project
from tests.support.app import CODE_LOGIN, EMAIL, NEW_PASSWORD, PASSWORD, PHONE
from tests.support.brands import PARTNER, SHOP, with_brands

pytestmark = with_brands(CODE_LOGIN)
STRANGERS_REQUESTS = [
    ("/v1/recovery/email", {"login": EMAIL}),
    ("/v1/recovery/sms", {"login": EMAIL, "phone": PHONE}),
    ("/v1/accounts", {"email": EMAIL}),
    ("/v1/links/resend", {"email": EMAIL}),
]


def brands_heard(app):
    """Name the brand of each message so far."""
    app.drain()
    traces = {"partner": "Oak Pro|oak.example|=partner|#fee500", "default": "Acorn|#0f766e"}
    return [
        " and ".join(brand for brand, trace in traces.items() if re.search(trace, str(message)))
        for message in app.messages()
    ]


def sign_up(app, brand):
    app.post("/v1/accounts", {"email": EMAIL, "brand": brand})
    return app.token()


@pytest.mark.parametrize(("own", "asked"), [("partner", "default"), ("default", "partner")])
@pytest.mark.parametrize(("verified", "messages"), [(True, 3), (False, 2)])
def test_a_strangers_brand_changes_no_message_to_the_owner(app, own, asked, verified, messages):
    path = app.account(brand=own, email_verified=verified)

    for route, body in STRANGERS_REQUESTS:
        app.advance(60)
        app.post(route, body | {"brand": asked})
        app.drain()

    assert set(brands_heard(app)) == {own}
    assert len(app.messages()) >= messages
    assert app.admin("GET", path)["brand"] == own


@pytest.mark.parametrize(("route", "body"), STRANGERS_REQUESTS)
def test_no_answer_shows_an_account_or_its_brand(app, route, body):
    def answers():
        replies = [app.post(route, body | {"brand": b}) for b in ("default", "partner", "nobody")]
        return [reply.everything for reply in replies]

    before = answers()
    app.account(brand="partner")

    assert answers() == before


def test_a_session_cannot_change_the_brand_of_the_notices(app):
    app.account(brand="partner")
    session, thiefs = app.log_in(), {"brand": "default"}

    app.me(session, "/email", email="thief@example.net", password=PASSWORD, **thiefs)
    app.confirm(app.token("thief@example.net"))
    app.me(session, "/password", current_password=PASSWORD, new_password=NEW_PASSWORD, **thiefs)
    app.drain()

    take_back, password_changed = app.messages(EMAIL)
    assert {take_back["from"], password_changed["from"]} == {PARTNER}
    assert "brand=partner" in take_back["link"]


@pytest.mark.parametrize(("asked", "sender"), [(None, PARTNER), ("default", SHOP)])
def test_the_link_for_a_new_address_opens_in_the_app_that_asked(app, asked, sender):
    app.account(brand="partner")

    app.me(app.log_in(), "/email", email="new@example.com", password=PASSWORD, brand=asked)
    app.drain()

    assert app.messages("new@example.com")[0]["from"] == sender


def test_an_invitation_to_a_phone_logins_address_is_its_accounts(app):
    path = app.account(email_verified=False, phone_login=True)

    app.admin("PATCH", path, {"brand": "partner"})  # While the invitation waits in its queue.

    assert brands_heard(app) == ["partner"]


def test_a_sign_up_gives_its_account_its_brand(app):
    app.confirm(sign_up(app, "partner"), password=PASSWORD)

    assert app.me(app.log_in())["brand"] == "partner"
    assert brands_heard(app) == ["partner"]


def test_a_strangers_later_sign_up_leaves_the_owner_their_link(app):
    owners = sign_up(app, "partner")
    app.advance(60)
    strangers = sign_up(app, "default")

    assert app.confirm(owners, password=PASSWORD)["status"] == "VERIFIED"
    assert app.me(app.log_in())["brand"] == "partner"
    assert app.confirm(strangers, password=NEW_PASSWORD).outcome == "LINK_INVALID"


def test_a_strangers_earlier_sign_up_does_not_stand_in_for_the_owners(app):
    sign_up(app, "default")

    sign_up(app, "partner")
    assert brands_heard(app) == ["default"]  # The inbox's pace is one for all brands.
    app.advance(60)

    assert brands_heard(app) == ["default", "partner"]


def test_a_strangers_sign_ups_do_not_use_up_the_owners_turn_nor_double_the_pace(app):
    for brand in ["default"] * 5 + ["partner", "partner", "default", "partner"]:
        sign_up(app, brand)
        app.advance(60)

    assert brands_heard(app) == ["default"] * 5 + ["partner"]


@pytest.mark.parametrize("asked", [None, "default", "partner"])
def test_a_resend_repeats_the_brand_of_the_sign_up(app, asked):
    sign_up(app, "partner")
    app.advance(60)

    app.post("/v1/links/resend", {"email": EMAIL, "brand": asked})

    assert brands_heard(app) == ["partner", "partner"]


def test_a_resend_from_the_owners_app_is_not_turned_by_a_strangers_sign_up(app):
    for brand in ("partner", "default"):
        sign_up(app, brand)
        app.advance(60)

    app.post("/v1/links/resend", {"email": EMAIL, "brand": "partner"})

    assert brands_heard(app)[-1] == "partner"


def test_within_a_brand_only_the_newest_sign_up_works(app):
    older = sign_up(app, "partner")
    app.advance(60)
    sign_up(app, "partner")

    assert app.confirm(older, password=PASSWORD).outcome == "LINK_INVALID"


def test_a_teams_newer_link_ends_the_earlier_one_of_any_brand(app):
    app.link(brand="partner")
    older = app.token()
    app.advance(60)
    app.link()
    app.drain()

    assert app.confirm(older).outcome == "LINK_INVALID"


def test_a_first_login_by_code_sets_the_brand_and_any_brands_proof_logs_in_later(app):
    for brand in ("partner", "default"):
        app.advance(5)
        session = app.post("/v1/sessions", {"proof": app.proof(purpose="log_in", brand=brand)})

        assert app.me(session)["brand"] == "partner"


def test_the_backend_changes_the_brand_and_null_takes_it_back(app):
    path = app.account()

    assert app.admin("PATCH", path, {"brand": "partner"})["brand"] == "partner"
    assert app.admin("PATCH", path, {"claims": {"a": 1}})["brand"] == "partner"
    app.post("/v1/recovery/email", {"login": EMAIL})

    assert brands_heard(app) == ["partner"]
    assert app.admin("PATCH", path, {}, key="k")["brand"] == "partner"
    assert app.admin("PATCH", path, {"brand": None}, key="k").outcome == "IDEMPOTENCY_CONFLICT"
    assert app.admin("PATCH", path, {"brand": None})["brand"] == "default"


def test_an_accounts_authenticator_is_issued_by_its_brand_in_its_language(app):
    app.account(brand="partner", locale="ko")

    uri = app.offer_authenticator(app.log_in())["uri"]

    assert parse_qs(urlsplit(uri).query)["issuer"] == ["오크 프로"]


def test_an_account_whose_brand_has_left_the_policy_still_recovers(app):
    app.account(brand="partner")
    os.environ["POLICY_PATH"] = str(project.POLICY)
    app.stack.cold_start()

    app.post("/v1/recovery/email", {"login": EMAIL})

    assert app.confirm(app.token(), password=NEW_PASSWORD)["status"] == "VERIFIED"
    assert app.messages()[0]["from"] == "Onetime <verify@example.com>"


@pytest.mark.stack('[brands.partner]\nname = "Zqyvexmarkt"')
def test_a_brands_name_makes_a_weak_password(app):
    made = app.admin("POST", "/accounts", {"username": "kim", "password": "Zqyvexmarkt2026"})

    assert made.outcome == "WEAK_PASSWORD"
