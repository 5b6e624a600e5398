"""What the lookup is asked, and what it answers. Each feature describes its own part."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from onetime.accounts.management.open_sessions import SessionView
from onetime.accounts.shapes import Login
from onetime.accounts.support import AccountReport
from onetime.authenticators.support import AuthenticatorReport
from onetime.codes.state import Lane
from onetime.codes.support import CodesReport
from onetime.core.channels import Channel
from onetime.core.models import Country, Model, Request, Subject, TypedAddress
from onetime.delivery.support import DeliveryReport, RefusedRequests
from onetime.links.support import LinksReport
from onetime.passkeys.state import PasskeyView
from onetime.redeem.alphabets import TypedCode
from onetime.redeem.support import RedeemCodeReport


class LookUp(Request):
    to: TypedAddress | None = None
    country: Country | None = None
    login: Login | None = None
    redeem_code: TypedCode | None = None
    subject: Subject | None = Field(None, description="One of your own users' factors.")
    explain: bool = Field(False, description="Add `story`: a timeline, and the next step.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.to, self.login, self.redeem_code, self.subject].count(None) != 3:
            raise ValueError("Send one of `to`, `login`, `redeem_code` and `subject`")
        return self


class HeldBack(Model):
    lane: Lane = Field(description="Whose request it would refuse.")
    reason: str
    wait: int = Field(description="Seconds after which it ends by itself, at the latest.")


class RecipientReport(CodesReport, DeliveryReport, LinksReport):
    held_back: HeldBack | None = Field(description="A limit that would refuse a code to it now.")
    to: str
    channel: Channel
    correlation_id: str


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
    meant: AccountReport | None = Field(None, exclude=True)
    """The account that the story is about: `account`, or else the only one that has `to`."""
    accounts: list[AccountReport] = Field([], description="Those that have `to`, for any use.")
    more_accounts: bool = Field(False, description="There may be others.")
    refused: list[RefusedRequests] = Field([], description="Logins and recoveries that named it.")
    recipients: list[RecipientReport] = []
    redeem_code: RedeemCodeReport | None = None
    authenticator: AuthenticatorReport | None = Field(None, description="Of `subject`.")
    passkeys: list[PasskeyView] = Field([], description="Of `subject`.")
    sessions: list[SessionView] = Field([], description="The latest 20 that the account has open.")
    story: Story | None = Field(None, description="With `explain`.")
