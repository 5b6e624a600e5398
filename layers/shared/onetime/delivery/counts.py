"""The things that the daily counts count. A flow stores one with the change that it is about."""

from typing import Literal, Self

from pydantic import Field

from onetime.abuse.allowances import Side
from onetime.core.channels import Channel
from onetime.core.clock import DAY, moment
from onetime.core.models import Model
from onetime.delivery.history import Handover
from onetime.providers.port import Outcome
from onetime.storage.table import new_marker
from onetime.storage.writes import Key, Put

COUNT_PREFIX = "count#"
COUNTS_PK = "counts"
COUNTS_KEPT = 400 * DAY


class Earning(Model):
    """What a confirmed code gives back to the allowances that it was drawn on."""

    range_id: str
    side: Side
    is_first_in_a_day: bool


class Count(Model):
    id: str = Field(default_factory=new_marker)
    """The relay counts each id once."""
    what: Literal["sent", "confirmed", "undelivered", "refused"]
    at: int
    """When the message was sent. It counts for that day, whenever it is confirmed or fails."""
    channel: Channel
    country: str | None = None
    provider: str | None = None
    reason: str | None = None
    will_report: bool | None = None
    earning: Earning | None = None

    @classmethod
    def of(cls, handover: Handover, count_id: str) -> Self:
        what = "refused" if handover.outcome is Outcome.REFUSED else "sent"
        return cls.model_validate({**handover.model_dump(), "id": count_id, "what": what})

    @property
    def row(self) -> Key:
        parts = (day_of(self.at), self.channel, self.country or "", self.provider or "")
        return Key(COUNTS_PK, "#".join(parts))

    @property
    def amounts(self) -> dict[str, int]:
        """What it adds to its row. `undelivered` is there only if the provider reports any."""
        if self.what == "refused":
            return {f"refused:{self.reason or 'unknown'}": 1}
        return {self.what: 1} | ({"undelivered": 0} if self.will_report else {})

    def recording(self, now: int) -> Put:
        item = self.model_dump(exclude_none=True) | {"ttl": now + 2 * DAY}
        return Put(Key(COUNT_PREFIX + self.id), item)


def day_of(seconds: int) -> str:
    return f"{moment(seconds):%Y-%m-%d}"
