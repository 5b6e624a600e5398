"""The daily counts: what was sent, and what became of it."""

from collections import Counter, defaultdict
from datetime import date

from pydantic import Field

from onetime.core.channels import Channel
from onetime.core.clock import DAY, moment
from onetime.core.models import ListRequest, Model
from onetime.delivery.counts import COUNTS_KEPT, COUNTS_PK, day_of
from onetime.storage.table import Table

_COUNTED = ("sent", "confirmed", "undelivered", "refused:")
_PER_QUERY = 1000


class GetStats(ListRequest):
    days: int = Field(7, ge=1, le=COUNTS_KEPT // DAY, description="UTC days, with today.")


class DayCounts(Model):
    day: date
    channel: Channel
    country: str | None = Field(description="Null for e-mail.")
    provider: str | None = Field(description="Null for what was refused before any was asked.")
    sent: int = Field(description="Messages that a provider took, or may have taken.")
    confirmed: int
    undelivered: int | None = Field(description="Null where the provider reports nothing.")
    refused: dict[str, int] = Field(description="By reason.")


class Stats(Model):
    items: list[DayCounts]
    next_cursor: str | None
    today: date = Field(description="The last of the days. One without messages has no item.")


def stats(request: GetStats, table: Table, now: int) -> Stats:
    first_day = day_of(now - (request.days - 1) * DAY)
    # A busy stack splits a row into parts keyed `row#…`. As # sorts before $, this skips them all.
    after: str | None = max(first_day, request.cursor.replace("~", "#") + "$")
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    while after and len(rows) <= request.limit:
        items, after = table.page(COUNTS_PK, after=after, limit=max(request.limit + 1, _PER_QUERY))
        for item in items:
            row = "#".join(item["sk"].split("#")[:4])
            rows[row].update({name: n for name, n in item.items() if name.startswith(_COUNTED)})
    shown = list(rows)[: request.limit]
    return Stats(
        items=[_row(row, rows[row]) for row in shown],
        # A # would end the URL of a client that does not escape the cursor.
        next_cursor=shown[-1].replace("#", "~") if len(rows) > len(shown) else None,
        today=moment(now).date(),
    )


def _row(key: str, item: Counter[str]) -> DayCounts:
    day, channel, country, provider = key.split("#")
    refused = {name.partition(":")[2]: n for name, n in item.items() if name.startswith("refused:")}
    return DayCounts(
        day=day,
        channel=channel,
        country=country or None,
        provider=provider or None,
        sent=item.get("sent", 0),
        confirmed=item.get("confirmed", 0),
        undelivered=item.get("undelivered"),
        refused=refused,
    )
