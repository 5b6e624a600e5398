"""The lookup is no way to search for redeem codes."""

from onetime.core.clock import HOUR
from tests.support.app import EMAIL, limits, outcomes
from tests.support.keys import store_keys

pytestmark = limits(missed_lookups_per_key=(3, 3))


def look_up(app, key="desk", **question):
    return app.post("/v1/admin/lookup", question, bearer=f"otk_{key}")


def test_a_key_that_keeps_missing_learns_of_no_code_until_the_hour_is_over(app):
    store_keys(app, {"desk": ["support"], "other": ["support"]})
    (code,) = app.coupons()

    guesses = [look_up(app, redeem_code=f"GUESS{number}") for number in range(5)]

    assert outcomes(guesses) == {200: 3, "RATE_LIMITED": 2}
    assert look_up(app, redeem_code=code).outcome == "RATE_LIMITED"
    assert [look_up(app, to=EMAIL).status, look_up(app, "other", redeem_code=code).status] == [
        200,
        200,
    ]
    app.advance(HOUR)
    assert look_up(app, redeem_code=code)["redeem_code"]["state"] == "live"


def test_an_agent_who_looks_up_real_codes_and_repeats_a_typo_is_never_held_up(app):
    store_keys(app, {"desk": ["support"]})
    live, used, revoked = app.coupons(3)
    app.redeem(used)
    app.revoke(revoked)

    replies = [look_up(app, redeem_code=code) for code in [live, used, revoked, "TYPO99"] * 5]

    assert outcomes(replies) == {200: 20}
