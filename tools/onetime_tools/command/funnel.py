"""From log lines to how many people got through, and whether a rollout should go on."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from onetime.core.clock import DAY, MINUTE
from onetime.delivery.counts import day_of

STEPS = ("challenge_sent", "delivery_refused", "challenge_confirmed", "challenge_expired")
_STILL_OPEN = 10 * MINUTE
_SLOWEST_RESEND = 10 * MINUTE
_CONFIRMATION_DROP = 5


@dataclass
class Journey:
    """One recipient's try at one purpose, from the first message to a confirmation."""

    channel: str
    country: str
    started_at: int
    last_tried_at: int
    sends: dict[object, int] = field(default_factory=dict)
    """When each message went. A mail that is retried is one message."""
    confirmed_at: int | None = None
    came_too_late: bool = False

    @property
    def times(self) -> list[int]:
        return list(self.sends.values())


def journeys(lines: Iterable[tuple[int, dict[str, Any]]]) -> list[Journey]:
    """Piece journeys together from (time, line) pairs in order."""
    found: list[Journey] = []
    under_way: dict[object, Journey] = {}
    for at, line in lines:
        if line.get("message") not in STEPS or line.get("kind") not in ("code", "link"):
            continue
        key = line["kind"], line.get("to"), line.get("purpose")
        journey = under_way.get(key)
        if line["message"] in ("challenge_sent", "delivery_refused"):
            if journey is None or at - journey.last_tried_at > DAY:
                journey = under_way[key] = Journey(line["channel"], line.get("country", ""), at, at)
                found.append(journey)
            journey.last_tried_at = at
            if line["message"] == "challenge_sent":
                journey.sends.setdefault(line.get("link") or line["request_id"], at)
        elif journey and line["message"] == "challenge_confirmed":
            under_way.pop(key).confirmed_at = at
        elif journey:
            journey.came_too_late = True
    return found


def rows(counts: Iterable[Mapping[str, Any]], found: list[Journey]) -> list[dict[str, Any]]:
    """The volumes come from the daily counts. Only the logs can tell one person from another."""
    blank = {"sent": 0, "confirmed": 0, "refused": 0, "undelivered": 0, "people": 0, "expired": 0}
    groups: dict[tuple[str, str, str], dict[str, Any]] = defaultdict(blank.copy)
    unreported = set()
    for count in counts:
        key = count["day"], count["channel"], count["country"] or ""
        groups[key]["refused"] += sum(count["refused"].values())
        for name in ("sent", "confirmed", "undelivered"):
            groups[key][name] += count[name] or 0
        if count["sent"] and count["undelivered"] is None:
            unreported.add(key)
    for journey in found:
        row = groups[day_of(journey.started_at), journey.channel, journey.country]
        row["people"] += 1
        row["expired"] += journey.came_too_late
    for key in unreported:
        groups[key]["undelivered"] = None
    return [
        {"day": day, "channel": channel, "country": country, **row}
        for (day, channel, country), row in sorted(groups.items())
    ]


@dataclass(frozen=True)
class Rates:
    people: int
    confirmed_percent: float
    expired_percent: float
    resend_p95_seconds: int | None

    def reasons_to_stop(self, confirmed_before: float, expired_before: float) -> list[str]:
        confirmed, expired = self.confirmed_percent, self.expired_percent
        rules = {
            f"Expiry has at least doubled, from {expired_before:g}% to {expired:g}%.": (
                expired > 0 and expired >= 2 * expired_before
            ),
            f"Confirmation has fallen from {confirmed_before:g}% to {confirmed:g}%.": (
                round(confirmed_before - confirmed, 6) >= _CONFIRMATION_DROP
            ),
            f"From resend to confirmation, p95 is {self.resend_p95_seconds} seconds.": (
                (self.resend_p95_seconds or 0) > _SLOWEST_RESEND
            ),
        }
        return [reason for reason, holds in rules.items() if holds]


def rates(found: list[Journey], now: int) -> Rates | None:
    """Leave out those who are still waiting for their message. None if that is everyone."""
    settled = [
        j for j in found if j.confirmed_at is not None or j.last_tried_at <= now - _STILL_OPEN
    ]
    if not settled:
        return None
    confirmed = [(j.confirmed_at, j.times) for j in settled if j.confirmed_at is not None]
    waits = sorted(at - times[1] for at, times in confirmed if len(times) > 1)
    return Rates(
        people=len(settled),
        confirmed_percent=round(100 * len(confirmed) / len(settled), 2),
        expired_percent=round(100 * sum(j.came_too_late for j in settled) / len(settled), 2),
        resend_p95_seconds=waits[math.ceil(0.95 * len(waits)) - 1] if waits else None,
    )
