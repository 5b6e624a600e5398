"""Time, in whole seconds since the epoch."""

import time
from datetime import UTC, datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Clock:
    def now(self) -> int:
        return int(time.time())

    def wait_until(self, then: int) -> None:
        time.sleep(max(0, then - self.now()))


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
