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
    "had_password": "hadpassword",
    "password": "password initialpassword passwd pwd userpass userpassword 비밀번호 パスワード",
    "password_hash": """passwordhash hashedpassword encryptedpassword passworddigest
        passwordhashfunction secretdata""",
    "firebase_salt": "",
    "totp_secret": """(t?otp|mfa|2fa|twofactor|authenticator)(secret|key|seed)(key)?
        otpauth(ur[il])?""",
    "second_factor": """hadauthenticator
        (has|is)?(t?otp|mfa|2fa|2sv|twofactor(auth)?)(enabled|enrolled|active|status)?""",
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
    if dates == column.filled and heading.excuses_dates:
        return None
    if column.is_yes_or_no and heading.excuses("flag"):
        return None
    if column.has("hash") or (column.has("digest") and not is_id):
        return Doubt("password hashes", ["password_hash", "totp_secret"])
    if heading.is_a_secret or (column.has("secret") and not is_id):
        return Doubt("secrets, or a second factor", ["totp_secret", "second_factor", "password"])
    is_all_active = kinds["active"] == column.filled
    if column.has("barred") or (
        not is_all_active and (heading.is_a_status or column.has("active"))
    ):
        return Doubt("a status", ["status", "enabled", "disabled"])
    if column.is_yes_or_no or (heading.is_barring and not dates):
        return Doubt("a status, or yes and no", ["enabled", "disabled", "email_verified"])
    if column.has("missing_phone") and not (is_id and "phone" not in heading.words):
        return Doubt("phone numbers", PHONES[::-1])
    if dates and (heading.is_barring or column.has("future") or dates < column.rows):
        return Doubt(
            "dates that start or end a status", ["disabled", "disabled_until", "enabled_until"]
        )
    if column.has("future") and not is_id:
        return Doubt("the end of a status", ["disabled_until"])
    return Doubt("e-mail addresses", ["email"]) if column.has("missing_email") else None


def _is_a_phone(cell: str, country: str | None) -> bool:
    if not re.fullmatch(r"[\W\d]{7,30}", cell):
        return False
    try:
        parse_phone(as_meant(cell, grouped=True).removeprefix("'"), country)
    except (RefusedError, ValueError):
        # Without a country, a national number can be told only by its shape.
        return country is None and bool(re.fullmatch(r"\(?0([ ().-]*\d){9,11}", cell))
    return True
