"""Confirmations earn sends."""

import itertools

import pytest

from onetime.core.clock import DAY, HOUR
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    PHONE,
    ROUTES,
    START,
    at_once,
    outcomes,
    with_captcha,
)
from tests.support.calls import ANNOUNCE_SHORTAGE, RESERVE, SPEND_BUDGET
from tests.support.faults import after, fault

BACKEND = {"bearer": ADMIN_KEY}
SMALL = "[allowances]\nrange.start = 2\ncountry.start = 4\n"

small = pytest.mark.stack(SMALL)
_serial = itertools.count()


def neighbour():
    """Return a new number in PHONE's range."""
    return f"+82102345{next(_serial) % 6000:04}"


def anywhere():
    return f"+8210{3000 + next(_serial) % 2900}0000"


def sends(app, number, **more):
    """Send to new numbers until one is refused, and return how many were not."""
    return next(n for n in itertools.count() if app.send(number(), **more).status != 201)


def empty_allowances(app):
    return [(e["target"], e["lane"]) for e in app.admin("GET", "/blocks")["items"]]


def test_a_range_takes_ten_unconfirmed_codes_and_the_next_range_is_not_held_up(app):
    assert sends(app, neighbour) == 10

    refused = app.send()
    assert (refused.status, refused["reason"], refused["other_channels"]) == (
        429,
        "range",
        ["email"],
    )
    assert [app.send(to).status for to in ("+821023460000", EMAIL)] == [201, 201]


@small
class TestRefilling:
    def test_time_refills_slowly_and_no_further_than_the_start(self, app):
        assert sends(app, anywhere) == 4
        for seconds, regained in [(359, 0), (1, 1), (720, 2), (6 * HOUR, 4), (30 * DAY, 4)]:
            app.advance(seconds)
            assert sends(app, anywhere) == regained

    def test_midnight_neither_refills_a_country_nor_takes_what_it_earned(self, app):
        app.advance(DAY - START % DAY - 10)
        app.proof(anywhere())
        app.drain()
        assert sends(app, anywhere, **BACKEND) == 4

        app.advance(20)

        assert (sends(app, anywhere, **BACKEND), sends(app, anywhere)) == (0, 6)

    def test_a_confirmation_gives_three_back_to_its_range_and_its_country(self, app):
        app.proof()
        app.drain()

        assert (sends(app, neighbour), sends(app, anywhere)) == (4, 2)

    def test_what_was_earned_has_a_ceiling_and_fades(self, app):
        for _ in range(6):
            app.proof(neighbour())
            app.drain()
        app.advance(2 * 4 * HOUR)

        assert sends(app, neighbour, **BACKEND) == 2
        app.admin("DELETE", "/blocks/empty-backend-KR")
        assert sends(app, neighbour) == 4  # The country has faded to its start.
        app.advance(HOUR)
        assert sends(app, neighbour) == 8 - 2 - 4

    def test_one_phone_that_keeps_confirming_earns_only_once_a_day(self, app):
        for n in range(6):
            if n == 3:  # This pushes the confirmed codes out of the lane.
                for _ in range(2):
                    app.send()
                    app.advance(5)
            app.proof()
            app.drain()
            app.advance(5)

        assert sends(app, anywhere) == 4 + 2 - 2

    def test_a_replayed_stream_earns_nothing_more(self, app):
        app.proof()
        app.drain()
        app.stack.sources.stream.rewind()
        app.drain()

        assert sends(app, anywhere) == 6

    def test_a_code_that_no_provider_sent_costs_nothing(self, app):
        app.faults["sms"] = "refuse"
        assert {app.send(neighbour()).outcome for _ in range(6)} == {"DELIVERY_FAILED"}
        app.faults["sms"] = "ok"

        assert (sends(app, neighbour), sends(app, anywhere)) == (2, 2)

    def test_an_attack_on_an_empty_range_costs_its_country_nothing(self, app):
        assert outcomes(app.send(neighbour()) for _ in range(8)) == {201: 2, "RATE_LIMITED": 6}

        assert sends(app, anywhere) == 2


@pytest.mark.race
@small
@pytest.mark.parametrize(("number", "allowed"), [(neighbour, 2), (anywhere, 4)])
def test_fifty_simultaneous_sends_overshoot_none(app, number, allowed):
    numbers = [number() for _ in range(50)]

    replies = at_once(50, lambda n: app.send(numbers[n], ip=f"10.0.0.{n}"))

    assert outcomes(replies) == {201: allowed, "RATE_LIMITED": 50 - allowed}
    assert len(app.events("sending.held")) == 1


@small
@pytest.mark.parametrize(("write", "number"), [(RESERVE, neighbour), (SPEND_BUDGET, anywhere)])
def test_the_write_decides_and_not_the_read_before_it(app, write, number):
    with fault(app, write, after(lambda: sends(app, number)), once=True):
        assert app.send().outcome == "RATE_LIMITED"

    app.advance(720)
    assert sends(app, neighbour) == (0 if number is neighbour else 2)


