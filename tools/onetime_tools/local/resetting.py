"""Puts a running stack back as it started, so that one test leaves nothing for the next."""

import os
import secrets

from onetime.core.building import built
from onetime.storage.migration import Migration
from onetime_tools.local.provision import empty_the_table_and_queues
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.webhook_log import Posted

# What a restore or a feature's switch changes.
_VARIABLES = ("POLICY_PATH", "WEBHOOK_QUEUE", "TABLE_NAME", "TAKEN_OVER_AT")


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
            stack.environment.update({n: os.environ[n] for n in ("TABLE_NAME", "TAKEN_OVER_AT")})
            empty_the_table_and_queues(stack.template)
            del stack.template.functions  # Their triggers name the old table's stream.
            stack.sources.read_the_stream_of(stack.template)
            stack.sources.webhooks.enabled = bool(self._parameters["WebhookUrl"])
            for keeper in (stack.providers, stack.queue_timing, stack.account, self._webhooks):
                keeper.clear()
            stack.cold_start()
            stack.warm_up()
            built(Migration).run([], seconds=1)
        self.run = secrets.token_hex(4)
