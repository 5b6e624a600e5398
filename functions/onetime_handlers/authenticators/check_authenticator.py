"""Check a code from a subject's app, or a backup code."""

from onetime import cold_start
from onetime.authenticators.judge import CODE_REFUSALS, CodeAccepted
from onetime.authenticators.subjects import CheckAuthenticator
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint
from onetime.wiring.authenticators import subject_authenticators


@cold_start.prepares(subject_authenticators)
@endpoint(CheckAuthenticator, access=key_with(Scope.CODES), refusals=CODE_REFUSALS)
def handler(request: CheckAuthenticator, caller: Caller) -> CodeAccepted:
    return subject_authenticators().check(request, caller)
