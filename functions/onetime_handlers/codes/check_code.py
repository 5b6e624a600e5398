"""Check a code and get a signed proof."""

from onetime import wiring
from onetime.codes.check import CheckCode, Verified
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(CheckCode)
def handler(request: CheckCode, caller: Caller) -> Verified:
    return wiring.code_checker().check(request, caller)
