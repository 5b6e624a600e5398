"""The moments that `--starts-at` and `--expires-at` mean, and how they are shown."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from onetime_tools.errors import CommandError


def read_start(typed: str, timezone: str | None) -> datetime:
    """Return the first moment at which codes work, in that zone or this machine's."""
    return _read("--starts-at", typed, timezone, days_later=0)


def read_expiry(typed: str, timezone: str | None) -> datetime:
    """Return the first moment at which codes no longer work. A day alone is their last."""
    return _read("--expires-at", typed, timezone, days_later=1)


def in_zone(moment: str, timezone: str | None) -> str:
    return datetime.fromisoformat(moment).astimezone(zone_named(timezone)).isoformat()


def zone_named(timezone: str | None) -> ZoneInfo | None:
    try:
        return None if timezone is None else ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CommandError(
            f"--timezone takes a name such as Asia/Seoul or UTC, not {timezone!r}."
        ) from None


def _read(option: str, typed: str, timezone: str | None, days_later: int) -> datetime:
    zone = zone_named(timezone)
    try:
        moment = _moment(typed.strip(), days_later)
        # Without a zone, both calls use this machine's rules for that date, not today's offset.
        seconds = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        return datetime.fromtimestamp(seconds, zone).astimezone(zone)
    except (ValueError, OverflowError):
        raise CommandError(
            f"{option} takes 2030-06-01, 2030-06-01T18:00 or 2030-06-01T18:00+09:00."
        ) from None


def _moment(typed: str, days_later: int) -> datetime:
    try:
        day = date.fromisoformat(typed)
    except ValueError:
        # Python would read the offset of 2030-06-01+09:00 as nine in the morning.
        if typed[10:11] in ("+", "-") and "T" not in typed:
            raise
        return datetime.fromisoformat(typed)
    return datetime.combine(day + timedelta(days=days_later), time.min)
