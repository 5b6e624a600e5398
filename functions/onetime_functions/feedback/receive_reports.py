"""Take Twilio's or SOLAPI's callback about what became of a message."""

from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.core.models import Callback
from onetime.delivery.callbacks import Callbacks
from onetime.web.access import ANYONE
from onetime.web.dialect import CALLBACK
from onetime.web.endpoint import endpoint


# SOLAPI takes any status but 200 for a failure.
@endpoint(access=ANYONE, dialect=CALLBACK, refusals=[Refusal.FORBIDDEN, Refusal.NOT_FOUND])
def handler(request: Callback, caller: Caller, provider: str, *, callbacks: Callbacks) -> None:
    callbacks.from_provider(provider, request, caller)
