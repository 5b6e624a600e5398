"""The things that the daily counts count. A flow stores one with the change that it is about."""

from typing import Literal, Self

from pydantic import Field

from onetime.abuse.allowances import Earning
from onetime.core.channels import Channel
from onetime.core.clock import DAY, moment
from onetime.core.models import Model
from onetime.delivery.history import Handover
from onetime.providers.port import Outcome
from onetime.storage.table import new_marker
from onetime.storage.totals import Tally
from onetime.storage.writes import Key, Put

COUNT_PREFIX = "count#"
COUNTS_PK = "counts"
COUNTS_KEPT = 400 * DAY
_MARKS_KEPT = 21 * DAY  # A count can wait among the dead letters for fourteen.


class CountTally(Tally):
    earning: Earning | None = None

    def in_part(self, part: int) -> Self:
        row = self.row._replace(sk=f"{self.row.sk}#{part}") if part else self.row
        return self.model_copy(update={"row": row})


class Count(Model):
    id: str = Field(default_factory=new_marker)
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

    def tally(self, stored_at: Key | None = None, mark: str = "counted") -> CountTally:
        """A count that has no item of its own gets one for its mark."""
        parts = (day_of(self.at), self.channel, self.country or "", self.provider or "")
        # `undelivered` is in a row only if its provider reports any.
        amounts: dict[str, int] = {self.what: 1} | ({"undelivered": 0} if self.will_report else {})
        if self.what == "refused":
            amounts = {f"refused:{self.reason or 'unknown'}": 1}
        return CountTally(
            item=stored_at or Key(f"counted#{self.id}"),
            mark=mark,
            item_kept_until=None if stored_at else self.at + _MARKS_KEPT,
            row=Key(COUNTS_PK, "#".join(parts)),
            amounts=amounts,
            row_kept_until=self.at + COUNTS_KEPT,
            earning=self.earning,
        )

    def recording(self, now: int) -> Put:
        item = self.model_dump(exclude_none=True) | {"ttl": now + 2 * DAY}
        return Put(Key(COUNT_PREFIX + self.id), item)


def day_of(seconds: int) -> str:
    return f"{moment(seconds):%Y-%m-%d}"
