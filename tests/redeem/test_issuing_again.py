"""Chosen codes that are lost to another request, or revoked and issued again."""

import pytest

from tests.journeys.audit import audit_redemptions
from tests.support.calls import GIVE_BACK_ROOM, GRANT, REPLACE_CODE, REVOKE, STORE_CODES
from tests.support.faults import after, fault, never_answered

CODE = "WELCOME10"
ONE_USE_AND_MANY = pytest.mark.parametrize("uses", [1, 3])


def campaigns(app, uses=3, size=1):
    for name in ("spring", "summer", "autumn"):
        app.campaign(name, method="chosen", size=size, max_uses=uses, benefit=name)


def move(app, to="summer"):
    app.revoke(CODE)
    return app.choose(CODE, campaign=to)


def issued_and_remaining(app, campaign="spring"):
    view = app.admin("GET", f"/campaigns/{campaign}")
    return view["issued"], view["remaining"]


def test_the_loser_of_a_race_gives_back_its_room_once(app):
    campaigns(app, size=2)

    with (
        fault(app, STORE_CODES, after(lambda: app.choose(CODE, campaign="summer")), once=True),
        fault(app, GIVE_BACK_ROOM, never_answered, once=True),
    ):
        app.choose("MINE", CODE, key="k")
    app.revoke(CODE)

    assert app.choose("MINE", CODE, key="k")["codes"] == [CODE]
    assert issued_and_remaining(app) == (1, 1)


def test_the_loser_is_told_when_its_own_campaign_has_won(app):
    campaigns(app, size=2)

    with fault(app, STORE_CODES, after(lambda: app.choose(CODE)), once=True):
        assert app.choose(CODE)["in_this_campaign"] == [CODE]

    assert issued_and_remaining(app) == (1, 1)


@ONE_USE_AND_MANY
@pytest.mark.parametrize(("to", "left_behind"), [("spring", (1, 0)), ("summer", (0, 1))])
def test_a_code_that_was_revoked_unused_can_be_issued_again(app, uses, to, left_behind):
    campaigns(app, uses)
    app.choose(CODE)
    app.cancel(app.hold(CODE))

    assert move(app, to).status == 201

    assert [app.redeem(CODE, f"user-{n}")["benefit"] for n in range(uses)] == [to] * uses
    assert app.redeem(CODE, "one-too-many").outcome == "CODE_INVALID"
    assert (issued_and_remaining(app), issued_and_remaining(app, to)) == (left_behind, (1, 0))
    app.drain()
    audit_redemptions(app.stack.items())


def test_a_long_list_can_move_from_several_campaigns(app):
    campaigns(app, size=100)
    codes = [f"SALE{number}" for number in range(100)]
    app.choose(*codes[:50])
    app.choose(*codes[50:], campaign="summer")
    for code in (codes[0], codes[50]):
        app.revoke(code)

    fresh = [f"GIFT{number}" for number in range(98)]

    assert app.choose(codes[0], codes[50], *fresh, campaign="autumn").status == 201
    assert [issued_and_remaining(app, name) for name in ("summer", "autumn")] == [
        (49, 51),
        (100, 0),
    ]


@ONE_USE_AND_MANY
@pytest.mark.parametrize("use", ["hold", "redeem"])
def test_a_revoked_code_that_is_held_or_redeemed_stays_taken(app, uses, use):
    campaigns(app, uses)
    app.choose(CODE)
    getattr(app, use)(CODE)

    assert move(app).outcome == "CODE_TAKEN"


def test_a_generated_code_is_never_issued_again(app):
    campaigns(app)
    (code,) = app.coupons(name="printed")
    app.revoke(code)

    assert app.choose(code).outcome == "CODE_TAKEN"


def test_an_import_can_keep_its_own_revoked_codes_revoked(app):
    campaigns(app)
    app.choose(CODE)
    app.revoke(CODE)

    assert app.choose(CODE, keep_revoked=True)["in_this_campaign"] == [CODE]
    assert app.choose(CODE, keep_revoked=True, campaign="summer").status == 201
    app.revoke(CODE)
    assert app.choose(CODE, keep_revoked=True).outcome == "CODE_TAKEN"
    assert app.choose(CODE).status == 201


@pytest.mark.parametrize("loser", ["spring", "summer"])
def test_of_two_that_issue_a_revoked_code_one_gets_it(app, loser):
    campaigns(app)
    app.choose(CODE)
    app.revoke(CODE)

    with fault(app, STORE_CODES, after(lambda: app.choose(CODE, campaign="autumn")), once=True):
        assert app.choose(CODE, campaign=loser).outcome == "CODE_TAKEN"

    assert issued_and_remaining(app, loser) == (0, 1)


def test_a_replacement_that_is_overtaken_at_its_write_replaces_nothing(app):
    campaigns(app)
    app.choose(CODE)
    app.revoke(CODE)

    with fault(app, REPLACE_CODE, after(lambda: app.choose(CODE, campaign="autumn")), once=True):
        assert app.choose(CODE, campaign="summer").outcome == "CODE_TAKEN"

    assert (app.redeem(CODE)["campaign"], issued_and_remaining(app)) == ("autumn", (0, 1))


@pytest.mark.parametrize(("uses", "granted_by"), [(1, "summer"), (3, "spring")])
def test_a_redemption_under_way_takes_a_use_only_of_the_campaign_that_grants_it(
    app, uses, granted_by
):
    campaigns(app, uses)
    app.choose(CODE)

    with fault(app, GRANT, after(lambda: move(app)), once=True):
        granted = app.redeem(CODE)

    def uses_now():
        return app.admin("POST", "/lookup", {"redeem_code": CODE})["redeem_code"]["uses"]

    assert (granted["campaign"], uses_now()) == (granted_by, int(granted_by == "summer"))
    app.release(granted)
    assert uses_now() == 0


def test_retries_from_before_the_code_moved_change_nothing(app):
    campaigns(app)
    issued = app.choose(CODE, key="issue")
    hold = {"campaign": "spring", "key": "hold"}
    app.cancel(app.hold(CODE, **hold))
    app.cancel(app.hold(CODE, key="any campaign"))
    revoked = app.revoke(CODE, key="revoke")
    app.choose(CODE, campaign="summer")

    assert app.choose(CODE, key="issue").json == issued.json
    assert app.revoke(CODE, key="revoke").json == revoked.json
    for retry in (app.hold(CODE, **hold), app.hold(CODE, key="any campaign")):
        assert (retry["status"], retry["benefit"]) == ("released", "spring")
    assert (app.redeem(CODE)["campaign"], issued_and_remaining(app)) == ("summer", (0, 1))


@pytest.mark.parametrize(
    ("meanwhile", "answer"),
    [
        (move, {"campaign": "summer", "uses": 0}),
        (lambda app: app.redeem(CODE), {"campaign": "spring", "uses": 1}),
    ],
)
def test_a_revocation_that_is_overtaken_says_what_it_has_revoked(app, meanwhile, answer):
    campaigns(app, uses=1)
    app.choose(CODE)

    with fault(app, REVOKE, after(lambda: meanwhile(app)), once=True):
        assert app.revoke(CODE).json == answer
