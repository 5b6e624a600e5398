"""The operator's blocks."""

from onetime.support.blocking import Blocking
from onetime.wiring.abuse import allowances
from onetime.wiring.stack import clock, once, replays, root_key, table


@once
def blocking() -> Blocking:
    return Blocking(
        table=table(), allowances=allowances(), replays=replays(), root=root_key(), clock=clock()
    )
