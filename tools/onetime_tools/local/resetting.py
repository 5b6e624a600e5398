"""Puts a running stack back as it started, so that one test leaves nothing for the next."""

import os
import secrets

from onetime_tools.local.provision import empty_the_table_and_queues
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.webhook_log import Posted

_VARIABLES = ("POLICY_PATH", "WEBHOOK_QUEUE")  # A feature's switch changes these.


class Resetter:
    """The secrets stay, because a backend under test reads its key and its webhook secret once."""

    def __init__(self, stack: LocalStack, webhooks: Posted) -> None:
        self._stack, self._webhooks = stack, webhooks
        self._parameters = dict(stack.template.parameters)
        self._variables = {name: os.environ[name] for name in _VARIABLES}
        self.run = secrets.token_hex(4)
        """Changes with each reset, which tells an open playground to start again."""

    def reset(self) -> None:
        stack = self._stack
        with stack.sources.paused():
            stack.clock.offset = 0
            stack.template.parameters.update(self._parameters)
            os.environ.update(self._variables)
            stack.sources.webhooks.enabled = bool(self._parameters["WebhookUrl"])
            empty_the_table_and_queues(stack.template)
            stack.switch_table(name="", stream="")  # To the stack's own, which is new.
            stack.warm_up()
            for keeper in (stack.providers, stack.queue_timing, stack.account, self._webhooks):
                keeper.clear()
        self.run = secrets.token_hex(4)
