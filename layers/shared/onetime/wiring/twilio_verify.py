"""Twilio Verify's operations, apart from starting one, so that these load no provider."""

from onetime.addresses.parsing import AddressParser
from onetime.twilio_verify.resources import Describer
from onetime.twilio_verify.sids import Sids
from onetime.twilio_verify.verifications import Verifications
from onetime.wiring.judging import code_store, judge
from onetime.wiring.stack import clock, once, policy, root_key, table


@once
def sids() -> Sids:
    # Twilio takes E.164. In a form, a + that was not escaped is lost, and what is left of the
    # number must not be read as a national one.
    return Sids(table(), AddressParser(default_country=None), root_key())


@once
def describer() -> Describer:
    return Describer(root_key(), clock())


@once
def verifications() -> Verifications:
    return Verifications(
        judge=judge(),
        store=code_store(),
        sids=sids(),
        describer=describer(),
        policy=policy().codes,
        root=root_key(),
        clock=clock(),
    )
