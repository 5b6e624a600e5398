"""Preview, hold, commit and release."""

import time

import pytest

from onetime.storage import table
from tests.journeys.audit import audit_redemptions
from tests.support.app import at_once, codes_in, outcomes
from tests.support.calls import GRANT, POSTPONE_JOB, SETTLE
from tests.support.faults import after, fault, outage, overlapping

ONCE = {"max_per_subject": 1}
ONE_USE_AND_MANY = pytest.mark.parametrize("uses", [1, 3])


def kinds_of_events(app):
    app.drain()
    return [event["type"].removeprefix("redemption.") for event in app.stack.providers.events]


def assert_in_order(app, **totals):
    assert app.checkout_totals() == {"held": 0, "redeemed": 0, "released": 0} | totals
    audit_redemptions(app.stack.items())


def _changed(**changes):
    return lambda app, _: app.admin("PATCH", "/campaigns/spring", changes)


def _bound(**binding):
    def issue(app, _):
        app.campaign("bound", bound=True)
        return codes_in(app.issue(campaign="bound", bindings=[binding]))[0]

    return issue


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("unknown", lambda app, code: "NOSUCH"),
        ("unknown", lambda app, code: app.coupons(name="other")[0]),
        ("not_started", _changed(starts_at="2098-01-01T00:00:00Z")),
        ("paused", _changed(paused=True)),
        ("expired", lambda app, code: app.advance(86400)),
        ("used_up", lambda app, code: app.redeem(code, "another")),
        ("used_up", lambda app, code: app.hold(code, "another")),
        ("revoked", lambda app, code: app.admin("POST", "/redeem-codes/revoke", {"code": code})),
        ("not_yours", _bound(subject="another")),
        ("not_yours", _bound(order_id="another")),
        ("subject_limit", lambda app, code: app.hold(codes_in(app.issue())[0])),
    ],
)
def test_preview_and_redemption_agree_on_why_a_code_is_unusable(app, reason, spoil):
    ends = {"expires_at": "2026-03-03T14:20:00Z"} if reason == "expired" else {}
    (code,) = app.coupons(**ONCE, **ends)
    other = spoil(app, code)
    code = other if isinstance(other, str) else code
    named = {"campaign": "spring"} if reason == "unknown" else {}

    explained = [ask(code, explain=True, **named) for ask in (app.preview, app.hold, app.redeem)]
    plain = [ask(code, **named) for ask in (app.preview, app.redeem)]

    assert {(reply.outcome, reply["reason"]) for reply in explained} == {("CODE_INVALID", reason)}
    assert plain[0].json == plain[1].json == app.redeem("NOSUCH").json
    assert "mistyped, already used or expired" in plain[0]["detail"]


def test_a_preview_spends_nothing(app):
    (code,) = app.coupons(**ONCE)

    previews = [app.preview(code).json for _ in range(11)]

    assert previews == [{"campaign": "spring", "benefit": {"credit": 5}}] * 11
    assert kinds_of_events(app) == []
    redeemed = app.redeem(code)
    again = app.preview(code)
    assert (again.outcome, again["held"]) == ("ALREADY_REDEEMED", False)
    assert again["redemption_id"] == redeemed["redemption_id"]


@pytest.mark.race
def test_previews_and_redemptions_share_one_limit_on_guesses(app):
    (code,) = app.coupons()

    guesses = at_once(30, lambda n: (app.preview, app.redeem)[n % 2](f"NOSUCH{n}"))

    assert outcomes(guesses) == {"CODE_INVALID": 10, "RATE_LIMITED": 20}
    assert [app.preview(code).status, app.redeem(code).status] == [429, 429]


@pytest.mark.parametrize("field", [{"explain": True}, {"hold_for": 60}])
@pytest.mark.parametrize("path", ["/v1/redemptions", "/v1/redemptions/preview"])
def test_a_session_can_neither_hold_nor_ask_why(app, path, field):
    app.account()

    refused = app.post(path, {"code": "NOSUCH", **field}, bearer=app.log_in()["token"])

    assert (refused.status, "need an API key" in refused["detail"]) == (422, True)


