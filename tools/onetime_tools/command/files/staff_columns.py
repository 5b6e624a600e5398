"""The headings of a staff list, and the columns that it would do harm to pass over."""

import re
from collections.abc import Sequence

from onetime.accounts.foreign_hashes import looks_like_a_hash
from onetime.addresses.parsing import parse_phone
from onetime.core.errors import RefusedError
from onetime.core.typed_text import visible
from onetime_tools.command.files.headings import IGNORE, Column, Layout, plain
from onetime_tools.command.files.sheet import Row, Sheet, option
from onetime_tools.command.files.spreadsheets import NO_VALUE, as_meant
from onetime_tools.command.files.staff_states import (
    STATE_FIELDS,
    STATUS_WORDS,
    is_a_date,
    is_yes_or_no,
)
from onetime_tools.errors import CommandError

_SPELLINGS = {
    "username": """username login loginid loginname userlogin cognitousername userid
        아이디 사용자명 ユーザー名""",
    "email": """email emailaddress primaryemail workemail useremail mail
        이메일 이메일주소 메일 메일주소 メールアドレス userprincipalname""",
    "phone": """mobile mobilephone mobilenumber mobilephonenumber mobileno phonemobile cell
        cellphone cellnumber cellphonenumber 휴대폰 휴대폰번호 휴대전화 휴대전화번호 핸드폰
        핸드폰번호 携帯電話 携帯番号 携帯電話番号 phone phonenumber phoneno primaryphone
        telephone tel 전화번호 연락처 電話番号""",
    "phone_login": "phonelogin",
    "locale": "locale",
    "had_password": "hadpassword",
    "had_authenticator": "hadauthenticator",
    "password": "password initialpassword passwd pwd userpass userpassword 비밀번호 パスワード",
    "password_hash": """passwordhash hashedpassword encryptedpassword passworddigest
        passwordhashfunction secretdata""",
    "status": "status accountstatus userstatus cognitouserstatus accountstate 상태 계정상태",
    "enabled": "enabled isenabled accountenabled active isactive 활성 활성화 사용여부",
    "disabled": """disabled isdisabled accountdisabled disabledat blocked isblocked blockedat
        blocksignin blockcredential signinblocked suspended issuspended suspendedat inactive
        isinactive deactivated deactivatedat locked islocked lockedout lockedat banned isbanned
        deleted isdeleted deletedat archived 비활성 정지 정지여부 차단 탈퇴여부""",
    "email_verified": """emailverified isemailverified emailverifiedat emailconfirmed
        emailconfirmedat verified isverified confirmed confirmedat 이메일인증 이메일인증여부""",
    "phone_verified": """phoneverified phonenumberverified isphoneverified phoneverifiedat
        mobileverified phoneconfirmed phonenumberconfirmed phoneconfirmedat 휴대폰인증""",
}
STAFF = Layout(
    {field: spellings.split() for field, spellings in _SPELLINGS.items()},
    keys=["username", "email", "phone_login"],
    repeatable=["password_hash", *STATE_FIELDS],
)

