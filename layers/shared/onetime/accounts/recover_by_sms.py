"""Ask for a temporary password. The worker texts one if the login and the number match."""

from pydantic import Field

from onetime.accounts.job_requests import JobRequests
from onetime.accounts.logins import Login
from onetime.accounts.store import AccountStore
from onetime.accounts.work import RecoverBySmsWork
from onetime.addresses.parsing import AddressParser
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.clock import MINUTE
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.core.models import Accepted, Country, MessageRequest, PublicRequest, TypedAddress
from onetime.core.policy import RecoveryPolicy

_JOB_LIFE = 10 * MINUTE  # Later than that, the person has given up or asked again.


class RecoverBySms(PublicRequest, MessageRequest):
    login: Login
    phone: TypedAddress = Field(description="The account's phone number, as the person typed it.")
    country: Country | None = None


@component
class SmsRecovery:
    requests: JobRequests
    accounts: AccountStore
    addresses: AddressParser
    policy: RecoveryPolicy
    root: RootKey

    def ask(self, request: RecoverBySms, caller: Caller) -> Accepted:
        if not self.policy.sms:
            detail = "This service does not recover accounts by SMS. Ask for a link by e-mail."
            raise RefusedError(Refusal.NOT_FOUND, detail)
        to = self.addresses.phone(request.phone, request.country)
        login = self.accounts.stored_login_id(request.login, request.country)
        telemetry.bind(login=login)
        work = RecoverBySmsWork(login=login, phone=to.id(self.root))
        return self.requests.queue(work, Channel.SMS, to, request, caller, life=_JOB_LIFE)
