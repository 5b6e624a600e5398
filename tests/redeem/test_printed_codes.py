"""Chosen codes as shops print them, with the limits that they had in the shop."""

import unicodedata

import pytest

from onetime.core.clock import HOUR, moment
from tests.support.app import START, at_once
from tests.support.faults import after, fault

CLOSING = "dynamodb:TransactWriteItems"


@pytest.fixture
def shared(app):
    app.campaign(method="chosen", max_uses=100)
    return app


def close(app, *codes, campaign="spring"):
    return app.admin("POST", f"/campaigns/{campaign}/codes", {"closed": codes})


@pytest.mark.parametrize(
    ("printed", "typed", "another"),
    [
        ("frühling24", ["FRÜHLING24", "Fru\u0308hling-24"], "fruhling24"),
        ("30%RABATT", ["30％rabatt", "30 % Rabatt"], "30RABATT"),
        ("SPRING_24", ["spring_24"], "SPRING24"),
        ("R&B+2!", ["r&b+2!"], "R&B2!"),
        ("봄맞이할인", ["봄맞이 할인", unicodedata.normalize("NFD", "봄맞이할인")], "봄맞이활인"),
        ("straße5", ["STRASSE5", "STRAẞE5", "Straße5"], "STRASE5"),
        ("İNDİRİM", ["indirim", "İndirim"], "INDIRIN"),
        ("καλοκαίρι", ["ΚΑΛΟΚΑΙΡΙ"], "KALOKAIRI"),
        ("セール２４", ["ｾｰﾙ24"], "セル244"),
        ("ส่วนลด", ["ส่วนลด"], "สวนลด"),
    ],
)
def test_a_code_redeems_in_any_case_and_as_no_other(shared, printed, typed, another):
    assert shared.choose(printed).status == 201

    statuses = [shared.redeem(form, f"u{n}").status for n, form in enumerate([printed, *typed])]

    assert (set(statuses), shared.redeem(another).status) == ({201}, 400)
    assert shared.choose(typed[0]).outcome == "CODE_TAKEN"
    assert shared.revoke(typed[0]).status == 200


def test_a_pattern_gives_secret_codes_away_in_any_script(app):
    app.campaign(method="chosen")

    assert app.choose(*(f"봄맞이할인{n:02}" for n in range(50))).outcome == "TOO_GUESSABLE"
    assert app.choose("봄맞이할인", "frühling24").status == 201


def test_a_codes_own_dates_hold_within_its_campaigns(shared):
    start, end = (moment(START + hours * HOUR).isoformat() for hours in (1, 2))
    shared.choose("SOON", "OPEN", limits=[{"starts_at": start, "expires_at": end}, {}])
    reasons = []

    for seconds in (HOUR - 1, 1, HOUR - 1, 1):
        shared.advance(seconds)
        reasons.append(shared.preview("SOON", explain=True).json.get("reason"))

    assert (reasons, shared.preview("OPEN").status) == (["not_started", None, None, "expired"], 200)
    assert "extend" not in shared.admin("POST", "/lookup", {"redeem_code": "SOON"}).text


@pytest.mark.race
@pytest.mark.parametrize(("own", "campaigns", "uses"), [(2, 100, 2), (100, 2, 2), (5, 1, 1)])
def test_the_lower_limit_on_uses_holds_in_a_race(app, own, campaigns, uses):
    app.campaign(method="chosen", max_uses=campaigns)
    app.choose("WELCOME10", limits=[{"max_uses": own}])

    replies = at_once(8, lambda number: app.redeem("WELCOME10", f"u{number}"))

    assert [reply.status for reply in replies].count(201) == uses


def test_closing_revokes_only_what_was_imported_into_this_campaign(shared):
    shared.campaign("other", method="chosen", max_uses=9)
    shared.choose("ELSEWHERE", campaign="other", keep_revoked=True)
    shared.choose("IMPORTED", keep_revoked=True)
    shared.choose("BYHAND")
    codes = ["ELSEWHERE", "IMPORTED", "BYHAND"]

    assert [close(shared, *codes, "UNKNOWN")["revoked"] for _ in range(2)] == [1, 0]
    assert [shared.preview(code).status for code in codes] == [200, 400, 200]


def test_closing_spares_a_code_that_is_issued_again_meanwhile(shared):
    shared.choose("IMPORTED", keep_revoked=True)

    def issue_again():
        shared.revoke("IMPORTED")
        shared.choose("IMPORTED")

    with fault(shared, CLOSING, after(issue_again), once=True):
        assert close(shared, "IMPORTED")["revoked"] == 0

    assert shared.preview("IMPORTED").status == 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"codes": ["SALE"], "closed": ["GIFT"]}, "alone"),
        ({"codes": ["SALE", "GIFT"], "limits": [{}]}, "for each"),
        ({"codes": ["!!!!"]}, "letters"),
    ],
)
def test_what_cannot_be_meant_is_refused(shared, body, cause):
    assert cause in shared.admin("POST", "/campaigns/spring/codes", body)["detail"]
