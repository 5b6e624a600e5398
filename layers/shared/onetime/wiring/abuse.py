"""The limits, the budgets, and the notes of what they have refused."""

from onetime.abuse.allowances import Allowances
from onetime.abuse.attempts import Attempts
from onetime.abuse.budgets import Budgets
from onetime.abuse.send_limits import SendLimits
from onetime.abuse.windows import Windows
from onetime.delivery.refusals import Refusals
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def windows() -> Windows:
    return Windows(policy().limits, root_key())


@once
def attempts() -> Attempts:
    return Attempts(windows(), table(), clock())


@once
def allowances() -> Allowances:
    return Allowances(policy().allowances, Budgets.of(policy(), settings()))


@once
def send_limits() -> SendLimits:
    return SendLimits(
        windows=windows(),
        budgets=allowances().budgets,
        allowances=allowances(),
        code_life=policy().codes.sms.life,
        public_sending=settings().public_sending,
        root=root_key(),
    )


@once
def refusals() -> Refusals:
    return Refusals(table(), clock())
