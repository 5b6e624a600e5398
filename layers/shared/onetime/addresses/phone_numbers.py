"""Parses phone numbers. An ambiguous number is refused, since a guess could reach a stranger."""

import re
from contextlib import suppress

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberType

from onetime.addresses.address import Address, InvalidRecipientError
from onetime.core.channels import AddressKind
from onetime.core.typed_text import without_separators

_TAKE_SMS = PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE
_USE_PLUS = "Write it with + and its country code."


def phone_number(text: str, country: str | None, *, landline_too: bool = False) -> Address:
    """Parse a mobile number, or a landline too if asked. `country` is for a national number."""
    typed = without_separators(text)
    # Refuse letters: the library would turn them into keypad digits, or drop an extension.
    if not re.fullmatch(r"\(?\+?[0-9()./]+", typed):
        detail = "A phone number has only digits, after an optional +."
        raise InvalidRecipientError(detail, "phone_syntax")
    # A spreadsheet's ".0", or "/89" for a second line, could pad a short number into a valid one.
    if re.search(r"[0-9]{7}[./][0-9]{1,2}$", typed):
        detail = "This ends like a decimal or like a second number. Write one number in full."
        raise InvalidRecipientError(detail, "phone_syntax")
    number = _meant(re.sub(r"[()./]", "", typed), country)
    if number is None:
        raise InvalidRecipientError(f"This is not a phone number. {_USE_PLUS}", "phone_syntax")
    if not _exists(number):
        detail = "No such phone number exists. Check the country and look for a missing digit."
        raise InvalidRecipientError(detail, "phone_unassigned")
    kind = phonenumbers.number_type(number)
    e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    region = str(phonenumbers.region_code_for_number(number))
    address = Address(AddressKind.PHONE, e164, region, kind == PhoneNumberType.FIXED_LINE)
    # Premium, shared-cost and internet numbers are where toll fraud ends up, so none is called.
    if kind in _TAKE_SMS or (landline_too and address.is_landline):
        return address
    detail = (
        "This is neither a mobile number nor a landline. Use one of those."
        if landline_too
        else "This number cannot take an SMS. Use a mobile number."
    )
    if address.is_landline:
        raise InvalidRecipientError(detail, "phone_landline", address)
    raise InvalidRecipientError(detail, "phone_not_mobile")


def is_landline(e164: str) -> bool:
    return phonenumbers.number_type(phonenumbers.parse(e164)) == PhoneNumberType.FIXED_LINE


def load_rules(country: str) -> None:
    """Read one of the country's numbers, which makes the library load and compile its rules."""
    if example := phonenumbers.example_number_for_type(country, PhoneNumberType.MOBILE):
        with suppress(InvalidRecipientError):
            phone_number(f"+{example.country_code}{example.national_number}", country)


def _meant(digits: str, country: str | None) -> PhoneNumber | None:
    """Parse the digits, where a leading 00 may mean + or start a longer international prefix.

    From Korea, 0081 90… is Japan to one reader, and 008 and then the American +1 90… to another.
    """
    if digits.startswith("+"):
        return _parsed("+" + digits[1:].removeprefix("00"), None)
    dialled = _parsed(digits, country)
    if not digits.startswith("00"):
        return dialled
    written = _parsed("+" + digits[2:], None)
    if dialled is None or dialled == written or not _exists(dialled):
        return written
    # Refuse even if the + reading is only of a possible length: it may be a mistyped number.
    if written and phonenumbers.is_possible_number(written):
        detail = f"This can be read as two different numbers. {_USE_PLUS}"
        raise InvalidRecipientError(detail, "phone_ambiguous")
    return dialled


def _parsed(digits: str, country: str | None) -> PhoneNumber | None:
    try:
        number = phonenumbers.parse(digits, country)
    except phonenumbers.NumberParseException:
        return None
    # Mexico retired the 1 before mobile numbers in 2019, and address books still have it.
    national = str(number.national_number)
    if number.country_code == 52 and len(national) == 11 and national.startswith("1"):
        number.national_number = int(national[1:])
    return number


def _exists(number: PhoneNumber) -> bool:
    # The library allows Korea's 010 the shorter length that only its older prefixes had.
    national = str(number.national_number)
    is_short_010 = number.country_code == 82 and national.startswith("10") and len(national) != 10
    return phonenumbers.is_valid_number(number) and not is_short_010
