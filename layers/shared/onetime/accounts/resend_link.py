"""Ask again for the link of a sign-up or an invitation."""

from onetime.accounts.job_requests import AskForLink, JobRequests
from onetime.accounts.work import ResendLinkWork
from onetime.core.caller import Caller
from onetime.core.components import component
from onetime.core.models import Accepted
from onetime.core.policy import LinkPolicy


@component
class ResendLink:
    requests: JobRequests
    policy: LinkPolicy

    def ask(self, request: AskForLink, caller: Caller) -> Accepted:
        return self.requests.queue_link(ResendLinkWork, request, caller, life=self.policy.life)
