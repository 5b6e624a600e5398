"""Get a new secret for the account's app. It counts once it is confirmed."""

from onetime import cold_start
from onetime.accounts.own_authenticator import AddMyAuthenticator
from onetime.accounts.sessions import SignedIn
from onetime.authenticators.enrolment import Enrolment
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint
from onetime.web.session_access import SESSION
from onetime.wiring.own_authenticator import own_authenticator


@cold_start.prepares(own_authenticator)
@endpoint(
    AddMyAuthenticator,
    access=SESSION,
    status=201,
    refusals=[
        Refusal.INVALID_CREDENTIALS,
        Refusal.PROOF_INVALID,
        Refusal.CAPTCHA_REQUIRED,
        Refusal.CODE_REQUIRED,
        *CODE_REFUSALS,
    ],
)
def handler(request: AddMyAuthenticator, caller: Caller[SignedIn]) -> Enrolment:
    return own_authenticator().add(request, caller)
