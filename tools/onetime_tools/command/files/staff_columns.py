"""The headings of a list of people, and the columns that it would do harm to pass over."""

import re
from collections.abc import Iterator

from onetime.addresses.parsing import parse_phone
from onetime.core.errors import RefusedError
from onetime_tools.command.files.doubts import Contents, Doubt, is_empty, settle_doubts
from onetime_tools.command.files.headings import Layout
from onetime_tools.command.files.sheet import Row, Sheet
from onetime_tools.command.files.spreadsheets import as_meant
from onetime_tools.command.files.staff_states import END_OF_A_BAN, STATE_FIELDS
from onetime_tools.command.files.systems import USER_SYSTEMS

_SPELLINGS = {
    "account_id": "accountid sub id",
    "username": """username login loginid loginname userlogin userid 아이디 사용자명 ユーザー名""",
    "email": """email emailaddress primaryemail(address)? workemail useremail mail
        이메일 이메일주소 메일 메일주소 メールアドレス userprincipalname
        emails emailaddresses verifiedemailaddresses email(addresse)?s0(emailaddress|value)""",
    "phone": """mobile mobilephone mobilenumber mobilephonenumber mobileno phonemobile cell
        cellphone cellnumber cellphonenumber 휴대폰 휴대폰번호 휴대전화 휴대전화번호 핸드폰
        핸드폰번호 携帯電話 携帯番号 携帯電話番号 phone phonenumber phoneno primaryphone(number)?
        telephone tel 전화번호 연락처 電話番号 phonenumbers verifiedphonenumbers""",
    "international_phone": "",
    "phone_login": "phonelogin",
    "locale": "locale",
    "brand": "messagebrand",
    "had_password": "hadpassword",
    "had_passkey": "hadpasskey",
    "claims": "tokenclaims",
    "password": "password initialpassword passwd pwd userpass userpassword 비밀번호 パスワード",
    "password_hash": """passwordhash hashedpassword encryptedpassword passworddigest
        passwordhashfunction secretdata""",
    "firebase_salt": "",
    "totp_secret": """(t?otp|mfa|2fa|twofactor|authenticator)(secret|key|seed)(key)?
        otpauth(ur[il])?""",
    "second_factor": """hadauthenticator
        (has|is)?(t?otp|mfa|2fa|2sv|twofactor(auth)?)(enabled|enrolled|active|status)?""",
    "other_factor": "otherfactor",
    "status": "status accountstatus userstatus cognitouserstatus accountstate 상태 계정상태",
    "enabled": "enabled isenabled accountenabled active isactive 활성 활성화 사용여부",
    "disabled": """disabled isdisabled accountdisabled disabledat blocked isblocked blockedat
        blocksignin blockcredential signinblocked suspended issuspended suspendedat inactive
        isinactive deactivated deactivatedat locked islocked lockedout lockedat banned isbanned
        deleted isdeleted deletedat archived 비활성 정지 정지여부 차단 탈퇴여부""",
    "disabled_until": END_OF_A_BAN,
    "enabled_until": "",
    "email_verified": """emailverified isemailverified emailverifiedat emailconfirmed
        emailconfirmedat verified isverified confirmed confirmedat 이메일인증 이메일인증여부""",
    "phone_verified": """phoneverified phonenumberverified isphoneverified phoneverifiedat
        mobileverified phoneconfirmed phonenumberconfirmed phoneconfirmedat 휴대폰인증""",
    "unverified_addresses": "unverified(emailaddresses|emails|phonenumbers)",
    "left_out": "",
}
STAFF = Layout(
    {field: spellings.split() for field, spellings in _SPELLINGS.items()},
    keys=["username", "email", "phone_login"],
    repeatable=[
        "password_hash",
        "second_factor",
        "unverified_addresses",
        "left_out",
        *STATE_FIELDS,
    ],
    systems=USER_SYSTEMS,
)
PHONES = ("international_phone", "phone")

_IN_OR_OUT = (("enabled", "if yes lets them in"), ("disabled", "if yes keeps them out"))
_HASHES = Doubt("password hashes", (("password_hash", "if it does"),))
_SECRETS = Doubt(
    "secrets, or a second factor",
    (
        ("totp_secret", "if they are authenticators' secrets"),
        ("second_factor", "if it says who has one"),
        ("password", "if they are passwords"),
    ),
)
_STATUS = Doubt("a status", (("status", "if it says active, suspended or pending"), *_IN_OR_OUT))
_YES_OR_NO = Doubt("a status, or yes and no", _IN_OR_OUT)
_FEW_VALUES = Doubt("only a few different values, as a status does", _STATUS.readings)
_PHONES = Doubt("phone numbers", (("phone", "if they are these people's"),))
_EMAILS = Doubt("e-mail addresses", (("email", "if they are these people's"),))
_DATES = Doubt(
    "dates that start or end a status",
    (
        ("enabled_until", "if a past date keeps them out (a later one ends nothing)"),
        ("disabled_until", "if they are kept out until then"),
        ("disabled", "if any date keeps them out"),
    ),
)


def require_nothing_overlooked(sheet: Sheet, country: str | None, now: int) -> None:
    phones, emails = sheet.of(*PHONES), sheet.of("email")

    def missing_addresses(row: Row, value: str) -> Iterator[str]:
        if all(is_empty(row[column]) for column in phones) and _is_a_phone(value, country):
            yield "missing_phone"
        if not emails and re.fullmatch(r"[^\s@]+@[^\s@]+\.\w+", value.strip()):
            yield "missing_email"

    settle_doubts(sheet, _doubt_about, now, "Nothing was imported.", missing_addresses)


def _doubt_about(column: Contents) -> Doubt | None:
    heading, kinds = column.heading, column.kinds
    is_id = heading.is_an_id and not heading.is_alarming
    dates = kinds["date"] + (0 if is_id else kinds["timestamp"])
    if dates and heading.excuses_dates and not column.has("barred"):
        return None
    if column.is_yes_or_no and heading.excuses("flag"):
        return None
    is_a_status = column.has("barred") or (
        kinds["normal"] < column.filled and (heading.is_a_status or column.has("active"))
    )
    has_phones = column.has("missing_phone") and (not is_id or "phone" in heading.words)
    doubts = {
        _HASHES: column.has("hash") or (column.has("digest") and not is_id),
        _SECRETS: heading.is_a_secret or (column.has("secret") and not is_id),
        _STATUS: is_a_status,
        _YES_OR_NO: column.is_yes_or_no or (heading.is_barring and not dates),
        _PHONES: has_phones,
        _DATES: dates and (heading.is_barring or column.has("future") or dates < column.rows),
        _EMAILS: column.has("missing_email"),
        _FEW_VALUES: column.has_few_values and not (dates or heading.excuses("category")),
    }
    return next((doubt for doubt, holds in doubts.items() if holds), None)


def _is_a_phone(cell: str, country: str | None) -> bool:
    if not re.fullmatch(r"[\W\d]{7,30}", cell):
        return False
    try:
        parse_phone(as_meant(cell, grouped=True).removeprefix("'"), country)
    except (RefusedError, ValueError):
        # Without a country, a national number can be told only by its shape.
        return country is None and bool(re.fullmatch(r"\(?0([ ().-]*\d){9,11}", cell))
    return True
