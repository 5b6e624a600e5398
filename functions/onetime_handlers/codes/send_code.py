"""Send a one-time code by SMS or e-mail."""

from onetime import wiring
from onetime.codes.send import CodeSent, SendCode
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(SendCode, status=201)
def handler(request: SendCode, caller: Caller) -> CodeSent:
    return wiring.code_sender().send(request, caller)
