"""Sending codes."""

from onetime.addresses.address import Address
from onetime.codes.deliver import CodeDelivery
from onetime.codes.send import CodeSender
from onetime.codes.slots import Slots
from onetime.codes.store import CodeStore
from onetime.codes.verification import Verification
from onetime.core import aws, telemetry
from onetime.core.channels import Channel
from onetime.core.limits import Limit
from onetime.core.telemetry import Metric
from onetime.delivery.pumping import PumpingGuard
from onetime.delivery.shortages import Shortages
from onetime.storage.client import dynamodb_client
from onetime.wiring.abuse import allowances, budgets, counters, message_guard
from onetime.wiring.addresses import addresses, warm_up_emails, warm_up_phones
from onetime.wiring.delivery import composer, destinations, dispatcher, warm_up_mailing
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def pumping_guard() -> PumpingGuard:
    return PumpingGuard(
        allowances=allowances(),
        budgets=budgets(),
        counters=counters(),
        shortages=Shortages(table()),
        number_block=policy().limits[Limit.SMS_PER_NUMBER_BLOCK],
        root=root_key(),
    )


@once
def code_sender() -> CodeSender:
    store = CodeStore(table(), policy().codes)
    delivery = CodeDelivery(
        store=store,
        composer=composer(),
        dispatcher=dispatcher(),
        pumping=pumping_guard(),
        lengthening=policy().codes.lengthening,
        root=root_key(),
    )
    return CodeSender(
        store=store,
        slots=Slots(store, message_guard()),
        addresses=addresses(),
        destinations=destinations(),
        guard=message_guard(),
        pumping=pumping_guard(),
        delivery=delivery,
        table=table(),
        policy=policy().codes,
        root=root_key(),
        clock=clock(),
    )


def warm_up_sending() -> None:
    """Get SMS ready, or mail if the stack sends no SMS. Both would slow every cold start."""
    Verification.start(Address.email(""), "", "public").id(root_key())  # Sets up the cipher.
    aws.rehearse(dynamodb_client(), "batch_get_item", RequestItems={})
    telemetry.warm_up(Metric.SENT)
    if settings().sms_countries:
        warm_up_phones()
        dispatcher().warm_up(Channel.SMS, settings().sms_countries[0])
    else:
        warm_up_emails()
        warm_up_mailing()
