"""Get the counts of messages by day, channel, country and provider."""

from onetime.core.api_keys import Scope
from onetime.core.clock import Clock
from onetime.storage.table import Table
from onetime.support.stats import GetStats, Stats, stats
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.SUPPORT))
def handler(request: GetStats, *, table: Table, clock: Clock) -> Stats:
    return stats(request, table, clock.now())
