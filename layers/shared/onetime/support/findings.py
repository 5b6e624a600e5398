"""What the lookup answers."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from onetime.accounts.view import AccountView
from onetime.authenticators.state import Authenticator
from onetime.codes.state import Condition, Ending, Lane
from onetime.core.channels import Channel
from onetime.core.clock import DAY, moment
from onetime.core.models import Model
from onetime.links.state import Kind
from onetime.redeem import state as redeem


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
    link_id: str | None = Field(description="Of the link that it carried.")
    topic: str | None = Field(description="Of a notice, such as `already_signed_up`.")


class CodeUse(Model):
    sent_at: datetime
    wrong_guesses: int
    last_guess_at: datetime | None = Field(description="Right or wrong.")
    confirmed_at: datetime | None


class CodeState(CodeUse):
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
    expires_at: datetime = Field(description="A newer link can end it sooner.")
    confirmed_at: datetime | None
    works: bool = Field(description="It can still be confirmed.")


class BlockInForce(Model):
    target: str
    until: datetime | None


class RecipientReport(Model):
    to: str
    channel: Channel
    correlation_id: str
    code: CodeState | None = Field(description="The newest of `codes`.")
    codes: list[CodeState] = Field(description="Of every lane, oldest first.")
    replaced_codes: list[CodeUse] = Field(description="The one before each of `codes`.")
    earlier_confirmations: list[datetime] = Field(description="Each lane's last, before those.")
    blocks: list[BlockInForce] = Field(description="Those that cover it on a channel with a route.")
    resend_in: int = Field(description="Until that code's lane can send without a captcha.")
    signing_up: bool = Field(description="A sign-up link was mailed and is not yet confirmed.")
    sends: list[SentMessage] = Field(description="Of the last week, oldest first.")
    refused: list[RefusedRequests] = Field(description="Likewise. Wrong codes are in `codes`.")
    links: list[LinkReport] = Field(description="Those that are stored, oldest first.")
    more_links: bool = Field(description="There may be other links, and other jobs.")
    waiting: int = Field(description="Jobs with this address that the worker has not finished.")
    next_due_at: datetime | None = Field(description="When the first of those is or was due.")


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


class RedemptionReport(Model):
    redemption_id: str
    at: datetime
    status: redeem.RedemptionStatus
    subject: str | None = Field(None, description="Null for a grant that version 0.1.0 made.")
    order_id: str | None = None
    held_until: datetime | None = None
    committed_at: datetime | None = None
    released_at: datetime | None = None


class RedeemCodeReport(Model):
    state: redeem.CodeState
    campaign: str
    uses: int = Field(description="Holds, and grants that stand.")
    bound: bool
    past_its_own_end: bool = Field(description="Then extending the campaign does not help.")
    redemptions: list[RedemptionReport] = Field(description="The newest 50, newest first.")
    more_redemptions: bool = Field(description="There may be others.")


Tone = Literal["good", "neutral", "warning", "bad"]
Listed = Literal["blocks", "campaigns"]


class Conclusion(Model):
    tone: Tone
    text: str
    next_step: str = Field(description="It asks of the caller only what the caller's key may do.")
    about: str | None = Field(None, description="The address, if it is about one.")
    at: datetime | None = Field(None, description="When it happened, if it is about one moment.")
    see: Listed | None = Field(None, description="The list that shows the cause.")


class Happening(Model):
    at: datetime
    tone: Tone
    text: str
    facts: dict[str, str] = Field({}, description="Users' own text is here, and never in `text`.")


class Story(Model):
    """The findings in plain English, for people. Its wording can change in any version."""

    as_of: datetime
    conclusions: list[Conclusion] = Field(description="The most pressing first.")
    timeline: list[Happening] = Field(description="Newest first.")


class Findings(Model):
    correlation_id: str = Field(description="Search the logs for this.")
    account: AccountReport | None = None
    accounts: list[AccountReport] = Field([], description="Those that have `to`, for any use.")
    more_accounts: bool = Field(False, description="There may be others.")
    refused: list[RefusedRequests] = Field([], description="Logins and recoveries that named it.")
    recipients: list[RecipientReport] = []
    redeem_code: RedeemCodeReport | None = None
    authenticator: AuthenticatorReport | None = Field(None, description="Of `subject`.")
    story: Story | None = Field(None, description="With `explain`.")
