"""What `onetime doctor` finds about the budgets: those that are spent, and those that were near."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import ceil
from typing import Any

from onetime.core.channels import Budget, Channel
from onetime_tools.command.capacity import MOST_FACTOR, Capacity, Traffic, least_peak
from onetime_tools.command.findings import Finding, Findings

_NEAR = 0.8
_GROWTH = 1.5  # A plan for this much more is no longer near.


def spent_budgets_and_surge(entries: Iterable[Mapping[str, Any]], naming: str) -> Findings:
    """`entries` are the list of blocks, and `naming` is the option that names the stack."""
    entries = list(entries)
    factor = 1
    for entry in entries:
        if entry["kind"] == "surge":
            factor = entry["factor"]
            remedy = f"If the rush is over, run `onetime surge --end {naming}`."
            yield Finding("warning", _describe(entry), remedy)
    for entry in entries:
        if entry["kind"] == "budget":
            yield Finding("warning", _describe(entry), _how_to_lift(factor, naming))


def _describe(entry: Mapping[str, Any]) -> str:
    """Put a surge or a spent budget, as the list of blocks has it, in a sentence."""
    if entry["kind"] == "surge":
        return f"A surge multiplies the budgets by {entry['factor']} until {entry['until']}."
    kind = "SMS" if entry["channel"] == Budget.PHONE else "mail"
    where = f" for {entry['country']}" if entry["country"] else ""
    return (
        f"The {entry['period']}'s {kind} budget{where} is spent, but for its reserve. "
        f"Newcomers are refused until {entry['until']}."
    )


def _how_to_lift(factor_in_force: int, naming: str) -> str:
    for_good = "raise the budgets with `onetime plan`, and deploy."
    if factor_in_force >= MOST_FACTOR:
        return f"No surge is larger. If these are real people, {for_good}"
    factor = min(2 * factor_in_force, MOST_FACTOR)
    return (
        f"If these are real people, run `onetime surge {factor} --for 2h {naming}`. "
        f"For longer, {for_good}"
    )


def busy_days(counts: Iterable[Mapping[str, Any]], served: Capacity) -> Findings:
    """Name the recent days that came nearest to what the stack serves, and a plan for more."""
    sent: dict[str, Counter[str]] = defaultdict(Counter)
    refused: Counter[str] = Counter()
    mail_ran_out = False
    for row in counts:
        is_mail = row["channel"] == Channel.EMAIL
        for what in ["mails"] if is_mail else ["SMS", row["country"]]:
            sent[what][row["day"]] += row["sent"]
        if turned_away := sum(n for why, n in row["refused"].items() if "budget" in why):
            refused[row["day"]] += turned_away
            mail_ran_out |= is_mail
    busiest = {what: days.most_common(1)[0] for what, days in sent.items()}
    smaller = {c: people for c, people in served.by_country.items() if people != served.by_sms}
    limits = {"SMS": served.by_sms, "mails": served.by_mail, **smaller}

    problems = [
        f"On {day}, {count:,} {f'SMS to {what}' if what in smaller else what} went out, "
        f"and the stack is sized for {limits[what].per_day:,} people a day."
        for what, (day, count) in busiest.items()
        if what in limits and count >= max(1, _NEAR * limits[what].per_day)
    ]
    # An hour's budget can run out on a day whose total is small.
    problems += [
        f"On {day}, a spent budget refused {count:,} of the requests."
        for day, count in refused.most_common(1)
    ]
    if problems:
        grown = {what: ceil(_GROWTH * count) for what, (_, count) in busiest.items() if count}
        remedy = _larger_plan(grown, served, mail_ran_out=mail_ran_out)
        yield Finding("warning", " ".join(problems), remedy)


def _larger_plan(grown: Mapping[str, int], served: Capacity, *, mail_ran_out: bool) -> str:
    """The counts have no minutes, so the peak is one that asks for more than today's hour."""
    by_country = {country: grown[country] for country in served.by_country if country in grown}
    hour = max(1, served.by_mail.per_hour if mail_ran_out else served.by_sms.per_hour)
    day = max(sum(by_country.values()), grown.get("mails", 0), served.by_sms.per_day, 2 * hour)
    peak = max(least_peak(day), ceil(hour / 10))
    later = [country for country in list(served.by_country)[1:] if country in by_country]
    command = Traffic(day, peak, {country: by_country[country] for country in later}).command
    return (
        f"If these were real people, run `{command}`, with your own peak if it is higher. "
        "Set what it prints, and deploy."
    )
