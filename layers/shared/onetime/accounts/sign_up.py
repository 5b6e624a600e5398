"""Sign up with an e-mail address. No account exists until the mailed link is confirmed."""

from onetime.accounts.job_requests import AskForLink, JobRequests
from onetime.accounts.work import SignUpWork
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Accepted
from onetime.core.policy import LinkPolicy


@component
class SignUp:
    requests: JobRequests
    policy: LinkPolicy
    is_open: bool

    def ask(self, request: AskForLink, caller: Caller) -> Accepted:
        if not self.is_open:
            detail = "This service takes no public sign-ups. Ask for an invitation."
            raise RefusedError(Refusal.SIGN_UP_CLOSED, detail)
        return self.requests.queue_link(SignUpWork, request, caller, life=self.policy.life)
