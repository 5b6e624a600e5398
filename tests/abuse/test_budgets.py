"""A spent budget is heard of, a surge lifts it, and one that is kept in parts still holds."""

import json
import math

import phonenumbers
import pytest

from onetime.abuse import budgets
from onetime.core.building import built
from onetime.core.channels import Budget
from onetime.core.clock import HOUR
from onetime_tools.contributors.bench import hot_items
from tests.abuse.test_allowances import BACKEND, american, anywhere, neighbour, sends
from tests.abuse.test_limits import mailbox
from tests.support.app import EMAIL, US_PHONE, at_once, outcomes, with_captcha
from tests.support.calls import SPEND_BUDGET
from tests.support.faults import after, fault, outage


def mobile_numbers_by_country():
    for country in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number_for_type(country, phonenumbers.PhoneNumberType.MOBILE)
        if number and phonenumbers.region_code_for_number(number) == country:
            yield country, phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


MANY_COUNTRIES = dict(list(mobile_numbers_by_country())[:80])


def listed(app, limit=100):
    return [
        (entry["kind"], entry["target"], entry.get("period"))
        for entry in app.listed("/blocks", limit)
    ]


def surge(app, factor=3, seconds=600):
    return app.admin("POST", "/surge", {"factor": factor, "seconds": seconds})


@pytest.mark.stack(SmsPerHour="5", SmsPerDay="10", MailsPerHour="1")
class TestASpentBudget:
    def test_it_raises_one_event_and_one_alarm_and_is_listed_until_it_has_room(self, app):
        for _ in range(3):
            sends(app, anywhere)

        (event,) = app.events("budget.exhausted")

        assert event.items() >= {"channel": "sms", "period": "hour"}.items()
        assert ("country" in event, event["until"]) == (False, "2026-03-02T15:00:00Z")
        assert [line["BudgetExhausted"] for line in app.logged("budget_exhausted")] == [[1]]
        assert listed(app) == [("budget", "sms", "hour")]
        app.advance(40 * 60)
        assert listed(app) == []

    def test_each_period_has_its_own(self, app):
        for _ in range(2):
            sends(app, anywhere)
            app.advance(HOUR)

        assert sorted(e["period"] for e in app.events("budget.exhausted")) == [
            "day",
            "hour",
            "hour",
        ]
        assert listed(app) == [("budget", "sms", "day")]

    def test_a_countrys_names_it(self, app):
        sends(app, american)

        assert app.send(US_PHONE)["reason"] == "budget"
        assert [event["country"] for event in app.events("budget.exhausted")] == ["US"]
        assert (listed(app), app.send().status) == ([("budget", "US", "hour")], 201)

    def test_a_mail_that_has_to_wait_raises_it_too(self, app):
        app.send(EMAIL)
        app.post("/v1/accounts", {"email": mailbox(1)})

        assert [event["channel"] for event in app.events("budget.exhausted")] == ["email"]

    @with_captcha
    def test_one_that_only_asks_for_the_captcha_is_not_spent(self, app):
        assert sends(app, anywhere) == 3

        assert (app.events("budget.exhausted"), listed(app)) == ([], [])

    def test_lifting_it_is_refused_with_what_works_instead(self, app):
        sends(app, anywhere)
        (spent,) = app.listed("/blocks")

        refused = app.admin("DELETE", f"/blocks/{spent['id']}")

        assert (refused.status, "surge" in refused["detail"]) == (422, True)

    def test_a_send_that_loses_its_last_place_to_another_costs_nothing(self, app):
        with fault(app, SPEND_BUDGET, after(lambda: sends(app, anywhere)), once=True):
            assert app.send()["reason"] == "budget"

        surge(app)
        assert app.send()["sends_left"] == 2


