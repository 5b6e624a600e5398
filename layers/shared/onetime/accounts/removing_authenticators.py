"""The backend removes an authenticator whose owner has lost it: an account's, or a subject's."""

from typing import Self

from pydantic import Field, model_validator

from onetime.accounts.account import LONGEST_ID
from onetime.accounts.admin import AccountAdmin
from onetime.authenticators.subjects import SubjectAuthenticators
from onetime.core import telemetry
from onetime.core.api_keys import Scope, require_scope
from onetime.core.caller import Backend, Caller
from onetime.core.components import component
from onetime.core.models import Request, Subject


class RemoveAuthenticator(Request):
    subject: Subject | None = Field(None, description="The key needs the scope `codes`.")
    account_id: str | None = Field(None, max_length=LONGEST_ID, description="It needs `accounts`.")

    @model_validator(mode="after")
    def _one_of_the_two(self) -> Self:
        if (self.subject is None) == (self.account_id is None):
            raise ValueError("Send either `subject` or `account_id`")
        return self


@component
class AuthenticatorRemover:
    subjects: SubjectAuthenticators
    admin: AccountAdmin

    def remove(self, request: RemoveAuthenticator, caller: Caller[Backend]) -> None:
        if request.subject is not None:
            require_scope(caller.principal, Scope.CODES)
            self.subjects.remove(request.subject, caller)
        else:
            require_scope(caller.principal, Scope.ACCOUNTS)
            self.admin.remove_authenticator(request.account_id or "", request, caller)
            telemetry.record("authenticator_removed")
