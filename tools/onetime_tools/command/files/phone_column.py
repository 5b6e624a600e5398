"""Reads a column of phone numbers, some of which may have a country code and no +."""

import re
from contextlib import suppress

import phonenumbers

from onetime.addresses.parsing import parse_phone
from onetime.core.errors import RefusedError
from onetime.core.typed_text import fold
from onetime_tools.command.files.headings import Column
from onetime_tools.command.files.sheet import Sheet, option
from onetime_tools.command.files.spreadsheets import as_meant


class PhoneColumn:
    """6592345678 is a US number and, with a +, one in Singapore. Only the other rows tell."""

    def __init__(self, sheet: Sheet, column: Column, country: str | None) -> None:
        self.column, self._country = column, country
        self._has_a_national_number, self._foreign_row = False, 0
        for row in sheet.rows() if column.field == "phone" and country else []:
            with suppress(ValueError):
                digits = _digits(row[column])
                if "+" in digits or digits.startswith("00"):
                    continue
                national, abroad = _number(digits, country), _with_a_plus(digits)
                self._has_a_national_number |= bool(national and not abroad)
                if abroad and not national:
                    self._foreign_row = row.number
                    return

    def read(self, cell: str, *, landline_too: bool) -> str:
        """Raises ValueError or RefusedError, unless it is sure to be the number that was meant."""
        digits = _digits(cell)
        if "+" in digits or self.column.field == "international_phone":
            number = digits if "+" in digits else f"+{digits}"
            return parse_phone(number, None, landline_too=landline_too).value
        if self._country is None:
            raise ValueError("a number without + and a country code needs --country")
        is_national = self._has_a_national_number and not self._foreign_row
        abroad = None if is_national else _with_a_plus(digits)
        if abroad and abroad != _number(digits, self._country):
            because = f", as row {self._foreign_row}'s seems to" if self._foreign_row else ""
            raise ValueError(
                f"it may start with a country code{because}. Write it with + and its country code, "
                f"or if all of them have one, add {option('international_phone', self.column)}"
            )
        return parse_phone(digits, self._country, landline_too=landline_too).value


def _digits(cell: str) -> str:
    return fold(as_meant(cell, grouped=True)).removeprefix("'")


def _number(text: str, country: str | None) -> str | None:
    try:
        return parse_phone(text, country, landline_too=True).value
    except RefusedError:
        return None


def _with_a_plus(digits: str) -> str | None:
    """None also if it is grouped as no number of that country would be, as 659-234-5678 is."""
    first, *more = re.findall(r"\d+", digits) or ["0"]
    number = None if first.startswith("0") else _number(f"+{digits}", None)
    is_its_code = number and first == str(phonenumbers.parse(number).country_code)
    return number if is_its_code or not more else None
