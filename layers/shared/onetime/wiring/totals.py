"""The running totals, which the relay keeps and the worker catches up on."""

import math

from onetime.delivery.counting import Totals
from onetime.wiring.abuse import allowances
from onetime.wiring.queues import job_queue
from onetime.wiring.stack import clock, once, settings, table

_SENDS_PER_SECOND_AND_ROW = 50


@once
def totals() -> Totals:
    row_parts = math.ceil(settings().sends_per_second / _SENDS_PER_SECOND_AND_ROW)
    return Totals(allowances(), row_parts, table(), job_queue(), clock())
