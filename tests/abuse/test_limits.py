import json

import pytest

from onetime.abuse.budgets import budget_key
from onetime.core.building import built
from onetime.core.channels import Budget
from onetime.core.clock import DAY, HOUR
from onetime.storage.table import Table
from onetime.storage.writes import Put
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import (
    EMAIL,
    NEW_PASSWORD,
    NO_ALLOWANCES,
    PASSWORD,
    PHONE,
    at_once,
    limits,
    outcomes,
)
from tests.support.calls import COUNTS_OF_A_SEND, RESERVE, SPEND_BUDGET
from tests.support.faults import fault, lost_answer_then, outage


def mailbox(number):
    return f"user{number}@example.com"


def scattered(number):
    """A number in a block of its own."""
    return f"+82102{number:04}001"


def budget_spent(app):
    return sum(item["day"] for item in app.stack.items() if item["pk"] == "budget#sms")


def test_a_source_may_ask_for_sixty_messages_in_ten_minutes(app):
    assert outcomes(app.send(mailbox(n)) for n in range(60)) == {201: 60}

    app.advance(100)
    refused = app.send(EMAIL)
    assert (refused.status, refused.outcome, refused["retry_after"]) == (429, "RATE_LIMITED", 500)
    assert app.send(EMAIL, ip="198.51.100.1").status == 201

    app.advance(499)
    assert app.send()["retry_after"] == 1
    app.advance(1)
    assert app.send().status == 201


@pytest.mark.race
@pytest.mark.parametrize(
    "requests",
    [
        pytest.param(
            lambda n: {"to": mailbox(n)}, marks=limits(messages_per_source=(7, 7)), id="source"
        ),
        pytest.param(
            lambda n: {"to": f"+821023456{n:03}", "ip": f"198.51.100.{n}"},
            marks=limits(sms_per_number_block=(7, 7)),
            id="block",
        ),
        pytest.param(
            lambda n: {"to": scattered(n)}, marks=pytest.mark.stack(SmsPerHour="8"), id="hour"
        ),
        pytest.param(
            lambda n: {"to": scattered(n)}, marks=pytest.mark.stack(SmsPerDay="8"), id="day"
        ),
        pytest.param(
            lambda n: {"to": mailbox(n)}, marks=pytest.mark.stack(MailsPerHour="8"), id="mail"
        ),
    ],
)
def test_fifty_simultaneous_requests_overshoot_no_limit(app, requests):
    replies = at_once(50, lambda number: app.send(**requests(number)))

    assert outcomes(replies) == {201: 7, "RATE_LIMITED": 43}
    assert len(app.messages()) == 7


class TestOneInbox:
    def spelling(self, number):
        name = "onetimebox"[: number % 9 + 1] + "." + "onetimebox"[number % 9 + 1 :]
        return f"{name}+{number}@{'googlemail' if number % 2 else 'gmail'}.com"

    def ask(self, app, number):
        """Each from a source of its own, and by each public way in turn."""
        path = ["/v1/codes", "/v1/accounts", "/v1/links/resend"][number % 3]
        to = self.spelling(number)
        body = {"channel": "email", "to": to} if path == "/v1/codes" else {"email": to}
        return app.post(path, body, ip=f"198.51.100.{number}")

    def test_it_takes_thirty_public_requests_an_hour_and_its_owner_is_not_held_up(self, app):
        inbox = "onetimebox@gmail.com"
        app.account(email=inbox)
        token = app.check(app.send(inbox, key="k"))["recipient_token"]

        replies = [self.ask(app, number) for number in range(40)]

        assert [reply.status == 429 for reply in replies] == [False] * 29 + [True] * 11
        assert app.messages()[1]["to"] == self.spelling(0)
        assert app.send(inbox, key="k").status == app.send("onetimebox@example.com").status == 201
        assert app.send(inbox, recipient_token=token).status == 201
        assert app.send(inbox, bearer=ADMIN_KEY).status == 201
        app.post("/v1/recovery/email", {"login": inbox})
        assert app.confirm(app.token(inbox), password=NEW_PASSWORD).status == 200

    @limits(requests_per_inbox=(2, 2))
    def test_a_request_for_a_link_counts_even_if_nothing_is_sent(self, app):
        assert {app.post("/v1/links/resend", {"email": EMAIL}).status for _ in range(2)} == {202}

        assert app.send("kim+1@example.com").outcome == "RATE_LIMITED"
        assert app.send("k.im@example.com").status == 201

    @limits(requests_per_inbox=(2, 2))
    def test_a_code_that_comes_too_soon_or_that_no_provider_sends_does_not_count(self, app):
        app.faults["email"] = "refuse"
        assert outcomes(app.send(EMAIL) for _ in range(3)) == {"DELIVERY_FAILED": 3}
        app.faults["email"] = "ok"
        assert outcomes(app.send(EMAIL) for _ in range(3)) == {201: 1, "SEND_LIMIT_EXCEEDED": 2}

        app.advance(5)

        assert [app.send(to).status for to in (EMAIL, "kim+1@example.com")] == [201, 429]

    @limits(requests_per_inbox=(2, 2))
    def test_an_account_cannot_flood_it_with_changes_nor_block_another_account(self, app):
        app.account()
        app.account(username="lee", email=None)

        def change(login, number):
            session = app.log_in(login=login)
            return app.me(session, "/email", email=self.spelling(number), password=PASSWORD).status

        assert [change("lee", n) for n in range(3)] + [change("kim", 3)] == [202, 202, 429, 202]


