"""Check a code from a subject's app, or a backup code."""

from onetime.authenticators.judge import CODE_REFUSALS, CodeAccepted
from onetime.authenticators.subjects import CheckAuthenticator, SubjectAuthenticators
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CODES), refusals=CODE_REFUSALS)
def handler(
    request: CheckAuthenticator, caller: Caller, *, subjects: SubjectAuthenticators
) -> CodeAccepted:
    return subjects.check(request, caller)
