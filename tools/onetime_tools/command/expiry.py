"""The moment that `--expires-at` means."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from onetime_tools.errors import CommandError


def read_expiry(typed: str, timezone: str | None) -> datetime:
    """Return the first moment at which codes no longer work, in that zone or this machine's."""
    try:
        zone = None if timezone is None else ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CommandError(
            f"--timezone takes a name such as Asia/Seoul or UTC, not {timezone!r}."
        ) from None
    try:
        moment = _moment(typed.strip())
        # Without a zone, both calls use this machine's rules for that date, not today's offset.
        seconds = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        return datetime.fromtimestamp(seconds, zone).astimezone(zone)
    except (ValueError, OverflowError):
        raise CommandError(
            "--expires-at takes 2030-06-01, 2030-06-01T18:00 or 2030-06-01T18:00+09:00."
        ) from None


def _moment(typed: str) -> datetime:
    try:
        last_day = date.fromisoformat(typed)
    except ValueError:
        # Python would read the offset of 2030-06-01+09:00 as nine in the morning.
        if typed[10:11] in ("+", "-") and "T" not in typed:
            raise
        return datetime.fromisoformat(typed)
    return datetime.combine(last_day + timedelta(days=1), time.min)
