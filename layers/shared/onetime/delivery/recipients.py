"""Turns an address as typed into its one normal form, and says where messages may go.

The two parsers are imported where they are used, because a request needs only one of them.
"""

from dataclasses import dataclass

from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Channel
from onetime.core.typed_text import fold
from onetime.delivery.messages import Recipient
from onetime.delivery.pasted import unwrapped

# Phones and word processors put these in place of the ASCII ones that were typed.
_TYPOGRAPHY = str.maketrans("’‘ʼ′‐", "''''-")


@dataclass(frozen=True)
class Recipients:
    sms_countries: tuple[str, ...]
    """Where SMS may go. The first is the default for national numbers."""
    email_enabled: bool

    def parse(self, channel: Channel, text: str, country: str | None = None) -> Recipient:
        """Normalise an address, or refuse it as INVALID_RECIPIENT."""
        if channel == "email":
            return parse_email(text)
        return parse_phone(text, country or next(iter(self.sms_countries), None))

    def require_allowed(self, to: Recipient) -> None:
        """Refuse as DESTINATION_NOT_ALLOWED unless this stack sends there."""
        if to.channel == "email" and not self.email_enabled:
            detail = "This service does not send e-mail: its stack has no EmailSender."
        elif to.channel == "sms" and to.country not in self.sms_countries:
            detail = f"This service does not send SMS to {to.country}. Use another number."
        else:
            return
        raise RefusedError(Refusal.DESTINATION_NOT_ALLOWED, detail)


def parse_email(text: str) -> Recipient:
    import email_validator

    try:
        # SES takes only ASCII before the @, and the domain as Punycode.
        parsed = email_validator.validate_email(
            unwrapped(fold(text)).translate(_TYPOGRAPHY),
            allow_smtputf8=False,
            check_deliverability=False,
            strict=True,  # At most 64 characters before the @.
        )
    except email_validator.EmailNotValidError as error:
        raise _invalid(f"Mail cannot be delivered to this address. {error}", "email") from None
    return Recipient("email", str(parsed.ascii_email).lower())


def parse_phone(text: str, country: str | None) -> Recipient:
    from onetime.delivery.phone_numbers import NotAMobileNumberError, mobile_number

    try:
        return Recipient("sms", *mobile_number(unwrapped(fold(text)), country))
    except NotAMobileNumberError as error:
        raise _invalid(str(error), error.reason) from None


def _invalid(detail: str, reason: str) -> RefusedError:
    return RefusedError(Refusal.INVALID_RECIPIENT, detail, reason=f"invalid_{reason}")
