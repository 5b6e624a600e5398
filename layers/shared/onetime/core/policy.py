"""Loads and validates the policy. policy.toml holds the defaults and explains each setting."""

import hashlib
import json
import os
import tomllib
from collections.abc import Mapping
from datetime import date
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from onetime.core.channels import AddressKind
from onetime.core.clock import DAY, HOUR, moment
from onetime.core.errors import ConfigurationError
from onetime.core.models import Model

_SHIPPED = Path(__file__).parents[2] / "policy.toml"
_OVERLAY = _SHIPPED.with_name("overlay.toml")  # A team's own settings, which the build puts there.
MOST_FAILED_LOGIN_MS = 5000  # A login may wait this for each of 3 Unicode forms, and not time out.
_PLAINER = {
    "extra_forbidden": "there is no such setting",
    **dict.fromkeys(("dict_type", "model_type"), "it is a table, so name a setting inside it"),
}

Positive = Annotated[int, Field(ge=1)]
Seconds = Annotated[int, Field(ge=1, le=365 * DAY)]
Wordings = dict[str, dict[str, dict[str, str]]]
"""Texts by locale, then message, then part."""


class Limit(StrEnum):
    MESSAGES_PER_SOURCE = auto()
    REQUESTS_PER_INBOX = auto()
    SMS_PER_NUMBER_BLOCK = auto()
    RESERVE_MESSAGES_PER_ADDRESS = auto()
    FAILED_LOGINS_PER_DEVICE = auto()
    FAILED_LOGINS_PER_LOGIN_AND_SOURCE = auto()
    FAILED_LOGINS_PER_LOGIN = auto()
    FAILED_LOGINS_PER_SOURCE = auto()
    MISSED_REDEMPTIONS_PER_CALLER = auto()
    MISSED_REDEMPTIONS_PER_SOURCE = auto()
    MISSED_REDEMPTIONS_PER_CAMPAIGN = auto()
    MISSED_REDEMPTIONS_PER_STACK = auto()
    MISSED_LOOKUPS_PER_KEY = auto()


class Section(Model):
    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    def build(cls, policy: "Policy") -> Self:
        """Let a flow ask for only its own section of the policy."""
        (section,) = (value for _, value in policy if isinstance(value, cls))
        return section


class CodeRules(Section):
    digits: int = Field(ge=4, le=10)
    life: int = Field(ge=60, le=DAY)
    guesses: int = Field(ge=1, le=20)
    guesses_before_captcha: int = Field(ge=1)
    sends: int = Field(ge=1, le=20)
    window: Seconds
    pause: int = Field(ge=0)

    @property
    def sends_with_captcha(self) -> int:
        return 2 * self.sends

    @model_validator(mode="after")
    def _window_fits_in_the_codes_life(self) -> Self:
        if max(self.window, self.pause) > self.life:
            raise ValueError(
                "window and pause may not be longer than life, or a person could be out of sends "
                "while holding an expired code"
            )
        return self


class LengtheningPolicy(Section):
    memory: Seconds
    two_more_digits_from: Positive
    four_more_digits_from: Positive


class RecipientTokenPolicy(Section):
    sends: Positive
    life: Seconds


class TestRecipient(Section):
    to: str
    code: str = Field(pattern=r"^[0-9]{4,10}$")
    until: date


class CodePolicy(Section):
    sms: CodeRules
    """The rules for codes to a phone number, on any channel."""
    email: CodeRules
    lengthening: LengtheningPolicy
    recipient_token: RecipientTokenPolicy
    proof_life: int = Field(ge=60, le=HOUR)
    test_recipients: list[TestRecipient]

    def live_test_recipients(self, now: int) -> list[TestRecipient]:
        return [listed for listed in self.test_recipients if moment(now).date() <= listed.until]

    def of(self, kind: AddressKind) -> CodeRules:
        return self.sms if kind is AddressKind.PHONE else self.email


class LimitPolicy(Section):
    limit: Positive
    window: Seconds
    with_captcha: Positive

    @model_validator(mode="after")
    def _a_captcha_does_not_lower_it(self) -> Self:
        if self.with_captcha < self.limit:
            raise ValueError("with_captcha may not be lower than limit")
        return self


class LinkPolicy(Section):
    life: int = Field(ge=60, le=14 * DAY)
    reset_life: int = Field(ge=60, le=DAY)
    grace: int = Field(ge=0, le=HOUR)
    pause: int = Field(ge=0, le=HOUR)
    mails_per_hour: int = Field(ge=1, le=60)


