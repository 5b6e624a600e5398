"""Turns the rows of a staff list into requests to create accounts."""

import re
from dataclasses import dataclass, field

from onetime.accounts.logins import normal_username
from onetime.core.errors import RefusedError
from onetime.delivery.recipients import parse_email, parse_phone
from onetime_tools.spreadsheets import ROUNDED, ROUNDED_NUMBER, Row, Sheet

HEADINGS = {
    "username": ["username", "login", "loginid", "userid", "아이디", "사용자명"],
    "email": ["email", "emailaddress", "workemail", "mail", "이메일", "이메일주소", "메일"],
    "phone": [
        *("mobile", "mobilephone", "mobilenumber", "cell", "cellphone", "휴대폰", "휴대폰번호"),
        *("휴대전화", "핸드폰", "phone", "phonenumber", "telephone", "tel", "전화번호", "연락처"),
    ],
    "password": ["password", "비밀번호"],
}
_NO_VALUE = {"-", "n/a", "#n/a"}


@dataclass
class StaffList:
    accounts: dict[int, dict[str, str]] = field(default_factory=dict)
    """By row."""
    errors: dict[int, str] = field(default_factory=dict)


def read_staff(sheet: Sheet, country: str | None) -> StaffList:
    staff = StaffList()
    first_row: dict[str, int] = {}
    for row in sheet.rows():
        try:
            account = _account(row, country)
            logins = [account[name] for name in ("username", "email") if name in account]
            if not logins:
                raise ValueError("it has neither a username nor an e-mail address")
            if repeated := next((login for login in logins if login in first_row), None):
                raise ValueError(f"{repeated} is in row {first_row[repeated]} as well")
        except ValueError as error:
            staff.errors[row.number] = str(error)
        else:
            staff.accounts[row.number] = account
            first_row |= dict.fromkeys(logins, row.number)
    return staff


def _account(row: Row, country: str | None) -> dict[str, str]:
    if row.fault:
        raise ValueError(row.fault)
    account = {}
    for name, cell in row.cells.items():
        if cell.strip().lower() in _NO_VALUE:
            continue
        try:
            account[name] = cell if name == "password" else _normal(name, cell.strip(), country)
        except (RefusedError, ValueError) as error:
            raise ValueError(f"{name} {cell.strip()!r}: {error}") from None
    if account.keys() == {"username"}:
        raise ValueError("without an e-mail address, a phone or a password, nobody could log in")
    return account


def _normal(name: str, cell: str, country: str | None) -> str:
    if name == "username":
        return normal_username(cell)
    if name == "email":
        return parse_email(cell).address
    if ROUNDED_NUMBER.fullmatch(cell):
        raise ValueError(ROUNDED)
    if country is None and "+" not in cell:
        raise ValueError("a number without + and a country code needs --country")
    # A cell that was taken for a number can end in .0, and one kept as text can start with '.
    return parse_phone(re.sub(r"^'|(?<=[0-9]{8})[.,]00?$", "", cell), country).address
