"""The people whom a limit might catch are served, and a refusal tells the truth."""

import pytest

from onetime.abuse.budgets import budget_key
from onetime.core.channels import Budget
from onetime.core.clock import DAY, HOUR
from onetime.storage.writes import Key, to_wire
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from tests.abuse.test_allowances import BACKEND, american, anywhere, neighbour, sends
from tests.abuse.test_limits import mailbox
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, at_once, limits, outcomes
from tests.support.calls import Named
from tests.support.faults import conflict, fault, outage, overlapping

NAT = {"ip": "192.0.2.1"}
few_at_a_source = pytest.mark.stack("[allowances]\nsource.start = 5")


def confirm(app, to, **more):
    verified = app.check(app.send(to, **more))
    app.drain()
    return verified


def store(app, key, attributes):
    item, table = to_wire(key._asdict() | attributes), app.stack.environment["TABLE_NAME"]
    wire.client("dynamodb").put_item(TableName=table, Item=item)


def writes_of(reply):
    return [call for call in reply.table_calls if "Get" not in call]


class TestACountrysAllowanceFollowsFromTheBudget:
    @pytest.mark.stack(SmsPerHour="200")
    def test_three_fifths_of_the_hour_can_be_on_their_way_in_the_first_country(self, app):
        assert sends(app, anywhere, **BACKEND) == 120

    @pytest.mark.stack("[country_budgets]\nUS = { per_hour = 180, per_day = 900 }")
    def test_and_in_one_with_its_own(self, app):
        assert sends(app, american, **BACKEND) == 108


@few_at_a_source
class TestOneSource:
    def test_a_loop_on_one_machine_runs_dry_and_newcomers_elsewhere_are_served(self, app):
        assert sends(app, anywhere, **NAT) == 5
        app.advance(1800)

        assert sends(app, anywhere, **NAT) == 3
        assert app.send(anywhere(), **NAT)["reason"] == "source"
        assert [app.send(PHONE).status, app.send(EMAIL, **NAT).status] == [201, 201]

    @pytest.mark.parametrize(
        ("network", "more"), [("2001:db8:0:1ff::1", 0), ("2001:db8:0:200::1", 5)]
    )
    def test_an_ipv6_56_is_one(self, app, network, more):
        sends(app, anywhere, ip="2001:db8:0:100::1")

        assert sends(app, anywhere, ip=network) == more

    def test_a_backend_that_names_its_user_passes_on_no_more(self, app):
        assert sends(app, anywhere, **BACKEND, headers={"X-End-User-IP": NAT["ip"]}) == 5

    def test_a_code_that_no_provider_sent_takes_nothing(self, app):
        app.faults["sms"] = "refuse"
        assert outcomes(app.send(anywhere()) for _ in range(6)) == {"DELIVERY_FAILED": 6}
        app.faults["sms"] = "ok"

        assert sends(app, anywhere) == 5


