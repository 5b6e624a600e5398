"""Turns an address as typed into its one normal form.

The two parsers are imported where they are used, because a request needs only one of them.
"""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from onetime.addresses.address import Address, InvalidRecipientError
from onetime.core.channels import AddressKind, Channel
from onetime.core.settings import Settings
from onetime.core.typed_text import fold

# Phones and word processors turn a typed apostrophe or hyphen into these characters.
_TYPOGRAPHY = str.maketrans("’‘ʼ′‐", "''''-")

# A pasted address may come wrapped in a contact's name, a link or a vCard line.
_NAME_FIRST = re.compile(r"(?P<name>[^<>]*)[<\[](?P<address>[^<>\[\]]+)[>\]] *[;,]?")
_ADDRESS_IN_BRACKETS = re.compile(r"(?P<name>[^()]*)\((?P<address>[^\s()]+@[^\s()]+)\)")
_NAME_LAST = re.compile(r"(?P<address>.*\S) +\((?P<name>[^()0-9]*)\)")
_LINK = re.compile(
    r"(?:mailto|tel|sms|smsto|callto):/*(?P<address>.*?)(?:(?:\?|[&;]body=).*)?", re.IGNORECASE
)
_VCARD_LINE = re.compile(r"(?:item\d+\.)?(?:TEL|EMAIL)(?:;[^:]*)?:(?P<address>.*)", re.IGNORECASE)
_LOCAL_TEL = re.compile(r"(?P<number>[^;+]+);phone-context=(?P<prefix>\+[0-9-]+)")
_ANOTHER_ADDRESS = re.compile(r"@|(?:[0-9]\W*){6}")


@dataclass(frozen=True)
class AddressParser:
    """Each method raises INVALID_RECIPIENT for a text that is not an address of the right kind."""

    default_country: str | None
    """The country assumed for a national number when the request names none."""

    @classmethod
    def build(cls, stack: Settings) -> Self:
        return cls(stack.first_country)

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
        detail = f"Mail cannot be delivered to this address. {error}"
        raise InvalidRecipientError(detail, "email") from None
    return Address.email(str(parsed.ascii_email).lower())


def parse_phone(text: str, country: str | None, *, landline_too: bool = False) -> Address:
    from onetime.addresses.phone_numbers import phone_number

    return phone_number(unwrapped(fold(text)), country, landline_too=landline_too)


def warm_up_emails() -> None:
    parse_email("someone@example.com")


def warm_up_phones(stack: Settings) -> None:
    """Read one number, since the library loads a country's rules on first use."""
    from onetime.addresses.phone_numbers import load_rules

    if stack.first_country:
        load_rules(stack.first_country)


def unwrapped(text: str) -> str:
    """Strip the name or scheme around an address. A text with two addresses is left unchanged."""
    cards = (shape.fullmatch(text) for shape in (_NAME_FIRST, _ADDRESS_IN_BRACKETS, _NAME_LAST))
    if card := next(filter(None, cards), None):
        address, name = _without_scheme(card["address"].strip()), card["name"].strip(" \"'")
        # Mail programs repeat the address as the name. A different address there is ambiguous.
        is_only_one = name.lower() == address.lower() or not _ANOTHER_ADDRESS.search(name)
        return address if is_only_one else text
    return _without_scheme(text)


def _without_scheme(text: str) -> str:
    if (line := _VCARD_LINE.fullmatch(text)) and not _LINK.fullmatch(text):
        text = line["address"]
    if link := _LINK.fullmatch(text):
        text = unquote(link["address"])
    local = _LOCAL_TEL.fullmatch(text)
    return local["prefix"] + local["number"] if local else text
