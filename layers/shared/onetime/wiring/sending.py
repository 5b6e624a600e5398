"""Sending codes."""

from onetime.addresses.address import Address
from onetime.codes.send import CodeSender
from onetime.codes.store import CodeStore
from onetime.codes.verification import Verification
from onetime.core import aws, telemetry
from onetime.core.channels import Channel
from onetime.core.telemetry import Metric
from onetime.storage.client import dynamodb_client
from onetime.wiring.addresses import addresses, warm_up_emails, warm_up_phones
from onetime.wiring.captcha import gate
from onetime.wiring.delivery import admission, composer, sender, warm_up_mailing
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def code_sender() -> CodeSender:
    return CodeSender(
        sender=sender(),
        admission=admission(),
        store=CodeStore(table(), policy().codes),
        addresses=addresses(),
        composer=composer(),
        gate=gate(),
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
        sender().warm_up(Channel.SMS, settings().sms_countries[0])
    else:
        warm_up_emails()
        warm_up_mailing()
