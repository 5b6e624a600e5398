"""Whole days of attack against the rules, and a few hours of one through the real functions."""

from collections import Counter
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from onetime.codes.verification import recipient_token_for
from onetime.core.building import built
from onetime.core.clock import DAY, HOUR
from onetime.core.keys import RootKey
from onetime_tools.contributors.bench.pumping import DAYS, MIDNIGHT, Rules
from onetime_tools.contributors.bench.traffic import Ask, Traffic, play

ANOTHER_SEED = 100


@pytest.mark.slow
@pytest.mark.parametrize("day", DAYS, ids=lambda day: day.name)
@pytest.mark.parametrize("hour", [0, 14])
def test_each_day_meets_its_targets_whenever_it_starts(day, hour):
    pumped, served, _ = day.result(ANOTHER_SEED, start=MIDNIGHT + hour * HOUR)

    # The daily budget starts afresh at midnight, and only it stops codes that are confirmed.
    budgets = 2 if hour and "confirming" in day.name else 1
    assert pumped <= budgets * (day.most_sms or 0)
    assert served >= day.least_served


def test_only_the_captcha_serves_newcomers_while_thousands_of_sources_attack_their_country():
    (day,) = (day for day in DAYS if day.name == "All over KR")

    plain, guarded = (day.result(ANOTHER_SEED, captcha=on).newcomers_served for on in (False, True))

    assert plain < 30
    assert guarded > 95


def pumped(asks):
    return sum(sent for ask, sent in play(asks, Rules()) if ask.who == "attacker")


def test_a_burst_gets_no_more_than_the_start():
    burst = [replace(ask, at=HOUR) for ask in Traffic(Random(0)).all_over("ID")[:1000]]

    assert pumped(burst) == 100


def test_weeks_of_honest_use_save_up_nothing_for_an_attacker():
    traffic = Traffic(Random(0))
    weeks = [
        replace(ask, at=ask.at + day * DAY)
        for day in range(21)
        for ask in traffic.honest()
        if ask.to.country == "ID"
    ]
    attack = [replace(ask, at=ask.at + 20 * DAY) for ask in traffic.all_over("ID")[:2000]]

    assert pumped(weeks + attack) <= 400


def test_one_phone_that_confirms_all_day_buys_no_pumping():
    traffic = Traffic(Random(0))
    own = traffic.number_in("ID")
    farming = [Ask(at, "honest", own, confirms_after=5) for at in range(0, DAY, 120)]

    assert pumped(farming + traffic.all_over("ID")[:3000]) <= 400


class RealStack:
    def __init__(self, app):
        self.app, self.sent, self.requests = app, {}, 0

    def set_clock(self, at):
        self.app.advance(MIDNIGHT + at - self.app.stack.clock.now())

    def send(self, ask):
        self.requests += 1
        earlier = SimpleNamespace(guessed_at=MIDNIGHT, send=SimpleNamespace(token=None))
        token = (
            recipient_token_for(earlier, ask.to.id(built(RootKey)), built(RootKey))
            if ask.has_token
            else None
        )
        ip = ask.source or f"10.1.{self.requests // 256}.{self.requests % 256}"
        self.sent[ask] = reply = self.app.send(ask.to.value, recipient_token=token, ip=ip)
        assert reply.outcome in (201, "RATE_LIMITED", "SEND_LIMIT_EXCEEDED")
        return reply.status == 201

    def confirm(self, ask):
        assert self.app.check(self.sent[ask]).status == 200
        self.app.drain()


@pytest.mark.slow
@pytest.mark.stack(SmsCountries="KR,US,ID", SmsDeliveryLogs="off")
def test_the_real_send_check_and_relay_decide_as_the_rules_alone_do(app):
    traffic = Traffic(Random(0))
    day = traffic.honest() + traffic.on_twenty_ranges()[:5000] + traffic.all_over("ID")[:3000]
    day += [replace(ask, at=ask.at - 10 * HOUR) for ask in traffic.from_five_sources(600)[:350]]
    day += traffic.on_ten_numbers()[:1500]
    asks = [ask for ask in day if ask.at < 3 * HOUR]

    decisions = play(asks, RealStack(app))

    assert decisions == play(asks, Rules())
    refusals = Counter()
    for row in app.stats():
        refusals.update(row["refused"])
    limits = {"range_allowance", "country_allowance", "number_repeats", "messages_per_source"}
    assert refusals.keys() >= limits
    assert sum(row["sent"] for row in app.stats()) == sum(sent for _, sent in decisions)
    # Only the first refusals of a source at its limit are stored.
    assert 0.8 < refusals.total() / sum(not sent for _, sent in decisions) < 1
