"""Turns an address as typed into its one normal form.

The two parsers are imported where they are used, because a request needs only one of them.
"""

from onetime.addresses.address import Address
from onetime.addresses.pasted import unwrapped
from onetime.core.channels import AddressKind, Channel
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.typed_text import fold

# Phones and word processors put these in place of the ASCII ones that were typed.
_TYPOGRAPHY = str.maketrans("’‘ʼ′‐", "''''-")


@component
class AddressParser:
    """Each method raises INVALID_RECIPIENT for a text that is no such address."""

    default_country: str | None
    """For a national number that comes without a country."""

    def for_channel(self, channel: Channel, text: str, country: str | None = None) -> Address:
        if channel.address_kind is AddressKind.EMAIL:
            return parse_email(text)
        country = country or self.default_country
        return parse_phone(text, country, landline_too=channel.reaches_landlines)

    def phone(self, text: str, country: str | None = None) -> Address:
        return self.for_channel(Channel.SMS, text, country)

    def either(self, text: str, country: str | None = None) -> Address:
        """Read any address that some channel could reach."""
        return self.of_kind(AddressKind.EMAIL if "@" in text else AddressKind.PHONE, text, country)

    def of_kind(self, kind: AddressKind, text: str, country: str | None = None) -> Address:
        widest = Channel.VOICE if kind is AddressKind.PHONE else Channel.EMAIL
        return self.for_channel(widest, text, country)


def parse_email(text: str) -> Address:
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
    return Address.email(str(parsed.ascii_email).lower())


def parse_phone(text: str, country: str | None, *, landline_too: bool = False) -> Address:
    from onetime.addresses.phone_numbers import UnusableNumberError, phone_number

    try:
        return phone_number(unwrapped(fold(text)), country, landline_too=landline_too)
    except UnusableNumberError as error:
        raise _invalid(str(error), error.reason) from None


def _invalid(detail: str, reason: str) -> RefusedError:
    return RefusedError(Refusal.INVALID_RECIPIENT, detail, reason=f"invalid_{reason}").showing(
        reason
    )
