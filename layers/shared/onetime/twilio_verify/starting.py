"""Start a verification, or resend its code."""

from dataclasses import replace

from onetime.codes.send import CodeSender, SendCode
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.sources import source_named
from onetime.twilio_verify.requests import CHANNELS, StartVerification
from onetime.twilio_verify.resources import Describer, VerificationResource
from onetime.twilio_verify.sids import Sids, purpose_of


@component
class VerificationStarter:
    sender: CodeSender
    sids: Sids
    describer: Describer
    app_name: str
    app_hash: str

    def start(
        self, service_sid: str, form: StartVerification, caller: Caller
    ) -> VerificationResource:
        purpose = purpose_of(service_sid)
        _require_as_configured(
            "CustomFriendlyName", form.custom_friendly_name, self.app_name, "AppName"
        )
        _require_as_configured("AppHash", form.app_hash, self.app_hash, "messages.android_app_hash")
        request = SendCode(
            channel=CHANNELS[form.channel], to=form.to, trusted=form.risk_check == "disable"
        ).model_copy(update={"purpose": purpose})
        if form.device_ip:
            caller = replace(caller, source=source_named(str(form.device_ip)))
        verification, code, state, _ = self.sender.issue(request, form.action, caller)
        self.sids.remember(verification, code)
        return self.describer.in_full(verification.to, code, state, "pending", caller.public_url)


def _require_as_configured(
    parameter: str, given: str | None, configured: str, setting: str
) -> None:
    if given not in (None, configured):
        detail = f"`{parameter}` differs from the stack's {setting}. Set that, or leave it out."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)