@pytest.mark.slow
@pytest.mark.stack(NO_ALLOWANCES)
def test_pumping_stops_at_the_block_limit_and_spares_everyone_else(app):
    blocks = ["+821055501", "+821055502", "+821055503", "+821055504"]

    replies = [
        app.send(f"{blocks[n % 4]}{n // 4:03}", ip=f"198.51.100.{n % 200}") for n in range(1000)
    ]

    assert outcomes(replies) == {201: 200, "RATE_LIMITED": 800}
    assert len(app.messages()) == budget_spent(app) == 200
    assert app.check(app.send(PHONE)).status == 200


@limits(sms_per_number_block=(20, 20))
class TestOneNumberInItsBlock:
    def neighbours_served(self, app):
        numbers = (f"{PHONE[:-3]}{n:03}" for n in range(8))
        return sum(app.send(number, ip="198.51.100.9").status == 201 for number in numbers)

    @pytest.mark.parametrize("earlier_logins", [0, 20])
    def test_one_that_is_always_refused_leaves_room(self, app, earlier_logins):
        for _ in range(earlier_logins):
            app.check(app.send())
            app.drain()
            app.advance(HOUR)
        app.faults["sms"] = "refuse"
        assert outcomes(app.send() for _ in range(20)) == {"DELIVERY_FAILED": 14, "RATE_LIMITED": 6}
        app.faults["sms"] = "ok"

        assert self.neighbours_served(app) == 6

    def test_so_does_one_that_confirms_every_code(self, app):
        while (sent := app.send()).status == 201:
            app.check(sent)
            app.drain()
            app.advance(5)

        assert self.neighbours_served(app) == 6

    def test_an_ordinary_resend_gets_the_blocks_last_place(self, app):
        app.send()
        app.faults["sms"] = "refuse"
        for number in range(18):
            app.send(f"{PHONE[:-3]}{number:03}")
        app.faults["sms"] = "ok"

        app.advance(5)

        assert app.send().status == 201


@pytest.mark.stack("[allowances]\nrange.start = 3", SmsPerHour="5")
def test_a_full_window_does_not_hide_a_budget_that_is_spent_for_longer(app):
    app.send(scattered(1))
    for _ in range(3):
        app.send()
        app.advance(5)

    refused = app.send()

    assert (refused["reason"], refused["other_channels"]) == ("budget", ["email"])
    assert (refused["code_is_live"], refused["retry_after"] > 600) == (True, True)


@pytest.mark.stack(SmsPerHour="2", SmsPerDay="3")
def test_the_wait_is_for_the_budget_that_is_spent(app):
    assert [app.send(scattered(n)).status for n in range(2)] == [201, 201]
    assert app.send()["retry_after"] == 40 * 60

    app.advance(40 * 60)  # 15:00
    assert app.send().status == 201
    assert app.send(scattered(3))["retry_after"] == 9 * HOUR
    assert app.send(EMAIL).status == 201


