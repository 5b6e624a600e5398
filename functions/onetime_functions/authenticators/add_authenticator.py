"""Get a new secret for a subject's app. It counts from its first right code."""

from onetime.authenticators.enrolment import Enrolment
from onetime.authenticators.subjects import AddAuthenticator, SubjectAuthenticators
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CODES), status=201, refusals=[Refusal.IDEMPOTENCY_CONFLICT])
def handler(
    request: AddAuthenticator, caller: Caller, *, subjects: SubjectAuthenticators
) -> Enrolment:
    return subjects.add(request, caller)
