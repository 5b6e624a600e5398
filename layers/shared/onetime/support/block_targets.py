"""Reads what an operator wants blocked. A target that would match nothing is refused."""

import re
from typing import Literal

import phonenumbers

from onetime.addresses.parsing import parse_email
from onetime.core.channels import Channel
from onetime.core.errors import RefusedError
from onetime.core.typed_text import fold, without_separators

_CHOICES = "a channel (sms), a country (BR), a prefix (+5511) or a mail domain (@example.com)"

Share = Literal["all", "part", "perhaps_part"]


def normal_target(typed: str) -> str:
    """Raises ValueError, with the cause."""
    text = fold(typed)
    if text.lower() in list(Channel):
        return text.lower()
    if text.upper() in phonenumbers.SUPPORTED_REGIONS:
        return text.upper()
    if text.startswith("+"):
        return _number_prefix(re.sub(r"[().]", "", without_separators(text[1:])))
    if text.startswith("@"):
        try:
            return parse_email(f"a{text}").value.removeprefix("a")
        except RefusedError:
            raise ValueError("a mail domain is written like @example.com") from None
    if re.fullmatch(r"[A-Za-z]{2}", text):
        raise ValueError("no country has this ISO code (the United Kingdom's is GB)")
    raise ValueError(f"a target is {_CHOICES}")


def country_of_range(digits: str) -> str | None:
    """Take a range's first number for all of it. A calling code alone can span countries."""
    return phonenumbers.region_code_for_number(phonenumbers.parse(f"{digits}0000"))


def countries_under(target: str) -> dict[str, Share]:
    """Say how much of each country's numbers a target covers."""
    if target in phonenumbers.SUPPORTED_REGIONS:
        return {target: "all"}
    shares: dict[str, Share] = {}
    for code, countries in phonenumbers.COUNTRY_CODE_TO_REGION_CODE.items():
        if f"+{code}".startswith(target):
            shares |= dict.fromkeys(countries, "all")
        elif target.startswith(f"+{code}"):
            # Where countries share a calling code, a longer prefix may belong to any of them.
            shares |= dict.fromkeys(countries, "part" if len(countries) == 1 else "perhaps_part")
    shares.pop(phonenumbers.REGION_CODE_FOR_NON_GEO_ENTITY, None)
    return shares


def _number_prefix(digits: str) -> str:
    codes = [str(code) for code in phonenumbers.COUNTRY_CODE_TO_REGION_CODE]
    if not re.fullmatch(r"[0-9]{1,15}", digits) or not any(
        digits.startswith(code) or code.startswith(digits) for code in codes
    ):
        raise ValueError("a number's first digits start with + and a country's calling code")
    for code in filter(digits.startswith, codes):
        region = phonenumbers.region_code_for_country_code(int(code))
        if (
            digits.startswith(f"{code}0")
            and phonenumbers.ndd_prefix_for_region(region, True) == "0"
        ):
            raise ValueError(
                f"leave out the 0 after +{code}, which is dialled only within the country"
            )
    if digits.startswith("521"):  # Numbers are read without it, so it would match none.
        raise ValueError("leave out the 1 after +52, which Mexican numbers no longer have")
    return f"+{digits}"
