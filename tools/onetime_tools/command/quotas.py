"""The quotas of AWS and of other providers that some traffic outgrows.

The defaults are those that each provider documents for a new account. None was seen on a real one.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import ceil

from onetime.core.channels import Channel
from onetime.core.clock import HOUR
from onetime_tools.command.capacity import HEADROOM, MOST_BURST, Traffic

DAYS_IN_A_MONTH = 31

# For one verification, rounded up from docs/figures.md.
_WRITE_UNITS, _READ_UNITS, _FUNCTION_SECONDS = 17, 11, 0.2
_OTHER_WORKERS = 4  # Those of the queues whose concurrency is fixed in the template.
_QUEUED = "for a US long code; Twilio queues the rest until their codes expire"
_RATES = {
    "sns": ("SNS", "SMS a second", 20, ""),
    "end_user_messaging": ("End User Messaging", "SMS a second", 1, ""),
    "whatsapp": ("Meta", "WhatsApp messages a second from a number", 80, ""),
    "solapi": ("SOLAPI", "messages a second", 20, ""),
    "twilio": ("Twilio", "SMS a second", 1, _QUEUED),
}

Use = tuple[str, str, Channel]
"""A provider's name and kind, and a channel that it carries."""


@dataclass(frozen=True)
class Quota:
    service: str
    name: str
    default: int | None
    """None for a team's own function."""
    needed: int | None
    """None if it depends on a price that was not given."""
    note: str = ""


def to_raise(
    traffic: Traffic,
    parameters: Mapping[str, int],
    providers: Iterable[Use],
    monthly_spend: int | None,
) -> list[Quota]:
    quotas = [
        *_of_providers(traffic, parameters, providers, monthly_spend),
        *_of_the_stack(traffic, parameters),
    ]
    return [
        quota
        for quota in dict.fromkeys(quotas)
        if quota.needed is None or quota.needed > (quota.default or 0)
    ]


def workers(worker_concurrency: int) -> int:
    return 2 * worker_concurrency + _OTHER_WORKERS  # It sizes the mails' queue and the timers'.


def functions_at_once(sends_per_second: int, all_workers: int) -> int:
    return ceil(sends_per_second * _FUNCTION_SECONDS) + all_workers


def _of_providers(
    traffic: Traffic,
    parameters: Mapping[str, int],
    providers: Iterable[Use],
    monthly_spend: int | None,
) -> Iterator[Quota]:
    rate = traffic.sends_per_second
    month = f"the price of {DAYS_IN_A_MONTH * parameters['SmsPerDay']:,} SMS"
    for name, kind, channel in providers:
        if (kind, channel) == ("end_user_messaging", Channel.VOICE):
            fixed = "if everyone asks for a call; AWS lists this one as fixed"
            yield Quota("End User Messaging", "calls a minute", 20, traffic.peak_per_minute, fixed)
            sandbox = "leave the voice sandbox, which cannot call Korea"
            calls = traffic.codes_per_day
            yield Quota("End User Messaging", "calls a day", 20, calls, sandbox)
        elif kind in _RATES:
            service, what, default, note = _RATES[kind]
            yield Quota(service, what, default, rate, note)
            if kind in ("sns", "end_user_messaging"):
                yield Quota(service, "monthly spend in dollars", 1, monthly_spend, month)
            if kind == "whatsapp":
                verify = "verifying the business raises it"
                yield Quota(
                    service, "WhatsApp recipients a day", 250, traffic.codes_per_day, verify
                )
        elif kind == "ses":
            sandbox = "leaving the sandbox raises it"
            mail_rate = max(rate, ceil(parameters["MailsPerHour"] / HOUR))
            yield Quota("SES", "mails a second", 1, mail_rate, sandbox)
            yield Quota("SES", "mails a day", 200, HEADROOM * traffic.codes_per_day, sandbox)
        else:
            yield Quota(f"Provider {name}", "messages a second", None, rate)


def _of_the_stack(traffic: Traffic, parameters: Mapping[str, int]) -> Iterator[Quota]:
    rate = traffic.sends_per_second
    writes, reads = rate * _WRITE_UNITS, rate * _READ_UNITS
    functions = functions_at_once(rate, workers(parameters["WorkerConcurrency"]))
    burst = f"before you deploy; the account's burst stays at {MOST_BURST:,}"
    warm = "set it on the table once it exists"
    yield Quota("API Gateway", "requests a second", 10_000, 2 * rate, burst)  # Send, and check.
    yield Quota("Lambda", "concurrent executions", 1000, functions)
    yield Quota("DynamoDB", "write units a second for a table", 40_000, writes)
    yield Quota("DynamoDB", "read units a second for a table", 40_000, reads)
    yield Quota("DynamoDB", "warm throughput in write units", 4000, writes, warm)
    yield Quota("DynamoDB", "warm throughput in read units", 12_000, reads, warm)
    yield Quota("EventBridge", "PutEvents a second", 400, rate, "many regions start higher")
