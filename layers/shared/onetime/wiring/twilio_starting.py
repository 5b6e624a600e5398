"""Starting a verification for Twilio Verify's clients."""

from dataclasses import replace

from onetime.abuse.captcha import Gate
from onetime.twilio_verify.starting import VerificationStarter
from onetime.wiring.sending import code_sender
from onetime.wiring.stack import once, policy, root_key, settings
from onetime.wiring.twilio_verify import describer, sids


@once
def verification_starter() -> VerificationStarter:
    usual = policy().codes.lengthening
    late = usual.model_copy(update={"two_more_digits_from": usual.four_more_digits_from})
    sender = replace(
        code_sender(),
        addresses=sids().addresses,
        # These clients cannot show a captcha, so they get the limits of a stack that has none.
        gate=Gate(None, root_key()),
        # Nor are they told a code's length, so codes stay short until guessing is beyond doubt.
        policy=policy().codes.model_copy(update={"lengthening": late}),
    )
    return VerificationStarter(
        sender=sender,
        sids=sids(),
        describer=describer(),
        app_name=settings().app_name,
        app_hash=policy().messages.android_app_hash,
    )
