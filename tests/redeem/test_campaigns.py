import pytest

from tests.support.app import at_once, outcomes
from tests.support.calls import SAVE_CAMPAIGN
from tests.support.faults import after, fault

TOMORROW = "2026-03-03T14:20:00Z"


@pytest.mark.parametrize(
    ("fields", "length", "odds"),
    [
        ({"size": 2176}, 6, 1_000_359),
        ({"size": 2177}, 7, 35_996_400),
        ({"size": 2_821_109}, 8, 1_000_000),
        ({"size": 1074, "alphabet": "unambiguous"}, 7, 31_992_307),
        ({"size": 100_000, "min_guess_odds": 1000}, 6, 21_767),
        ({"size": 10, "length": 12}, 12, 36**12 // 10),
        ({"size": 1_000_000, "bound": True}, 6, 36**6),
    ],
)
def test_the_default_length_is_the_shortest_that_is_hard_enough_to_guess(app, fields, length, odds):
    created = app.campaign(**{"alphabet": "base36"} | fields)

    assert (created.status, created["length"], created["guess_odds"]) == (201, length, odds)


def test_a_length_that_is_too_short_is_refused_with_the_one_that_would_do(app):
    refused = app.campaign(size=200_000, length=6)

    assert (refused.status, refused.outcome, refused["length"]) == (409, "TOO_GUESSABLE", 8)
    assert "Use length 8" in refused["detail"]
    assert app.campaign(size=1000, min_guess_odds=10**24).outcome == "TOO_GUESSABLE"


def test_live_unbound_campaigns_share_their_lengths_room(app):
    app.campaign("bound", size=100_000, bound=True)
    app.campaign("first", size=1000, alphabet="base36", expires_at=TOMORROW)

    assert app.campaign("second", size=600, alphabet="unambiguous")["length"] == 7
    app.advance(86400)
    assert app.campaign("third", size=2176, alphabet="base36")["length"] == 6


@pytest.mark.race
def test_simultaneous_campaigns_cannot_overfill_a_length(app):
    replies = at_once(8, lambda number: app.campaign(f"c{number}", size=500, length=6))

    assert outcomes(replies) == {201: 2, "TOO_GUESSABLE": 6}


def test_an_id_is_used_once_even_in_a_race(app):
    with fault(app, SAVE_CAMPAIGN, after(lambda: app.campaign(length=9)), once=True):
        assert app.campaign().outcome == "CAMPAIGN_EXISTS"

    assert app.admin("GET", "/campaigns/spring")["length"] == 9


@pytest.mark.parametrize(
    "fields",
    [
        {"expires_at": "2026-03-02T14:20:00Z"},
        {"expires_at": "2099-01-01T00:00:00"},
        {"benefit": "x" * 5000},
        {"benefit": float("nan")},
        {"id": "a/b"},
        {"method": "sequence"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_campaign_that_cannot_work_is_refused(app, fields):
    refused = app.campaign(**fields)

    assert (refused.status, f"`{next(iter(fields))}" in refused["detail"]) == (422, True)


def test_a_benefit_comes_back_as_it_was_given(app):
    benefit = {"rate": 0.15, "items": ["커피", None], ":now": {"": True}}

    (code,) = app.coupons(benefit=benefit)

    assert app.redeem(code)["benefit"] == app.events()[0]["benefit"] == benefit


def test_an_unknown_campaign_is_not_found(app):
    before = app.stack.items()

    replies = [app.admin("PATCH", "/campaigns/none", {"paused": True}), app.issue(1, "none")]

    assert (outcomes(replies), app.stack.items()) == ({"NOT_FOUND": 2}, before)


def test_the_default_alphabet_has_no_letter_that_looks_like_a_digit(app):
    codes = app.coupons(100)

    assert set("".join(codes)).isdisjoint("ILOU")
    assert app.admin("GET", "/campaigns/spring")["alphabet"] == "unambiguous"


def change(app, name="spring", **changes):
    return app.admin("PATCH", f"/campaigns/{name}", changes)


def test_codes_work_from_the_start_date_on(app):
    first, second = app.coupons(2, starts_at="2026-03-02T14:21:00Z")

    app.advance(59)
    assert app.redeem(first, explain=True)["reason"] == "not_started"
    app.advance(1)
    assert app.redeem(first).status == 201
    assert change(app, starts_at=TOMORROW)["starts_at"] == TOMORROW
    assert app.redeem(second).status == 400
    assert change(app, starts_at=None)["starts_at"] is None
    assert app.redeem(second).status == 201


def test_an_extension_revives_the_codes_and_keeps_their_room(app):
    (code,) = app.coupons(expires_at=TOMORROW)
    app.advance(86400)

    assert change(app, expires_at="2026-03-04T14:20:00Z").status == 200
    assert change(app, expires_at="2026-03-05T14:20:00Z").status == 200  # It is not counted twice.

    app.advance(86400)
    assert app.redeem(code).status == 201
    assert app.campaign("other")["length"] == 7


def test_an_extension_is_refused_once_another_campaign_has_taken_the_room(app):
    (code,) = app.coupons(expires_at=TOMORROW)
    app.advance(86400)
    assert app.campaign("other")["length"] == 6

    refused = change(app, expires_at="2027-01-01T00:00:00Z")

    assert (refused.outcome, "1 in 536,870" in refused["detail"]) == ("TOO_GUESSABLE", True)
    assert app.redeem(code).status == 400


def test_an_extension_and_a_new_campaign_cannot_both_take_the_room(app):
    app.campaign(expires_at=TOMORROW)
    app.advance(86400)

    with fault(app, SAVE_CAMPAIGN, after(lambda: app.campaign("other")), once=True):
        assert change(app, expires_at="2027-01-01T00:00:00Z").outcome == "TOO_GUESSABLE"


def test_an_earlier_end_is_always_taken_and_frees_the_room(app):
    app.campaign()
    app.campaign("lax", min_guess_odds=10, expires_at=TOMORROW)

    assert change(app, expires_at=TOMORROW).status == 200
    app.advance(86400)
    assert app.campaign("next")["length"] == 6


def test_an_extension_does_not_undo_a_pause_that_overtakes_it(app):
    app.campaign(bound=True)

    with fault(app, SAVE_CAMPAIGN, after(lambda: change(app, paused=True)), once=True):
        extended = change(app, expires_at=TOMORROW)

    assert (extended["paused"], extended["expires_at"]) == (True, TOMORROW)


@pytest.mark.parametrize(
    "changes",
    [
        {"expires_at": "2026-03-02T14:20:00Z"},
        {"starts_at": "2099-01-01T00:00:00Z"},
        {"starts_at": "0001-01-01T00:00:00+09:00"},
    ],
)
def test_dates_that_cannot_work_are_refused(app, changes):
    app.campaign()

    replies = [change(app, **changes), app.campaign("other", **changes)]

    assert outcomes(replies) == {"INVALID_REQUEST": 2}
