"""Sign up with an e-mail address. The password is chosen when confirming."""

from onetime import wiring
from onetime.accounts.anonymous import AskForLink
from onetime.core.caller import Caller
from onetime.core.models import Accepted
from onetime.web.endpoint import endpoint


@endpoint(AskForLink, status=202)
def handler(request: AskForLink, caller: Caller) -> Accepted:
    return wiring.anonymous_requests().sign_up(request, caller)
