"""The local stack as a journey's world."""

from onetime.core.function import WorkerFailedError
from onetime_tools.local.provision import ADMIN_KEY
from tests.journeys.audit import audit
from tests.support.faults import Crash


class LocalWorld:
    admin_key = ADMIN_KEY

    def __init__(self, app):
        self.app = app
        self.request = app.request
        self.messages = app.messages
        self.wait = app.advance
        self.now = app.stack.clock.now

    def settle(self, until=lambda: None):
        """Run the workers as Lambda would, through crashes and retries, until nothing is left."""
        for _ in range(8):
            try:
                self.app.drain()
            except (Crash, WorkerFailedError):
                pass
            else:
                if self.app.stack.sources.idle:
                    return until()
            self.wait(121)
        raise AssertionError("The workers never finished.")

    def audit(self, people):
        self.settle()
        stack = self.app.stack
        audit(people, stack.items(), self.messages(), stack.providers.events)
