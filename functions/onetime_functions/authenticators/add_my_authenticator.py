"""Get a new secret for the account's app. It counts once it is confirmed."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_authenticator import AddMyAuthenticator, OwnAuthenticator
from onetime.authenticators.enrolment import Enrolment
from onetime.authenticators.judge import CODE_REFUSALS
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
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
def handler(
    request: AddMyAuthenticator, caller: Caller[SignedIn], *, own: OwnAuthenticator
) -> Enrolment:
    return own.add(request, caller)