@pytest.mark.stack(
    "[limits]\nmessages_per_source = { limit = 5, with_captcha = 5 }\n"
    "[allowances]\nsource.start = 5"
)
class TestManyPeopleBehindOneAddress:
    @pytest.mark.parametrize("address", [lambda n: anywhere(), mailbox], ids=["sms", "mail"])
    def test_confirmed_codes_give_their_places_back(self, app, address):
        assert outcomes(confirm(app, address(n), **NAT) for n in range(12)) == {200: 12}

    def test_while_they_confirm_their_mail_the_wait_is_short(self, app):
        confirm(app, EMAIL, **NAT)
        sent = [app.send(mailbox(number), **NAT) for number in range(6)]
        assert sent[-1]["retry_after"] == 10

        app.check(sent[0])
        app.drain()

        assert app.send(mailbox(5), **NAT).status == 201

    def test_trying_again_when_a_range_says_so_does_not_fill_their_places(self, app):
        sends(app, neighbour, **BACKEND)
        headers = {"X-End-User-IP": NAT["ip"]}

        refused = [app.send(neighbour(), headers=headers, **BACKEND) for _ in range(6)]

        assert {reply["reason"] for reply in refused} == {"range"}
        assert app.send(EMAIL, **NAT).status == 201

    def test_confirmed_links_do_too(self, app):
        for number in range(7):
            assert app.post("/v1/accounts", {"email": mailbox(number)}, **NAT).status == 202
            app.confirm(app.token(mailbox(number)), password=PASSWORD)
            app.drain()

    def test_one_inbox_that_keeps_confirming_buys_no_more_than_its_places(self, app):
        for _ in range(3):
            confirm(app, EMAIL, **NAT)
            app.advance(5)

        assert outcomes(app.send(mailbox(n), **NAT) for n in range(6)) == {
            201: 5,
            "RATE_LIMITED": 1,
        }

    def test_a_stranger_there_holds_up_neither_tokens_nor_trusted_sends_nor_recovery(self, app):
        app.account()
        token = confirm(app, PHONE)["recipient_token"]
        sends(app, anywhere, **NAT)
        named = {"headers": {"X-End-User-IP": NAT["ip"]}, **BACKEND}

        assert app.send(EMAIL, **NAT)["reason"] == "source"
        assert app.send(trusted=True, **named).status == 201
        recoveries = [app.post("/v1/recovery/email", {"login": "kim"}, **NAT) for _ in range(6)]
        assert outcomes(recoveries) == {202: 5, "RATE_LIMITED": 1}
        assert app.send(recipient_token=token, **NAT).status == 201
        assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200

    @pytest.mark.parametrize(
        ("path", "body"),
        [
            ("/v1/codes", lambda n: {"channel": "sms", "to": anywhere()}),
            ("/v1/codes", lambda n: {"channel": "email", "to": mailbox(n)}),
            ("/v1/accounts", lambda n: {"email": mailbox(n)}),
            ("/v1/recovery/sms", lambda n: {"login": f"user{n}", "phone": anywhere()}),
        ],
    )
    def test_a_source_at_its_limit_soon_costs_no_write(self, app, path, body):
        replies = [app.post(path, body(number), **NAT) for number in range(25)]

        assert [reply.status for reply in replies[5:]] == [429] * 20
        assert [bool(writes_of(reply)) for reply in replies] == [True] * 15 + [False] * 10


@pytest.mark.slow
def test_refusals_of_any_other_kind_cost_a_bounded_number_of_writes_too(app):
    replies = [app.send(f"+447400123{number:03}") for number in range(105)]

    assert [bool(writes_of(reply)) for reply in replies] == [True] * 100 + [False] * 5


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/codes", {"channel": "sms", "to": PHONE}), ("/v1/accounts", {"email": EMAIL})],
)
def test_a_pupil_is_served_although_the_rest_of_the_class_keeps_getting_in_the_way(app, path, body):
    troubles, at_the_source = [conflict] * 12, Named("dynamodb:TransactWriteItems", b"source#")

    with fault(app, at_the_source, lambda call, go: troubles.pop()(call, go) if troubles else go()):
        assert app.post(path, body, **NAT).status in (201, 202)
    assert not troubles


def test_what_an_outage_leaves_unpaid_of_a_confirmation_is_paid_later(app):
    sent = [app.send(neighbour()) for _ in range(10)]
    app.drain()
    app.check(sent[0])

    with fault(app, Named("dynamodb:UpdateItem", b"range#"), outage):
        app.stack.sources.stream.poll()
    app.drain()

    assert sends(app, neighbour) == 3


@pytest.mark.stack(SmsPerHour="200")
def test_a_countrys_balance_in_format_6_is_raised_to_its_new_start(app):
    now = app.stack.clock.now()
    store(app, budget_key(Budget.PHONE, now), {"bKR": [100, now, now], "bKR-": 95})

    assert sends(app, anywhere, **BACKEND) == 120 - 95


def test_a_network_with_hundreds_of_past_windows_is_tidied_a_part_at_a_time(app):
    app.send()
    (item,) = (item for item in app.stack.items() if item["pk"].startswith("source#"))
    store(app, Key(item["pk"]), {f"p{number}@1": 1 for number in range(768)})

    assert app.send(EMAIL).status == 201
    assert 700 < max(map(len, app.stack.items())) < 768


@pytest.mark.race
def test_simultaneous_sends_from_all_over_never_cancel_one_another(app):
    numbers, overlap = [anywhere() for _ in range(20)], overlapping()

    with fault(app, "dynamodb:", overlap):
        replies = at_once(20, lambda n: app.send(numbers[n], ip=f"192.0.2.{n}"))

    assert (outcomes(replies), overlap.cancelled) == ({201: 20}, 0)


