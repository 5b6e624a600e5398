"""Turns an address as typed into its one normal form, and says where messages may go.

The two parsers are imported where they are used, because a request needs only one of them.
"""

import re
from dataclasses import dataclass

from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Channel
from onetime.core.typed_text import fold, without_separators
from onetime.delivery.messages import Recipient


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
            fold(text), allow_smtputf8=False, check_deliverability=False
        )
    except email_validator.EmailNotValidError as error:
        raise _invalid(f"Mail cannot be delivered to this address. {error}", "email") from None
    return Recipient("email", str(parsed.ascii_email).lower())


def parse_phone(text: str, country: str | None) -> Recipient:
    import phonenumbers

    typed = without_separators(text)
    # The parser would dial letters as keypad digits and drop an extension: that is guessing.
    if not re.fullmatch(r"\(?\+?[0-9()./]+", typed):
        raise _invalid("A phone number has only digits, after an optional +.", "phone_syntax")
    try:
        number = phonenumbers.parse(typed, country)
    except phonenumbers.NumberParseException:
        detail = "This is not a phone number. Write it with + and its country code."
        raise _invalid(detail, "phone_syntax") from None

    # Mexico retired the 1 before mobile numbers in 2019, and address books still have it.
    national = str(number.national_number)
    if number.country_code == 52 and len(national) == 11 and national.startswith("1"):
        number.national_number = int(national[1:])

    kinds = phonenumbers.PhoneNumberType
    kind = phonenumbers.number_type(number)
    if kind == kinds.UNKNOWN:
        detail = "No such phone number exists. Check the country and look for a missing digit."
        raise _invalid(detail, "phone_unassigned")
    if kind not in (kinds.MOBILE, kinds.FIXED_LINE_OR_MOBILE):
        raise _invalid("This number cannot take an SMS. Use a mobile number.", "phone_not_mobile")
    e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return Recipient("sms", e164, str(phonenumbers.region_code_for_number(number)))


def _invalid(detail: str, reason: str) -> RefusedError:
    return RefusedError(Refusal.INVALID_RECIPIENT, detail, reason=f"invalid_{reason}")