@pytest.mark.stack(ROUTES.read_text() + SMALL)
def test_no_other_channel_to_a_phone_gets_round_it(app):
    sends(app, neighbour)

    assert {app.send(channel=channel).status for channel in ("voice", "whatsapp")} == {429}


@small
class TestWhoIsHeldUp:
    def test_the_backend_has_its_own_and_a_trusted_send_needs_none(self, app):
        assert [sends(app, anywhere), sends(app, anywhere, **BACKEND)] == [4, 4]

        assert app.send(trusted=True, **BACKEND).status == 201
        assert app.send(trusted=True).outcome == "INVALID_REQUEST"

    def test_a_token_recovery_and_notices_go_on_and_the_owner_gets_in(self, app):
        app.account(email=None)
        token = app.check(app.send())["recipient_token"]
        app.drain()
        sends(app, neighbour), sends(app, anywhere)
        app.advance(5)

        assert app.send().outcome == "RATE_LIMITED"
        assert app.send(recipient_token=token).status == 201
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()
        assert (
            app.me(app.log_in(app.code(), "kim"), "/password", new_password=NEW_PASSWORD).status
            == 200
        )
        app.drain()
        assert "password was changed" in app.messages(PHONE)[-1]["text"]

    def test_nothing_that_an_owner_or_the_backend_does_shows_in_the_publics(self, app):
        app.account()
        token = app.check(app.send(**BACKEND))["recipient_token"]
        app.proof(recipient_token=token)
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()
        app.log_in(app.code())
        app.drain()

        assert (sends(app, neighbour), sends(app, anywhere)) == (2, 2)

    @with_captcha
    def test_with_a_captcha_a_person_goes_on(self, app):
        sends(app, neighbour), sends(app, anywhere)

        assert app.send().outcome == "CAPTCHA_REQUIRED"
        assert app.check(app.send(captcha_token=app.solve("send_code"))).status == 200
        app.drain()
        assert sends(app, neighbour) == 3


@pytest.mark.stack(SMALL + "enabled = false")
def test_a_team_can_turn_them_off(app):
    assert outcomes(app.send(neighbour()) for _ in range(6)) == {201: 6}


@small
class TestRunningOut:
    def test_it_raises_one_alarm_and_one_event_however_long_the_attack_lasts(self, app):
        for _ in range(4):
            sends(app, anywhere)
            app.advance(360)

        (event,) = app.events("sending.held")
        assert (event["target"], event["lane"]) == ("KR", "public")
        assert [line["SendingHeld"] for line in app.logged("sending_held")] == [[1]]

    def test_a_second_attack_after_it_has_recovered_raises_another(self, app):
        for _ in range(2):
            sends(app, anywhere)
            app.advance(HOUR)

        assert len({event["id"] for event in app.events("sending.held")}) == 2

    def test_two_requests_that_meet_announce_it_once(self, app):
        for _ in range(2):
            app.send(neighbour())

        with fault(app, ANNOUNCE_SHORTAGE, after(lambda: app.send(neighbour())), once=True):
            app.send()

        assert len(app.events("sending.held")) == 1

    def test_the_operator_sees_it_and_refills_it(self, app):
        sends(app, neighbour), sends(app, anywhere, **BACKEND)
        assert empty_allowances(app) == [("KR", "backend"), ("+82102345", "public")]

        for entry in app.admin("GET", "/blocks")["items"] * 2:
            assert app.admin("DELETE", f"/blocks/{entry['id']}").status == 204

        assert empty_allowances(app) == []
        assert (sends(app, neighbour), sends(app, anywhere, **BACKEND)) == (2, 4)
        assert len(app.events("sending.held")) == 5  # The country has run out with the range.

    def test_it_leaves_the_list_when_it_has_one_again(self, app):
        sends(app, anywhere)
        app.advance(360)

        assert empty_allowances(app) == []


def american():
    return f"+1212{200 + next(_serial) % 700}0000"


class TestCountryBudgets:
    @pytest.mark.parametrize(
        "period",
        [
            pytest.param(p, marks=pytest.mark.stack(**{p: "20"}))
            for p in ("SmsPerHour", "SmsPerDay")
        ],
    )
    def test_no_country_but_the_first_takes_over_half(self, app, period):
        assert [sends(app, american), sends(app, american, trusted=True, **BACKEND)] == [8, 2]

        assert sends(app, anywhere, trusted=True, **BACKEND) == 10

    @pytest.mark.stack(
        "[country_budgets]\nUS = { per_hour = 15, per_day = 18 }\n"
        "KR = { per_hour = 2, per_day = 9 }",
        SmsPerHour="20",
    )
    def test_a_country_can_have_its_own(self, app):
        for expected in ([15, 2], [3, 2]):
            assert [
                sends(app, number, trusted=True, **BACKEND) for number in (american, anywhere)
            ] == expected
            app.advance(HOUR)

    def test_past_hours_do_not_pile_up_in_the_item_that_every_send_writes(self, app):
        for _ in range(6):
            app.send(american())
            app.advance(HOUR)

        (budget,) = [item for item in app.stack.items() if item["pk"] == "budget#sms"]
        assert sum(name.startswith("USh") for name in budget) == 2