def test_a_hold_grants_nothing_until_it_is_committed_and_then_once(app):
    (code,) = app.coupons()

    held = app.hold(code, order_id="basket")
    assert (held.status, held["status"], held["held_until"]) == (
        201,
        "held",
        "2026-03-02T14:30:00Z",
    )
    assert app.redeem(code)["held"] is True
    assert kinds_of_events(app) == []
    assert_in_order(app, held=1)

    app.advance(599)
    assert [app.commit(held, order_id="o-1")["status"] for _ in range(2)] == ["granted"] * 2
    app.advance(1)
    (event,) = app.events()
    assert (event["redemption_id"], event["subject"], event["order_id"]) == (
        held["redemption_id"],
        "user-1",
        "o-1",
    )
    assert app.commit(held).status == 200
    assert_in_order(app, redeemed=1)


def declined(app, held):
    assert [app.release(held)["status"] for _ in range(2)] == ["released"] * 2


def abandoned(app, held):
    app.drain()
    app.advance(600)
    app.drain()


def refunded(app, held):
    app.commit(held)
    declined(app, held)


@ONE_USE_AND_MANY
@pytest.mark.parametrize("ending", [declined, abandoned, refunded])
def test_the_code_and_the_allowance_come_back_once(app, ending, uses):
    code, other = app.coupons(2, max_uses=uses, **ONCE)
    earlier = [app.redeem(code, f"earlier-{n}") for n in range(uses - 1)]
    held = app.hold(code)
    assert [app.redeem(code, "next").status, app.redeem(other).status] == [400, 400]

    ending(app, held)

    assert app.commit(held).outcome == "EXPIRED"
    assert app.redeem(code).status == 201
    app.release(held)  # Late, and it must not free what is now another redemption's.
    assert [app.redeem(code, "next").status, app.redeem(other).status] == [400, 400]
    events = ["granted", "released"] if ending is refunded else []
    assert kinds_of_events(app) == ["granted"] * len(earlier) + events + ["granted"]
    app.stack.sources.stream.rewind()
    assert_in_order(app, redeemed=uses, released=len(events) // 2)


def test_a_released_grants_event_says_all_that_the_grants_did(app):
    app.release(app.redeem(app.coupons()[0], order_id="o-1"))

    granted, released = app.events()

    assert released["id"] != granted["id"]
    assert released | {"id": granted["id"]} == granted


def test_a_weeks_hold_lapses_on_time_and_not_before(app):
    (code,) = app.coupons()
    assert app.hold(code, hold_for=7 * 86400 + 1).status == 422
    app.hold(code, hold_for=7 * 86400)

    for seconds in (0, 900, 7 * 86400 - 901):
        app.advance(seconds)
        assert app.checkout_totals()["held"] == 1
    app.advance(1)

    assert_in_order(app)
    assert app.redeem(code, "next").status == 201


def test_a_late_commit_is_refused_and_frees_the_code_without_waiting_for_the_worker(app):
    (code,) = app.coupons()
    held = app.hold(code)
    app.advance(600)

    assert app.commit(held).outcome == "EXPIRED"
    assert app.hold(code).status == 201


@pytest.mark.parametrize("how", ["preview", "redeem"])
def test_a_subject_need_not_wait_for_the_worker_to_free_its_own_hold(app, how):
    (code,) = app.coupons(**ONCE)
    app.hold(code, key="k")
    app.advance(600)

    assert getattr(app, how)(code)["campaign"] == "spring"
    assert app.hold(code, key="k")["status"] == "released"


def test_no_backlog_of_mail_delays_a_lapse(app, monkeypatch):
    monkeypatch.setattr(app.stack.sources.queue, "poll", lambda: False)
    (code,) = app.coupons()

    abandoned(app, app.hold(code))

    assert app.redeem(code, "next").status == 201


def test_a_hold_is_honoured_whatever_becomes_of_its_campaign(app):
    (code,) = app.coupons(expires_at="2026-03-02T14:21:00Z")
    held = app.hold(code)
    app.admin("PATCH", "/campaigns/spring", {"paused": True})
    assert app.admin("POST", "/redeem-codes/revoke", {"code": code})["uses"] == 1
    app.advance(60)

    assert app.commit(held)["status"] == "granted"


def test_one_redemption_does_not_serve_two_orders(app):
    free = app.hold(app.coupons()[0])
    assert [app.commit(free).status, app.commit(free, order_id="o-1").status] == [200, 200]
    app.campaign("bound", bound=True)
    (code,) = codes_in(app.issue(campaign="bound", bindings=[{"order_id": "o-1"}]))
    bound = app.hold(code, order_id="o-1")

    assert app.commit(free, order_id="o-2").outcome == "ALREADY_REDEEMED"
    assert app.commit(bound, order_id="o-2").outcome == "INVALID_REQUEST"
    assert app.commit(bound, order_id="o-1").status == 200


def test_a_late_retry_of_a_released_hold_takes_nothing(app):
    (code,) = app.coupons()
    held = app.hold(code, key="k")
    assert app.hold(code, key="k", explain=True).json == held.json
    assert app.redeem(code, key="k").outcome == "IDEMPOTENCY_CONFLICT"
    app.release(held)
    app.release(app.hold(code, key="another"))

    late = app.hold(code, key="k")

    assert (late["redemption_id"], late["status"]) == (held["redemption_id"], "released")
    assert app.redeem(code, "next").status == 201


def test_an_unknown_redemption_is_not_found(app):
    unknown = {"redemption_id": "0" * 32}

    assert outcomes([app.commit(unknown), app.release(unknown, subject="a")]) == {"NOT_FOUND": 2}


@pytest.fixture
def real_pauses(monkeypatch):
    """Where transactions really overlap, the pause between two tries is part of the product."""
    monkeypatch.setattr(table, "time", time)


class TestRaces:
    def test_a_commit_that_the_lapse_overtakes_grants_nothing(self, app):
        held = app.hold(app.coupons()[0])

        with fault(app, SETTLE, after(lambda: abandoned(app, held)), once=True):
            assert app.commit(held).outcome == "EXPIRED"

        assert_in_order(app)

    def test_a_lapse_that_a_commit_overtakes_frees_nothing(self, app):
        held = app.hold(app.coupons()[0])

        def commit_by_a_slower_clock():
            app.advance(-1)
            assert app.commit(held).status == 200

        with fault(app, SETTLE, after(commit_by_a_slower_clock), once=True):
            abandoned(app, held)

        assert_in_order(app, redeemed=1)

    def test_a_commit_leaves_no_job_even_while_the_worker_has_it(self, app):
        held = app.hold(app.coupons()[0])

        with fault(app, POSTPONE_JOB, after(lambda: app.commit(held)), once=True):
            app.drain()

        assert [item for item in app.stack.items() if item["pk"].startswith("job#")] == []

    @pytest.mark.race
    @ONE_USE_AND_MANY
    def test_simultaneous_commits_releases_and_a_lapse_settle_once(self, app, uses, real_pauses):
        held = app.hold(app.coupons(max_uses=uses, **ONCE)[0])
        steps = [app.commit, app.release] * 8 + [lambda held: abandoned(app, held)]

        with fault(app, "dynamodb:", overlapping()):
            replies = at_once(len(steps), lambda number: steps[number](held))

        assert set(outcomes(filter(None, replies))) <= {200, "EXPIRED", "UNAVAILABLE"}
        assert app.release(held).status == 200  # As a backend would after a 503.
        assert kinds_of_events(app) in ([], ["granted", "released"])
        assert_in_order(app, released=len(app.events("redemption.released")))

    @ONE_USE_AND_MANY
    def test_the_last_use_goes_to_one_of_two(self, app, uses):
        (code,) = app.coupons(max_uses=uses)
        for number in range(uses - 1):
            app.redeem(code, f"earlier-{number}")

        with fault(app, GRANT, after(lambda: app.hold(code, "quicker")), once=True):
            assert app.redeem(code, explain=True)["reason"] == "used_up"

    def test_a_subject_racing_with_itself_takes_one_use(self, app):
        (code,) = app.coupons(max_uses=1000)

        with fault(app, GRANT, after(lambda: app.hold(code)), once=True):
            assert app.redeem(code).outcome == "ALREADY_REDEEMED"

    def test_a_revocation_stops_a_single_use_that_is_under_way(self, app):
        (code,) = app.coupons()
        revoking = after(lambda: app.admin("POST", "/redeem-codes/revoke", {"code": code}))

        with fault(app, GRANT, revoking, once=True):
            assert app.redeem(code, explain=True)["reason"] == "revoked"

    @pytest.mark.race
    def test_a_simultaneous_rush_on_a_shared_code_gets_exactly_its_uses(self, app, real_pauses):
        (code,) = app.coupons(max_uses=100, **ONCE)
        overlap = overlapping()

        with fault(app, "dynamodb:", overlap):
            replies = at_once(200, lambda number: app.redeem(code, f"user-{number}"))

        assert outcomes(replies) == {201: 100, "CODE_INVALID": 100}
        assert overlap.cancelled > 0
        winners = {line["subject"] for line in app.logged("challenge_confirmed")}
        missed = [line["subject"] for line in app.logged("redemption_missed")]
        assert (len(winners), len(missed), winners & set(missed)) == (100, 100, set())
        assert_in_order(app, redeemed=100)


def test_a_hold_frees_itself_after_an_hours_outage(app):
    (code,) = app.coupons()
    app.hold(code)
    app.drain()
    with fault(app, "dynamodb:UpdateItem", outage):
        for _ in range(8):
            app.advance(600)
            app.drain()

    app.advance(900)
    app.drain()

    assert app.redeem(code, "someone-else").status == 201


def test_naming_a_grants_order_is_logged_with_the_key(app):
    app.commit(app.redeem(app.coupons()[0]), order_id="order-1")

    assert [line["key"] for line in app.logged("redemption_given_an_order")] == ["admin"]


def test_the_lookup_says_when_a_hold_was_committed(app):
    (code,) = app.coupons()
    held = app.hold(code, hold_for=7 * 86400)
    app.advance(6 * 86400)
    app.commit(held)

    found = app.admin("POST", "/lookup", {"redeem_code": code, "explain": True})

    assert found["redeem_code"]["redemptions"][0]["committed_at"] == "2026-03-08T14:20:00Z"
    assert "The checkout was finished" in found.text


@ONE_USE_AND_MANY
def test_cancelling_ends_a_hold_once(app, uses):
    (code,) = app.coupons(max_uses=uses, **ONCE)
    held = app.hold(code)

    first, again = app.cancel(held), app.cancel(held)

    assert (first.status, first["status"], again.json) == (200, "released", first.json)
    assert (app.commit(held).outcome, app.hold(code).status) == ("EXPIRED", 201)
    assert_in_order(app, held=1)


def test_a_lapsed_hold_and_a_refunded_grant_have_nothing_left_to_cancel(app):
    lapsed, refunded = map(app.hold, app.coupons(2))
    app.commit(refunded)
    app.release(refunded)
    app.advance(600)

    assert [app.cancel(taken)["status"] for taken in (lapsed, refunded)] == ["released"] * 2
    assert_in_order(app, released=1)


def test_cancelling_a_checkout_that_is_paid_meanwhile_gives_nothing_back(app):
    (code,) = app.coupons()
    held = app.hold(code)

    with fault(app, SETTLE, after(lambda: app.commit(held)), once=True):
        refused = app.cancel(held)

    assert (refused.status, refused.outcome, refused["held"]) == (409, "ALREADY_REDEEMED", False)
    assert app.hold(code, "user-2").outcome == "CODE_INVALID"
    assert_in_order(app, redeemed=1)


def test_a_commit_that_a_cancel_overtakes_grants_nothing(app):
    held = app.hold(app.coupons()[0])

    with fault(app, SETTLE, after(lambda: app.cancel(held)), once=True):
        assert app.commit(held).outcome == "EXPIRED"

    assert_in_order(app)


def test_a_lapse_that_keeps_failing_is_no_failed_delivery_and_goes_through_in_the_end(app):
    (code,) = app.coupons()
    app.hold(code, "a")
    app.drain()

    with fault(app, "dynamodb:TransactWriteItems", outage):
        for _ in range(10):
            app.advance(900)
            app.drain()
    app.advance(900)
    app.drain()

    assert app.events("delivery.failed") == []
    assert app.redeem(code, "b").status == 201