@pytest.mark.stack(SmsPerHour="5")
def test_the_share_of_the_budget_is_a_metric(app):
    for number in range(4):
        app.send(scattered(number))

    assert [line["BudgetUsed"] for line in app.logged("budget_used")] == [[20], [40], [60], [80]]


@pytest.mark.stack(SmsPerHour="250")
def test_below_half_of_the_budget_the_metric_comes_only_with_each_new_percent(app):
    for number in range(6):
        app.send(scattered(number))

    assert [line["BudgetUsed"] for line in app.logged("budget_used")] == [[1], [2]]


@pytest.mark.stack(SmsPerHour="1000")
def test_from_half_of_the_budget_every_message_gives_the_alarm_a_value(app):
    now = app.stack.clock.now()
    built(Table).put(Put(budget_key(Budget.PHONE, now), {f"h{now % DAY // HOUR}": 500}))

    for number in range(2):
        app.send(scattered(number))

    assert [line["BudgetUsed"] for line in app.logged("budget_used")] == [[50], [50]]


@limits(sms_per_number_block=(1, 1))
@pytest.mark.stack(SmsPerDay="1")
def test_a_refused_request_costs_the_recipient_and_its_block_nothing(app):
    app.send(scattered(1))

    assert [app.send().outcome for _ in range(4)] == ["RATE_LIMITED"] * 4
    assert {line["reason"] for line in app.logged("challenge_rejected")} == {"sms_budget"}
    assert budget_spent(app) == 1


def test_a_send_refused_by_its_own_limit_spends_no_budget(app):
    app.send()
    app.send()

    assert budget_spent(app) == 1


def test_a_send_makes_at_most_four_table_calls(app):
    assert max(len(app.send(to).table_calls) for to in (PHONE, EMAIL)) <= 4


@pytest.mark.parametrize("count", COUNTS_OF_A_SEND)
def test_nothing_is_sent_when_any_count_is_unknown(app, count):
    calls = []

    def outage_from_then_on(call, proceed):
        calls.append(call)
        return outage(call, proceed) if any(map(count.matches, calls)) else proceed()

    with fault(app, "dynamodb:", outage_from_then_on):
        assert app.send().outcome == "UNAVAILABLE"

    assert app.messages() == []


@pytest.mark.parametrize(
    "counter",
    [
        pytest.param(RESERVE, marks=limits(messages_per_source=(8, 8))),
        pytest.param(RESERVE, marks=limits(sms_per_number_block=(8, 8))),
        pytest.param(SPEND_BUDGET, marks=pytest.mark.stack(SmsPerHour="10")),
    ],
)
def test_a_count_whose_answer_is_lost_is_applied_once_however_many_come_between(app, counter):
    numbers = (f"+821023456{n:03}" for n in range(9))
    others = lost_answer_then(lambda: [app.send(next(numbers)) for _ in range(6)])

    with fault(app, counter, others, once=True):
        app.send(next(numbers))

    assert [app.send(number).status for number in numbers] == [201, 429]


def test_a_busy_counter_stays_small(app):
    for number in range(30):
        app.send(scattered(number))

    (budget,) = [item for item in app.stack.items() if item["pk"] == "budget#sms"]
    assert (budget["day"], len(json.dumps(budget)) < 600) == (30, True)


@limits(messages_per_source=(2, 2))
def test_a_replay_is_not_counted_and_passes_at_the_limit(app):
    first = app.send(key="k")
    assert app.send(key="k").json == first.json

    assert [app.send(mailbox(n)).status for n in range(2)] == [201, 429]
    assert app.send(key="k").json == first.json
    assert budget_spent(app) == 1


@pytest.mark.stack(PublicSending="false")
def test_sending_can_be_reserved_for_the_backend(app):
    refused = app.send()
    sent = app.send(bearer=ADMIN_KEY)

    assert (refused.outcome, refused.calls) == ("UNAUTHORIZED", [])
    assert app.check(sent).status == 200
