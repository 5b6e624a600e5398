"""Get the counts of messages by day, channel, country and provider."""

from onetime import cold_start
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.support.stats import GetStats, Stats, stats
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.stack import clock, table


@cold_start.prepares(table)
@endpoint(GetStats, access=key_with(Scope.SUPPORT))
def handler(request: GetStats, caller: Caller) -> Stats:
    return stats(request, table(), clock().now())