@pytest.mark.stack(MailsPerHour="5")
def test_a_flood_of_sign_ups_leaves_room_in_later_hours_and_queues_apart(app):
    for number in range(10):
        app.post("/v1/accounts", {"email": mailbox(number)})
    app.drain()

    queued = []
    with fault(app, "sqs:SendMessage", lambda call, go: queued.append(call.request.data) or go()):
        app.advance(900)
        app.drain()
    assert [b"Invitations" in body for body in queued] == [True] * 6
    for _ in range(2):
        app.advance(HOUR)
        app.drain()
        assert app.send(EMAIL).status == 201
    assert len(app.messages()) == 12


@pytest.mark.stack("[allowances]\nrange.start = 2")
def test_an_outage_at_the_budget_gives_back_the_lane_and_the_range(app):
    with fault(app, SPEND_BUDGET, outage):
        assert outcomes(app.send() for _ in range(3)) == {"UNAVAILABLE": 3}

    assert (app.send()["sends_left"], sends(app, neighbour)) == (2, 1)


class TestSurge:
    @pytest.mark.stack(SmsPerHour="5")
    def test_it_multiplies_a_spent_budget_at_once_until_it_is_ended(self, app):
        assert sends(app, anywhere) == 4
        app.advance(1)

        started = surge(app)

        assert (started.status, started["until"]) == (200, "2026-03-02T14:30:01Z")
        assert app.listed("/blocks") == [started.json]
        assert [app.send(anywhere()).status for _ in range(2)] == [201, 201]
        assert [app.admin("DELETE", "/surge").status for _ in range(2)] == [204, 204]
        assert (sends(app, anywhere), listed(app)) == (0, [("budget", "sms", "hour")])

    @pytest.mark.stack(SmsPerHour="5")
    def test_a_budget_that_is_spent_again_in_it_is_heard_of_again(self, app):
        sends(app, anywhere)
        surge(app)
        app.advance(1)

        assert [sends(app, anywhere) for _ in range(2)] == [8, 0]
        assert len(app.events("budget.exhausted")) == 2

    @pytest.mark.parametrize(
        "number",
        [
            pytest.param(number, marks=pytest.mark.stack(f"[allowances]\n{kind}.start = 2"))
            for kind, number in (("source", anywhere), ("range", neighbour), ("country", anywhere))
        ],
    )
    def test_it_multiplies_an_empty_allowance_and_lapses_by_itself(self, app, number):
        sends(app, number)
        surge(app, factor=5, seconds=60)

        assert [app.send(number()).status for _ in range(3)] == [201] * 3
        app.advance(60)
        assert sends(app, number) == 2  # Five were left, and two is the usual start.
        assert "surge" not in [kind for kind, *_ in listed(app)]

    @pytest.mark.parametrize("number", [neighbour, anywhere])
    @pytest.mark.stack("[allowances]\nrange.start = 3\ncountry.start = 3")
    def test_its_codes_leave_the_usual_allowance_whole(self, app, number):
        surge(app)
        assert outcomes(app.send(number()) for _ in range(5)) == {201: 5}

        app.advance(600)

        assert sends(app, number) == 3

    @pytest.mark.stack(SmsPerDay="5")
    def test_its_messages_do_not_close_the_rest_of_the_day(self, app):
        app.send()
        surge(app)
        assert outcomes(app.send(anywhere()) for _ in range(8)) == {201: 8}

        app.advance(600)

        assert sends(app, anywhere) == 3

    @pytest.mark.stack(SmsPerDay="5")
    def test_a_smaller_one_later_takes_no_room_away(self, app):
        surge(app, 5)
        assert outcomes(app.send(anywhere()) for _ in range(12)) == {201: 12}

        surge(app, 2)

        assert sends(app, anywhere) == 4

    @pytest.mark.stack(SmsPerHour="5")
    def test_its_end_leaves_the_reserve_and_a_wait_that_was_true(self, app):
        surge(app)
        assert sends(app, anywhere) == 12
        wait = app.send()["retry_after"]

        app.advance(600)

        assert app.send()["retry_after"] == wait - 600
        assert app.send(trusted=True, **BACKEND).status == 201

    @pytest.mark.parametrize(("factor", "seconds"), [(21, 60), (1, 60), (2, 86401), (2, 0)])
    def test_one_past_its_limits_is_refused(self, app, factor, seconds):
        assert (surge(app, factor, seconds).status, listed(app)) == (422, [])

    @pytest.mark.stack("[allowances]\nrange.start = 1", SmsPerHour="1")
    @pytest.mark.parametrize("limit", [1, 2, 3, 4])
    def test_it_keeps_the_blocks_and_comes_last_in_pages_of_any_size(self, app, limit):
        app.block("BR"), surge(app, 2), app.block("ID")
        sends(app, neighbour)

        kinds = [kind for kind, *_ in listed(app, limit)]

        assert kinds == ["block", "block", "allowance", "budget", "surge"]