class AccountPolicy(Section):
    min_password_length: int = Field(ge=8, le=64)
    session_life: int = Field(ge=60, le=DAY)
    refresh_life: Seconds
    longest_life: int = Field(ge=60, le=365 * DAY)
    refresh_grace: int = Field(ge=0, le=HOUR)
    failed_login_ms: int = Field(ge=0, le=MOST_FAILED_LOGIN_MS)
    code_login: list[Literal["email", "phone"]]


class AuthenticatorPolicy(Section):
    misses: int = Field(ge=1, le=20)
    window: int = Field(ge=60, le=DAY)
    misses_per_day: int = Field(ge=1, le=100)


class RecoveryPolicy(Section):
    sms: bool
    digits: int = Field(ge=6, le=10)
    life: int = Field(ge=60, le=7 * DAY)
    failures: int = Field(ge=1, le=20)
    pause: int = Field(ge=0, le=HOUR)
    sends: int = Field(ge=1, le=20)
    window: int = Field(ge=60, le=HOUR)
    revoke_password: Literal["on_change", "on_use", "on_issue"]
    change_within: int = Field(ge=60, le=HOUR)


class RedeemPolicy(Section):
    ff1_key_version: Positive


class MessagePolicy(Section):
    default_locale: str
    autofill_host: str
    android_app_hash: str


class BrandPolicy(Section):
    """The build checks these, and puts the files where `wording.brands` reads them."""

    name: str | dict[str, str] = {}
    sender: str = ""
    logo: str = ""
    color: str = "#4f46e5"
    mail_layout: str = ""
    link_url: str = ""
    autofill_host: str = ""
    android_app_hash: str = ""
    twilio_services: list[str] = []
    texts: Wordings = {}


class AllowanceRule(Section):
    start: Positive
    refill_every: int = Field(ge=1, le=DAY)


class CountryAllowanceRule(Section):
    """A setting that is left out is worked out from the budgets."""

    start: Positive | None = None
    refill_every: int | None = Field(None, ge=1, le=DAY)


class AllowancePolicy(Section):
    enabled: bool
    source: AllowanceRule
    range: AllowanceRule
    country: CountryAllowanceRule
    earned_by_a_confirmation: Positive
    most_times_the_start: Positive


class CountryBudget(Section):
    per_hour: Positive
    per_day: Positive


class Policy(Model):
    model_config = Section.model_config

    codes: CodePolicy
    links: LinkPolicy
    accounts: AccountPolicy
    authenticators: AuthenticatorPolicy
    recovery: RecoveryPolicy
    redeem: RedeemPolicy
    limits: dict[str, LimitPolicy]
    allowances: AllowancePolicy
    country_budgets: dict[str, CountryBudget]
    providers: dict[str, dict[str, Any]]
    """Each provider's `kind` and options, by its name. The build validates the options."""
    routes: dict[str, dict[str, list[str]]]
    """The providers' names, by channel and then by country or `default`."""
    messages: MessagePolicy
    texts: Wordings
    """Only the team's own. Those that ship are in wording/languages."""
    brands: dict[str, BrandPolicy]

    @classmethod
    def build(cls) -> "Policy":
        return load_policy()

    def digest(self) -> str:
        """Return a fingerprint of the settings, which does not depend on their files' layout."""
        settings = json.dumps(self.model_dump(mode="json", exclude_unset=True), sort_keys=True)
        return hashlib.sha256(settings.encode()).hexdigest()[:12]


def load_policy(environment: Mapping[str, str] = os.environ) -> Policy:
    """Read the layer's policy.toml and its overlay, or else the files in POLICY_PATH.

    Raises:
        ConfigurationError: Names the file or the setting at fault.
    """
    named = environment.get("POLICY_PATH")
    paths = (
        map(Path, named.split(os.pathsep)) if named else filter(Path.exists, [_SHIPPED, _OVERLAY])
    )
    return policy_of(laid_over(*map(read_toml, paths)))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigurationError(f"{path} cannot be read as UTF-8 TOML: {error}") from None


def policy_of(document: Mapping[str, Any]) -> Policy:
    try:
        return Policy.model_validate(document)
    except ValidationError as error:
        raise ConfigurationError(faults_in(error)) from None


def faults_in(error: ValidationError) -> str:
    return "; ".join(
        ".".join(map(str, fault["loc"])) + ": " + _PLAINER.get(fault["type"], fault["msg"])
        for fault in error.errors()
    )


def laid_over(*documents: Mapping[str, Any]) -> dict[str, Any]:
    """Merge TOML documents, table by table. A later document's setting overrides an earlier."""
    merged: dict[str, Any] = {}
    for document in documents:
        for name, value in document.items():
            both_are_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = laid_over(merged[name], value) if both_are_tables else value
    return merged
