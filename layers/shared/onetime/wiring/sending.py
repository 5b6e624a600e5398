"""Sending codes."""

from onetime.addresses.address import Address
from onetime.codes.send import CodeSender
from onetime.codes.slots import Slots
from onetime.codes.store import CodeStore
from onetime.codes.verification import Verification
from onetime.core.channels import Channel
from onetime.wiring.abuse import message_guard
from onetime.wiring.delivery import (
    addresses,
    composer,
    dispatcher,
    email_parser,
    phone_parser,
    routes,
)
from onetime.wiring.stack import clock, once, policy, root_key, settings, table


@once
def code_sender() -> CodeSender:
    store = CodeStore(table(), policy().codes)
    return CodeSender(
        store=store,
        slots=Slots(store, message_guard()),
        addresses=addresses(),
        routes=routes(),
        composer=composer(),
        dispatcher=dispatcher(),
        guard=message_guard(),
        policy=policy().codes,
        root=root_key(),
        clock=clock(),
    )


def usual_channel() -> None:
    """Get SMS ready, or mail if the stack sends no SMS. Both would slow every cold start."""
    channel = Channel.SMS if settings().sms_countries else Channel.EMAIL
    (phone_parser if channel is Channel.SMS else email_parser)()
    if channel in routes().by_channel:
        dispatcher().connect(channel)
    # The cipher sets itself up on first use.
    Verification.start(Address.email(""), "", "public").id(root_key())
