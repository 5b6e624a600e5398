"""The operator's blocks."""

from onetime.support.blocking import Blocking
from onetime.wiring.abuse import allowances
from onetime.wiring.stack import clock, once, root_key, table


@once
def blocking() -> Blocking:
    return Blocking(table=table(), allowances=allowances(), root=root_key(), clock=clock())