def test_a_person_whose_sms_does_not_come_leaves_room_for_the_neighbours(app):
    replies = []
    for _ in range(9):
        replies.append(app.send())
        app.advance(201)

    assert [reply.status for reply in replies] == [201] * 7 + [429] * 2
    assert (replies[-1]["reason"], app.events("sending.held")) == ("range", [])
    assert [entry["target"] for entry in app.listed("/blocks")] == [PHONE[:-4]]
    assert sends(app, neighbour) == 3
    assert len(app.events("sending.held")) == 1


def test_support_can_lift_the_hold_on_a_numbers_repeats(app):
    while app.send().status == 201:
        app.advance(201)

    (held,) = app.listed("/blocks")
    app.admin("DELETE", f"/blocks/{held['id']}")

    assert app.send().status == 201


@limits(sms_per_number_block=(3, 3))
def test_trusted_sends_meet_no_limit_on_a_range_or_a_block(app):
    replies = [app.send(f"{PHONE[:-3]}{n:03}", trusted=True, bearer=ADMIN_KEY) for n in range(12)]

    assert outcomes(replies) == {201: 12}
    assert app.send(**BACKEND).status == 201


class TestTheWaitIsTrue:
    @pytest.mark.parametrize(
        ("reason", "number"),
        [
            pytest.param(
                reason, number, marks=pytest.mark.stack(f"[allowances]\n{reason}.start = 3")
            )
            for reason, number in (
                ("source", anywhere),
                ("range", neighbour),
                ("country", anywhere),
            )
        ],
    )
    def test_it_is_short_while_a_confirmation_may_refill_an_allowance(self, app, reason, number):
        first = app.send(number())
        sends(app, number)

        refused = app.send(number())

        assert (refused["reason"], refused["retry_after"]) == (reason, 10)
        app.check(first), app.drain()
        assert app.send(number()).status == 201

    def test_once_none_can_it_lasts_until_time_does(self, app):
        sends(app, neighbour)
        app.advance(600)

        wait = app.send()["retry_after"]

        app.advance(wait - 1)
        assert (wait, app.send()["retry_after"]) == (4 * HOUR - 600, 1)
        app.advance(1)
        assert app.send().status == 201

    @pytest.mark.stack("[allowances]\nrange.start = 2", SmsPerDay="2")
    def test_of_several_limits_it_names_the_one_that_lasts_longest(self, app):
        sends(app, neighbour)

        refused = app.send()

        assert (refused["reason"], refused["retry_after"]) == ("budget", 9 * HOUR + 40 * 60)

    @limits(requests_per_inbox=(1, 1))
    def test_a_queued_requests_reason_says_nothing_of_an_account(self, app):
        app.account()

        def second_sign_up(email):
            return [app.post("/v1/accounts", {"email": email}) for _ in range(2)][-1]

        owners, nobodys = second_sign_up(EMAIL), second_sign_up(mailbox(1))

        assert (owners["reason"], owners.everything) == ("inbox", nobodys.everything)


class TestRecoveryIsNoPump:
    def ask(self, app):
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()

    @pytest.mark.parametrize("every", [1801, pytest.param(201, marks=pytest.mark.slow)])
    @pytest.mark.parametrize("guesses_at", [None, 9])
    def test_a_day_of_requests_sends_fifteen_at_most_and_the_newest_works(
        self, app, every, guesses_at
    ):
        app.account()
        for _ in range(DAY // every):
            self.ask(app)
            if (
                len(app.messages()) == guesses_at
            ):  # This ends a short one, so the next goes at once.
                for _ in range(5):
                    app.log_in("00000")
            app.advance(every)

        assert 8 < len(app.messages()) <= 15
        assert app.log_in(app.code())["must_change_password"] is True

    def test_an_owner_who_has_lost_the_newest_waits_three_hours_at_most(self, app):
        app.account()
        for _ in range(12):
            app.advance(3 * HOUR)
            self.ask(app)

        app.advance(3 * HOUR - 1)
        self.ask(app)
        assert len(app.messages()) == 12
        app.advance(1)
        self.ask(app)
        assert len(app.messages()) == 13

    def test_using_one_ends_the_slow_down(self, app):
        app.account()
        for _ in range(8):
            app.advance(3 * HOUR)
            self.ask(app)
        app.log_in(app.code())

        for _ in range(2):
            app.advance(60)
            self.ask(app)

        assert len(app.messages()) == 10
