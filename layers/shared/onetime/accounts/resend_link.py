"""Ask again for the link of a sign-up or an invitation."""

from onetime.accounts.job_requests import JobRequests
from onetime.accounts.sign_up import AskForLink
from onetime.accounts.work import ResendLinkWork
from onetime.addresses.inboxes import inbox_of
from onetime.addresses.parsing import parse_email
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.models import Accepted
from onetime.core.policy import LinkPolicy


@component
class ResendLink:
    requests: JobRequests
    policy: LinkPolicy

    def ask(self, request: AskForLink, caller: Caller) -> Accepted:
        to = parse_email(request.email)
        self.requests.require_allowed(Channel.EMAIL, to)
        work, inbox = ResendLinkWork(email=to.value), inbox_of(to.value)
        return self.requests.queue(
            work, Channel.EMAIL, request, caller, life=self.policy.life, inbox=inbox
        )
