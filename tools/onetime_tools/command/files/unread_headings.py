"""What the heading of a column that is not read says about it.

A heading that is not listed here is judged by its values alone. These lists only spare a question,
or add one where the values would not.
"""

import re
from functools import cached_property

from onetime.core.typed_text import fold
from onetime_tools.command.files.headings import fits, plain

_AROUND = """of at on in by the date datetime time timestamp day utc gmt first last latest
    most recent user account employee staff customer work home original primary legal preferred
    hr additional other internal job company custom
    일시 일자 일 날짜 명 최근 日時 日 名 日期 datum fecha data de d 년월일 年月日"""
_HARMLESS = {
    # Whatever these hold, it bars nobody.
    "text": """name (given|family|middle|full|display|nick|sur|nice)name 이름 성명 성
        氏名 名前 姓名 姓 フリガナ nom prénom nombre apellidos? (vor|nach)name nome sobrenome
        department dept team division 부서 소속 팀 部署 所属 部门 abteilung d[eé]part[ea]mento?
        title position 직급 직책 직위 役職 (manager|supervisor)(email|id)? costcent(er|re)
        notes? comments? remarks? memo description bio 비고 메모 備考 备注 bemerkung(en)?
        location office site city country address street zip post(al)?code region province floor
        desk room level grade salary fte ext(ension)? fax emergency(contact|phone|number)+
        (time)?zone(info)? language gender sex 성별 性別 maritalstatus
        (picture|photo|avatar|image|profile)(url)? website url
        (login|signin)s?count passwordhasher row index 번호 순번 initials? estadocivil""",
    # Yes or no.
    "flag": """isstaff (is)?(super)?admin (is)?superuser moderator editor tester onboarded
        newsletter marketing (consent|optin)s? remote (full|part)time premium vip beta
        contractor intern lockoutenabled""",
    # A few different words, unless they are those of a status.
    "category": r"""roles? groups? (org|business)?unit (employment|contract|worker)?type shift plan
        realmroles clientroles\w*
        job function branch campus organi[sz]ation employer company provider connection source
        직무 권한 職種 standort rolle service poste cargo puesto""",
    # Dates, even in the future or in only some rows.
    "date": """hir(e|ed|ing) start(ed|ing)? join(ed|ing)? (employed|member)?since anniversary
        employment commencement onboard(ing|ed) entry doj entrée alta
        birth(day)? born dob creat(ed|ion) regist(ered|ration) sign(ed)?up updat(ed?) modified
        changed? password(changed?|set|updated) (log(ged)?|sign(ed)?)(in|on) seen
        last(active|activity) 입사 생년월일 생일 가입 등록 생성 수정 로그인 入社 生年月日 誕生日
        登録 作成 更新 入职 eintritts? einstellungs? geburts embauche naissance ingreso
        contratación nacimiento admissão nascimento""",
    # In a list of codes.
    "made": "creat(ed|ion) issued? updated? modified 생성 발급 등록 수정 作成 発行",
    "label": "campaign batch partner channel source category tags? label owner 캠페인",
    "benefit": "(discount|coupon|type|amount|value|percent(age)?|currency|금액|할인(율|금액)?)",
}
_BARRING = re.compile(
    r"disab|deactiv|inactiv|blocked|locked|\block(out)?\b|suspen|\bban(ned|s)?\b|\bdel\b|delet|remov"
    r"|archiv|frozen|\bleft\b|leav(er|ing)|terminat|resign|offboard|separat|\bexit|depart(ed|ure)"
    r"|retire|revok|expir|until|\bends?\b|ende\b|\bfin\b|\bended\b"
    r"|(last|final) (\w+ )?day|valid (to|thr)|closed"
    r"|(last|final)(.*employ(ment|ed)| date .*employ| employ\w+ date)"
    r"|employment.*(last|final)(?! ?(updat|modif|chang|log|sign|seen))"
    r"|gesperrt|deaktiv|austritt|d[eé]sactiv|desativ|bloq|\bbaja\b|sortie|demiss"
    r"|정지|차단|잠금|휴면|탈퇴|퇴사|퇴직|삭제|만료|종료|無効|停止|削除|退職|退会|期限|停用|禁用|离职"
)
_STATUS = re.compile(
    r"status|statut|estado|situa[cç]|статус|account control|^(account|access|standing|lifecycle)$"
    r"|상태|재직|状態|状态"
)
_SECRET = re.compile(
    r"secret|\bt?otp|\b[mt]fa|\b(2|two|zwei|second|multi) ?(fa|sv|step)|authenticator|webauthn"
    r"|passkey|security key|yubi|\btoken$|[2二]段階|[2二]要素|2단계"
    r"|passw|\bpwd?\b|\bpass\b|\bpin\b|\bsalt\b|\bhash\b|(backup|recovery) code|비밀번호|パスワード"
)
_ALLOWING = re.compile(
    r"\b(is)?(active|activated|enabled|allowed|approved)$|\b(allow\w*|can|may) (to )?(log|sign) ?in"
)
_A_PREFERENCE = re.compile(
    r"\b(notifications?|newsletter|marketing|emails|push|dark mode|theme|sounds?) \w+$"
)
_OF_USE = re.compile(
    r"\bused?\b|\buses\b|usage|redeem|redemption|claim|spent|balance|remain|^customer$|사용|使用|利用"
)
_ID = re.compile(r"(^| )(id|uuid|guid|sub|no|number|serial|sku)$|^\w*[^al]id$|사번|番号")


class Heading:
    def __init__(self, text: str) -> None:
        spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", fold(text))
        self.words = " ".join(re.findall(r"[^\W_]+", spaced.lower()))
        outer, _, inner = text.rpartition(".")
        is_nested = bool(outer and inner.strip()) and not Heading(outer).is_alarming
        self._spellings = [plain(text), *([plain(inner)] if is_nested else [])]

    def excuses(self, kind: str) -> bool:
        """Say whether it is known to be harmless for one of the kinds in `_HARMLESS`."""
        around, own = ("(" + "|".join(words.split()) + ")" for words in (_AROUND, _HARMLESS[kind]))
        pattern = f"{around}{{0,3}}{own}({own}|{around}){{0,3}}"
        return any(fits(pattern, spelling) for spelling in self._spellings)

    @property
    def is_harmless(self) -> bool:
        """Say whether it is a name, a department, a note or the like, whatever it holds."""
        return self.words == "no" or (self.excuses("text") and not self.is_barring)

    @property
    def is_allowing(self) -> bool:
        return bool(_ALLOWING.search(self.words) and not _A_PREFERENCE.search(self.words))

    @cached_property
    def excuses_dates(self) -> bool:
        return self.excuses("date") and not self.is_barring

    @property
    def is_barring(self) -> bool:
        return bool(_BARRING.search(self.words))

    @property
    def is_a_status(self) -> bool:
        return bool(_STATUS.search(self.words))

    @property
    def is_a_secret(self) -> bool:
        return bool(_SECRET.search(self.words))

    @property
    def is_about_use(self) -> bool:
        return bool(_OF_USE.search(self.words))

    @property
    def is_an_id(self) -> bool:
        return bool(_ID.search(self.words))

    @property
    def is_alarming(self) -> bool:
        return self.is_barring or self.is_a_status or self.is_a_secret