_BARE_DIGEST = re.compile(
    r"(0x|\\x)?[0-9a-f]{32,}([:$.]\S+)?|\S+[:$.][0-9a-f]{32,}"  # In hex, perhaps with a salt.
    r"|([\w+/-]+[:$.])*[\w+/-]{22,}==?([:$.]\S+)?",  # In Base64.
    re.IGNORECASE | re.ASCII,
)
# Without its padding, Base64 shows only in its mix of characters and in a digest's length.
_UNPADDED_DIGEST = re.compile(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])([\w+/-]{27}|[\w+/-]{43,})", re.ASCII)
# Parts of headings: of a status in words, and of one as yes and no or as a date.
_STATUS = re.compile(r"status|statut|estado|accountcontrol|상태|재직|状態|状态")
_BARRING = re.compile(
    r"disab|deactiv|inactiv|lock|suspen|^ban|banned|^del|delet|remov|archiv|frozen|^left|terminat"
    r"|resign|unverif|gesperrt|deaktiv|d[eé]sactiv|desativ|bloq"
    r"|정지|차단|잠금|휴면|탈퇴|퇴사|퇴직|삭제|無効|停止|削除|退職|停用|禁用"
)
_ALLOWING = re.compile(
    r"enab|a[ck]?ti[vf]|valid|verif|confirm|approv|^use|(can|allow)(log|sign)in|활성|인증|有効|启用"
)
_ABOUT_SOMETHING_ELSE = re.compile(
    r"mfa|2fa|2sv|otp|twofactor|lockoutenabled|sync|marital|newsletter|clock|deliver|reason"
)
_ID_OR_TIME = re.compile(r"id$|^sub$|timestamp|(creat|updat)ed(at|on)?$|date$")
_NUMBERS_TRIED = 200


def could_be_a_hash(cell: str) -> bool:
    """Stricter than the API: in a file, a bare digest is likelier than a password like one."""
    text = visible(cell).strip()[:1024]
    return looks_like_a_hash(text) or any(
        p.fullmatch(text) for p in (_BARE_DIGEST, _UNPADDED_DIGEST)
    )


def require_nothing_overlooked(sheet: Sheet, rows: Sequence[Row], country: str | None) -> None:
    """Stop if a column that is not read holds hashes, a status or numbers that rows lack."""
    phones = [column for column in sheet.columns if column.field == "phone"]
    without_a_phone = [row for row in rows if not any(_values(c, [row]) for c in phones)]
    findings = []
    for column in sheet.unread:
        name, values = plain(column.heading), _values(column, rows)
        is_id = _ID_OR_TIME.search(name)
        skip = option(IGNORE, column)
        if any(map(looks_like_a_hash if is_id else could_be_a_hash, values)):
            findings.append(
                f"{column.heading} seems to hold password hashes. "
                f"Read it with {option('password_hash', column)}, or skip it with {skip}."
            )
        elif _holds_a_status(name, values):
            findings.append(
                f"{column.heading} seems to hold a status. Read it with {option('FIELD', column)}, "
                f"where FIELD is one of {', '.join(STATE_FIELDS)}; or skip it with {skip}."
            )
        elif not is_id and any(
            _is_a_phone(value, country)
            for value in _values(column, without_a_phone)[:_NUMBERS_TRIED]
        ):
            findings.append(
                f"{column.heading} seems to hold phone numbers. "
                f"Read it with {option('phone', column)}, or skip it with {skip}."
            )
    if findings:
        raise CommandError(
            "\n".join([*(f"The column {f}" for f in findings), "Nothing was imported."])
        )


def _values(column: Column, rows: Sequence[Row]) -> list[str]:
    distinct = dict.fromkeys(row[column].strip() for row in rows)
    return [value for value in distinct if value not in NO_VALUE]


def _holds_a_status(name: str, values: list[str]) -> bool:
    if _ABOUT_SOMETHING_ELSE.search(name):
        return False
    doubtful = [value for value in values if STATUS_WORDS.get(plain(value)) != "active"]
    if doubtful and (doubtful != values or _STATUS.search(name)):
        return True  # Its heading or its other rows make it a status, and not all are active.
    if any(STATUS_WORDS.get(plain(value.split()[0]), "active") != "active" for value in doubtful):
        return True
    if _BARRING.search(name):
        return any(is_yes_or_no(value) or is_a_date(value) for value in values)
    return bool(_ALLOWING.search(name)) and any(map(is_yes_or_no, values))


def _is_a_phone(cell: str, country: str | None) -> bool:
    try:
        parse_phone(as_meant(cell, grouped=True), country)
    except (RefusedError, ValueError):
        # Without a country, a national number can be told only by its shape.
        return country is None and bool(re.fullmatch(r"\(?0([ ().-]*\d){9,11}", cell))
    return True
