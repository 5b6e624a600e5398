"""Ask for a link that resets the password."""

from onetime.accounts.job_requests import JobRequests
from onetime.accounts.logins import Login, LoginCountry
from onetime.accounts.store import AccountStore
from onetime.accounts.work import RecoverByEmailWork
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.components import component
from onetime.core.models import Accepted, MessageRequest, PublicRequest
from onetime.core.policy import LinkPolicy


class RecoverByEmail(PublicRequest, MessageRequest):
    login: Login
    country: LoginCountry = None


@component
class EmailRecovery:
    requests: JobRequests
    accounts: AccountStore
    policy: LinkPolicy

    def ask(self, request: RecoverByEmail, caller: Caller) -> Accepted:
        work = RecoverByEmailWork(
            login=self.accounts.stored_login_id(request.login, request.country)
        )
        telemetry.bind(login=work.login)
        life = self.policy.reset_life
        return self.requests.queue(work, Channel.EMAIL, None, request, caller, life=life)
