"""List a subject's passkeys, oldest first."""

from onetime.core.api_keys import Scope
from onetime.passkeys.state import PasskeyList
from onetime.passkeys.subjects import OfSubject, SubjectPasskeys
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CODES, Scope.SUPPORT))
def handler(request: OfSubject, *, subjects: SubjectPasskeys) -> PasskeyList:
    return subjects.listed(request.subject)