class TestALargeStack:
    @pytest.fixture
    def _small_parts(self, monkeypatch):
        monkeypatch.setattr(budgets, "_SMALLEST_PART", 5)
        monkeypatch.setattr(budgets, "_SMALLEST_PART_OF_A_COUNTRY", 5)

    def parts(self, app):
        return [item["day"] for item in app.stack.items() if item["pk"].startswith("budget#sms")]

    @pytest.mark.race
    @pytest.mark.usefixtures("_small_parts")
    @pytest.mark.stack(SendsPerSecond="200", SmsPerHour="10")
    def test_its_parts_together_let_no_more_through_than_the_budget(self, app):
        numbers = [anywhere() for _ in range(50)]

        replies = at_once(50, lambda n: app.send(numbers[n], **BACKEND))

        assert (outcomes(replies), self.parts(app)) == ({201: 8, "RATE_LIMITED": 42}, [4, 4])
        assert listed(app) == [("budget", "sms", "hour")]

    @pytest.mark.stack(
        "[country_budgets]\nUS = { per_hour = 5, per_day = 9 }", **hot_items.PARAMETERS
    )
    def test_a_small_country_gets_all_of_its_own_budget_and_no_more(self, app):
        assert sends(app, american) == 4

    @pytest.mark.stack(SendsPerSecond="10000", SmsPerHour="10")
    def test_a_small_budget_is_never_split(self, app):
        assert (sends(app, anywhere), self.parts(app)) == (8, [8])

    @pytest.mark.stack(**hot_items.PARAMETERS)
    def test_a_block_reaches_it_within_two_seconds(self, app):
        app.send(EMAIL)
        app.block("KR")

        app.advance(2)

        assert app.send().outcome == "DESTINATION_NOT_ALLOWED"

    @pytest.mark.slow
    @pytest.mark.stack(**hot_items.PARAMETERS | {"SmsCountries": ",".join(MANY_COUNTRIES)})
    def test_many_countries_do_not_make_a_part_too_costly_to_write(self, app, monkeypatch):
        monkeypatch.setattr(budgets.Budgets, "part", lambda *_: 0)
        for source, number in enumerate(MANY_COUNTRIES.values()):
            for asker in ({"ip": f"203.0.113.{source}"}, BACKEND):
                assert app.check(app.send(number, **asker), **asker).status == 200
        app.drain()

        (part,) = (item for item in app.stack.items() if item["pk"] == "budget#sms")
        units = math.ceil(len(json.dumps(part, default=str, separators=(",", ":"))) / 1024)
        parts = built(budgets.Budgets).parts(Budget.PHONE, "")
        assert 2 * units * 5000 / len(parts) <= 500  # The send and the confirmation each write it.

    @pytest.mark.slow
    @pytest.mark.stack(**hot_items.PARAMETERS)
    def test_no_item_takes_over_five_hundred_write_units_a_second(self, app):
        figures = list(hot_items.hot_items(app.stack, verifications=300))

        assert len(figures) >= 6
        assert [figure for figure in figures if not figure.met] == []
