"""How long an import's invitations wait for the mail budget."""

from dataclasses import dataclass
from math import ceil

from onetime.abuse.budgets import before_reserve
from onetime_client import OnetimeError
from onetime_tools.command.capacity import MOST_FACTOR
from onetime_tools.command.connection import Connection

_HOURS_KEPT = 7 * 24  # An invitation that has waited so long is given up.
_MOST_PER_HOUR = 28_000  # About what the two workers of their queue can send, in any surge.


@dataclass(frozen=True)
class Backlog:
    count: int
    per_hour: int
    hours: int
    advice: str


def backlog_of(invitations: int, stack: Connection) -> Backlog | None:
    """None if they fit in an hour, or if the key may not read the budget."""
    budget = _mails_per_hour(stack)
    if budget is None or invitations <= (per_hour := before_reserve(budget)):
        return None
    hours = ceil(invitations / per_hour)
    # One more than would just hold them, so that other people's mail has room as well.
    factor = min(hours + 1, MOST_FACTOR)
    surging = ceil(invitations / min(factor * per_hour, _MOST_PER_HOUR))
    surge_hours = min(surging + 1, 24)  # What waits is tried again only every 15 minutes.
    advice = [
        f"At {per_hour:,} an hour, {invitations:,} invitations take about {hours:,} hours.",
        "Meanwhile mail codes are refused and sign-ups wait; recovery mail goes.",
        *(["Those that have not gone after a week are given up."] * (hours > _HOURS_KEPT)),
        f"To speed them up, run `onetime surge {factor} --for {surge_hours}h {stack.option}`,",
        "or raise MailsPerHour and deploy.",
    ]
    return Backlog(invitations, per_hour, hours, " ".join(advice))


def _mails_per_hour(stack: Connection) -> int | None:
    if deployed := stack.parameters.get("MailsPerHour"):
        return int(deployed)
    try:
        return stack.api.get_status()["budgets"]["mails_per_hour"]
    except OnetimeError:  # The key lacks the scope `support`.
        return None
