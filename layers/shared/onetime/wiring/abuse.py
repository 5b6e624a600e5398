"""The limits, the budgets, and the notes of what they have refused."""

from onetime.abuse.allowances import Allowances
from onetime.abuse.attempts import Attempts
from onetime.abuse.budgets import Budgets
from onetime.abuse.counters import Counters
from onetime.abuse.limiter import Limiter
from onetime.abuse.message_guard import MessageGuard
from onetime.core.channels import Budget
from onetime.core.clock import DAY, HOUR
from onetime.delivery.refusals import Refusals
from onetime.wiring.captcha import gate
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def counters() -> Counters:
    return Counters(table(), clock())


@once
def limiter() -> Limiter:
    return Limiter(
        table=table(), counters=counters(), limits=policy().limits, root=root_key(), clock=clock()
    )


@once
def attempts() -> Attempts:
    return Attempts(limiter(), table(), clock())


@once
def budgets() -> Budgets:
    stack = settings()
    sizes = {
        Budget.PHONE: {HOUR: stack.sms_per_hour, DAY: stack.sms_per_day},
        Budget.MAIL: {HOUR: stack.mails_per_hour},
    }
    return Budgets(
        table=table(),
        counters=counters(),
        limiter=limiter(),
        budgets=sizes,
        first_country=next(iter(stack.sms_countries), None),
        country_budgets=policy().country_budgets,
        clock=clock(),
    )


@once
def allowances() -> Allowances:
    return Allowances(policy().allowances, hourly_budget=settings().sms_per_hour)


@once
def message_guard() -> MessageGuard:
    return MessageGuard(
        gate=gate(),
        limiter=limiter(),
        budgets=budgets(),
        public_sending=settings().public_sending,
    )


@once
def refusals() -> Refusals:
    return Refusals(table(), clock())
