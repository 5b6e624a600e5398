"""The words in which other systems say yes or no, and that an account or a code is open or not."""

import re
from typing import Literal

from onetime_tools.command.files.headings import plain

Status = Literal["active", "suspended", "pending"]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# X is in neither list: it is a tick in some countries, and means no in Korea and Japan.
YES = _set("true t yes y 1 1.0 on 예 네 はい 是 ja oui sí sim wahr vrai verdadero")
NO = _set("false f no n 0 0.0 off 아니오 아니요 いいえ 否 nein non não falsch faux falso")
MAY_BE_YES_OR_NO = (
    YES
    | NO
    | _set("""x o j s v -1 si sì nao nee nej nei kyllä ei tak nie ano igen
    nem evet hayır да нет так ні ναι όχι có không ya tidak ใช่ ไม่ نعم لا כן לא हाँ नहीं
    유 무 여 부 있음 없음 有 無 无 あり なし 可 不可 済 未 checked unchecked vero verdadeiro""")
)
"""Enough to stop at a column, and not enough to read it."""

_OF_AN_ACCOUNT: dict[Status, str] = {
    # From recovery on, these are Okta's and Cognito's words for one who needs a new password.
    "active": """active enabled confirmed verified normal allowed unlocked
        정상 활성 사용 재직 인증 有効
        recovery passwordexpired passwordreset resetrequired forcechangepassword
        externalprovider""",
    "suspended": """suspended disabled blocked banned inactive deactivated locked lockedout deleted
        archived deprovisioned staged compromised terminated expired closed revoked notactive
        정지 중지 비활성 차단 잠금 휴면 탈퇴 퇴사 퇴사자 퇴직 퇴직자 삭제 미사용 無効 停止 退職""",
    "pending": """pending pendingemailverification pendingverification pendingacceptance invited
        pendinguseraction provisioned unverified unconfirmed notverified notconfirmed 미인증""",
}
ACCOUNT_STATUS = {word: state for state, words in _OF_AN_ACCOUNT.items() for word in words.split()}

LIVE_CODE = _set("""publish published active enabled live valid unused available unredeemed
    notused notredeemed new issued 미사용 사용가능 활성 정상 未使用 有効""")
CLOSED_CODE = _set("""trash trashed draft autodraft pending private future scheduled used usedup
    redeemed claimed spent consumed depleted exhausted expired void voided invalid disabled inactive
    deactivated paused revoked cancelled canceled deleted archived blocked off
    사용완료 사용됨 만료 기간만료 중지 취소 삭제 비활성 使用済 使用済み 期限切れ 無効""")

# These too are enough to stop at a column, and not to read it.
MAY_SAY_ACTIVE = _set("""active enabled confirmed verified current employed granted aktiv actif
    activo ativo attivo actief aktywny активен 활성 재직 재직중 有効 在籍 在籍中 在職 在职""")
_BARRED_IN_ANY_PLACE = {word for word, state in ACCOUNT_STATUS.items() if state != "active"} | _set(
    """leaver leavers resigned fired dismissed offboarded departed deceased furloughed dormant
    gesperrt inaktiv deaktiviert ausgeschieden ausgetreten gekündigt gelöscht inactif désactivé
    bloqué suspendu inactivo bloqueado suspendido inativo desligado desativado inattivo sospeso
    cessato заблокирован уволен отключен"""
)
_BARRED_BY_ITSELF = re.compile(
    r"(ex|former|past)(employee|staff|member)?|left|quit|retired|alumni|separated|gone|(on)?leave"
    r"|frozen|removed|spam(mer)?|fraud|denied|rejected|restricted|barred|cancell?ed|void|ended"
    r"|lapsed|withdrawn|trash|baja|sorti|no(access|login)|\w*binnologin"
    # These scripts put no space between a word and its ending.
    r"|.?(퇴사|퇴직|휴직|탈퇴|해지|정지|退職|退社|退会|休職|停止|凍結|离职|禁用|停用|注销)(함|됨|중|자|者|中|済み?)?"
)


def may_say_barred(words: set[str], whole: str) -> bool:
    return not words.isdisjoint(_BARRED_IN_ANY_PLACE) or bool(_BARRED_BY_ITSELF.fullmatch(whole))


def yes_or_no(cell: str) -> bool | None:
    answer = cell.strip().lower()
    return answer in YES if answer in YES | NO else None


def status_of(cell: str) -> Status | None:
    return ACCOUNT_STATUS.get(plain(cell))
