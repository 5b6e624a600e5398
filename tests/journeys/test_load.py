"""Mixed journeys, fifty at a time, on ministack, and then the audit. `make load` runs 10,000."""

import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from onetime.core import telemetry
from onetime.core.clock import DAY
from onetime_tools.contributors.bench.programs import ministack
from onetime_tools.local.stack import local_stack
from tests.journeys.journeys import JOURNEYS
from tests.journeys.local_world import LocalWorld
from tests.journeys.person import Person
from tests.support.app import App, StoppedClock

COUNT = int(os.environ.get("LOAD_JOURNEYS", "200"))
BUDGETS = dict.fromkeys(["SmsPerHour", "SmsPerDay", "MailsPerHour"], str(10 * COUNT))


class BusyWorld(LocalWorld):
    """The clock is everyone's here, so nobody moves it."""

    def __init__(self, app):
        super().__init__(app)
        self.wait = lambda seconds: None

    def settle(self, until=None):
        for _ in range(3 if until else 0):
            if found := until():
                return found
            self.app.drain()
        return None


@pytest.mark.slow
def test_the_promises_hold_under_load(caplog, full_cost_hashing):
    caplog.set_level(logging.ERROR, telemetry.logger().name)
    # ministack deletes by TTL on the real clock, which must not overtake this one during the run.
    clock = StoppedClock(int(time.time()) + DAY)
    with (
        ministack() as endpoint,
        local_stack(parameters=BUDGETS, aws_endpoint=endpoint, clock=clock) as stack,
    ):
        app = App(stack)
        people = [Person(BusyWorld(app), number) for number in range(COUNT)]
        started = time.monotonic()
        pool = ThreadPoolExecutor(50)
        try:
            list(pool.map(lambda person: JOURNEYS[person.number % len(JOURNEYS)](person), people))
        finally:
            pool.shutdown(cancel_futures=True)

        LocalWorld(app).audit(people)

        sent, events = len(app.messages()), len(stack.providers.events)
        seconds = time.monotonic() - started
        print(f"{COUNT} journeys, {sent} messages and {events} events in {seconds:.0f} s")
        assert [line for line in app.logged("fault") if line["reason"] == "bug"] == []
