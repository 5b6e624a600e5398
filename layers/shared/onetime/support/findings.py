"""What the lookup answers."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from onetime.accounts.account import AccountView
from onetime.authenticators.state import Authenticator
from onetime.codes.lanes import Lane
from onetime.codes.state import Condition, Ending
from onetime.core.channels import Channel
from onetime.core.clock import DAY, moment
from onetime.core.models import Model
from onetime.links.state import Kind
from onetime.support.redeem_lookup import RedeemCodeReport


class SentMessage(Model):
    at: datetime
    kind: str
    channel: Channel
    provider: str | None
    provider_id: str | None
    outcome: Literal[
        "accepted", "refused", "unknown", "delayed", "delivered", "failed", "complained"
    ]
    reason: str | None


class CodeState(Model):
    state: Literal[Condition, Ending]
    reference: str
    lane: Lane
    purpose: str
    length: int
    attempts_left: int
    expires_at: datetime


class RefusedRequests(Model):
    at: datetime = Field(description="Of the last one.")
    request: str = Field(description="The operation, or the kind of job.")
    code: str | None = Field(description="Null if it got a 202, and the worker then sent nothing.")
    reason: str
    count: int = Field(description="Of equal ones, in that clock hour.")


class LinkReport(Model):
    link_id: str
    kind: Kind
    issued_at: datetime
    confirmed_at: datetime | None


class RecipientReport(Model):
    to: str
    channel: Channel
    correlation_id: str
    code: CodeState | None = Field(description="The newest of `codes`.")
    codes: list[CodeState] = Field(description="Of every lane, oldest first.")
    resend_in: int = Field(description="Until that code's lane can send without a captcha.")
    signing_up: bool = Field(description="A sign-up link was mailed and is not yet confirmed.")
    sends: list[SentMessage] = Field(description="Of the last week, oldest first.")
    refused: list[RefusedRequests] = Field(description="Likewise. Wrong codes are in `codes`.")
    links: list[LinkReport] = Field(description="Those that are stored, oldest first.")
    more_links: bool = Field(description="There may be other links, and other jobs.")
    waiting: int = Field(description="Jobs with this address that the worker has not finished.")


class TemporaryPasswordState(Model):
    state: Condition
    issued_at: datetime
    failures: int


class AuthenticatorReport(Model):
    confirmed_at: datetime | None = Field(description="Null while no app counts.")
    awaits_confirmation: bool
    backup_codes_left: int
    misses: int = Field(description="In the last day.")
    wait: int = Field(description="Seconds until the app's codes are judged again.")

    @classmethod
    def of(cls, kept: Authenticator, now: int) -> Self | None:
        if not (kept.app or kept.on_offer(now)):
            return None
        return cls(
            confirmed_at=moment(kept.app.confirmed_at) if kept.app else None,
            awaits_confirmation=kept.on_offer(now) is not None,
            backup_codes_left=kept.app.backup_codes_left if kept.app else 0,
            misses=sum(at > now - DAY for at in kept.misses),
            wait=max(0, kept.wait_until - now),
        )


class AccountReport(AccountView):
    authenticator: AuthenticatorReport | None
    temporary_password: TemporaryPasswordState | None


class Findings(Model):
    correlation_id: str = Field(description="Search the logs for this.")
    account: AccountReport | None = None
    accounts: list[AccountReport] = Field([], description="Those that have `to`, for any use.")
    more_accounts: bool = Field(False, description="There may be others.")
    refused: list[RefusedRequests] = Field([], description="Logins and recoveries that named it.")
    recipients: list[RecipientReport] = []
    redeem_code: RedeemCodeReport | None = None
    authenticator: AuthenticatorReport | None = Field(None, description="Of `subject`.")
