"""Sign up with an e-mail address. No account exists until the mailed link is confirmed."""

from onetime.accounts.job_requests import JobRequests
from onetime.accounts.work import SignUpWork
from onetime.addresses.inboxes import inbox_of
from onetime.addresses.parsing import parse_email
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Accepted, MessageRequest, PublicRequest, TypedAddress
from onetime.core.policy import LinkPolicy


class AskForLink(PublicRequest, MessageRequest):
    email: TypedAddress


@component
class SignUp:
    requests: JobRequests
    policy: LinkPolicy
    is_open: bool

    def ask(self, request: AskForLink, caller: Caller) -> Accepted:
        if not self.is_open:
            detail = "This service takes no public sign-ups. Ask for an invitation."
            raise RefusedError(Refusal.SIGN_UP_CLOSED, detail)
        to = parse_email(request.email)
        self.requests.require_allowed(Channel.EMAIL, to)
        work, inbox = SignUpWork(email=to.value), inbox_of(to.value)
        return self.requests.queue(
            work, Channel.EMAIL, request, caller, life=self.policy.life, inbox=inbox
        )
