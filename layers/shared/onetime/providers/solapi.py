"""SMS and KakaoTalk's AlimTalk to Korean numbers through SOLAPI, and its reports."""

import hmac
import json
import secrets
from typing import Any
from urllib.parse import urlencode

from pydantic import Field

from onetime.core.channels import Channel
from onetime.core.clock import moment
from onetime.core.models import Callback, Model
from onetime.providers.port import (
    OPTED_OUT,
    PROVIDER_ID,
    TEMPLATE_REFUSED,
    UNSUPPORTED_CHARACTERS,
    Context,
    Outcome,
    ProviderOptions,
    Receipt,
    Verdict,
    get,
    if_shaped,
    post,
)
from onetime.wording.message import Message

KEY_LIMITED_BY_ADDRESS = "key_limited_by_address"
_SMS_BYTES = 90  # SOLAPI sends a longer text as an LMS, at more than twice the price.
_ON_ITS_WAY, _ARRIVED = ("2000", "3000"), "4000"
_OF_KAKAO = "31"  # How the status codes of Kakao's own refusals start.
_OPT_OUT_WORD = "수신거부"
_CODES = {
    OPTED_OUT: "1061 2061",
    "no_balance": "1030 2230",
    "no_origination_identity": "1062 2062",
    TEMPLATE_REFUSED: "1041 1042 1043 3101 3103 3105 3106",
    "no_kakaotalk": "3104 3107",
    "blocked": "1060 2060 3047",
    "blocked_as_spam": "2254 3054 3055",
    "invalid": "3010 3032",
    "unreachable": "3040 3041 3042 3043 3044 3045 3046",
}
_REASONS = {code: reason for reason, codes in _CODES.items() for code in codes.split()}


class Options(ProviderOptions):
    origination: str = Field(pattern=r"^[0-9][0-9-]{6,14}$", examples=["02-123-4567"])
    """A number that is registered with SOLAPI, in its national spelling."""
    kakao_profile: str = Field("", pattern=r"^[A-Za-z0-9_-]*$", examples=["KA01PF..."])
    kakao_template: str = Field("", pattern=r"^[A-Za-z0-9_-]*$", examples=["KA01TP..."])
    """For AlimTalk: the channel's pfId, and an approved template whose one variable is #{code}."""
    sms_fallback: bool = True
    """Whether SOLAPI texts the template to a number that AlimTalk does not reach."""

    def obstacle(self, channel: Channel, country: str) -> str | None:
        if channel is Channel.ALIMTALK and not (self.kakao_profile and self.kakao_template):
            return "needs a `kakao_profile` and a `kakao_template`"
        return None if country in ("KR", "default") else "reaches only Korean numbers"


class Credentials(Model):
    api_key: str = Field(pattern=r"^[A-Za-z0-9_]+$")
    api_secret: str = Field(min_length=1, repr=False)

    def authorization(self, now: int) -> str:
        date, salt = moment(now).isoformat(), secrets.token_hex(16)
        signature = hmac.digest(self.api_secret.encode(), f"{date}{salt}".encode(), "sha256").hex()
        return f"HMAC-SHA256 ApiKey={self.api_key}, Date={date}, salt={salt}, signature={signature}"


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        self._options, self._context = options, context
        self._credentials = context.credentials(Credentials)

    def send(self, message: Message) -> Receipt:
        if not message.to.value.startswith("+82"):  # SOLAPI would dial any number as a Korean one.
            return Receipt(Outcome.REFUSED, reason="not_a_korean_number")
        content: dict[str, object]
        if message.channel is Channel.ALIMTALK:
            content = {"kakaoOptions": self._kakao_options(message)}
        elif text := _carried_text(message):
            content = {"text": text}
        else:
            return Receipt(Outcome.REFUSED, reason=UNSUPPORTED_CHARACTERS)
        envelope = {
            "from": self._options.origination.replace("-", ""),
            "to": "0" + message.to.value.removeprefix("+82"),
            "country": "82",
            "autoTypeDetect": True,
        }
        body = {"messages": [content | envelope], "showMessageList": True, "allowDuplicates": False}
        headers = self._headers() | {"Content-Type": "application/json"}
        return post(self._url("/messages/v4/send-many/detail"), json.dumps(body), headers, _receipt)

    def read_callback(self, callback: Callback, url: str) -> tuple[list[Verdict], bool]:
        """SOLAPI signs nothing. Its SDKs disagree on whether a report is nested under `data`."""
        reports = (entry.get("data", entry) for entry in json.loads(callback.body))
        return [verdict for report in reports for verdict in _verdicts(report)], False

    def ask_about(self, provider_id: str) -> list[Verdict]:
        def read(status: int, answer: Any) -> list[Verdict]:
            message = answer["messageList"].get(provider_id)
            return _verdicts(message) if message else []

        query = urlencode({"limit": 20, "messageId": provider_id, "dateType": "CREATED"})
        return get(self._url(f"/messages/v4/list-old?{query}"), self._headers(), read)

    def probe(self) -> str | None:
        """Name why SOLAPI refuses the key from here, if it does. Nothing is sent."""
        return get(
            self._url("/senderid/v1/numbers/active"),
            self._headers(),
            lambda status, answer: _receipt(status, answer).reason if status >= 400 else None,
        )

    def _kakao_options(self, message: Message) -> dict[str, object]:
        return {
            "pfId": self._options.kakao_profile,
            "templateId": self._options.kakao_template,
            "variables": {"#{code}": message.code},
            "disableSms": not (self._options.sms_fallback and message.may_become_an_sms),
        }

    def _url(self, path: str) -> str:
        return self._context.stack.solapi_url + path

    def _headers(self) -> dict[str, str]:
        """Sign afresh, since a signature works only once."""
        authorization = self._credentials.authorization(self._context.clock.now())
        return {"Authorization": authorization, "User-Agent": self._context.user_agent}


def _carried_text(message: Message) -> str | None:
    """Pick the reader's best language that EUC-KR can spell, and one SMS's length if possible."""
    if _is_euc_kr(message.text) and _is_one_sms(message.text):
        return message.text
    for wordings in message.wordings():
        texts = (text.replace("₩", "￦") for text in wordings)  # EUC-KR has only the wide won sign.
        if carried := list(filter(_is_euc_kr, texts)):
            # An LMS is better than a text that has lost the app's name to the limit.
            named = [] if message.about else carried[:-1]
            return next(filter(_is_one_sms, named), carried[0])
    return None


def _is_euc_kr(text: str) -> bool:
    # Python spells the Hangul that EUC-KR lacks as sequences of eight bytes, which SOLAPI refuses.
    return all(0 < len(character.encode("euc_kr", "ignore")) <= 2 for character in text)


def _is_one_sms(text: str) -> bool:
    return len(text.encode("euc_kr")) <= _SMS_BYTES


def _verdicts(message: Any) -> list[Verdict]:
    provider_id, code = message["messageId"], str(message["statusCode"])
    if code in _ON_ITS_WAY:
        return []
    if code == _ARRIVED:
        return [Verdict(provider_id, "delivered")]
    kakao = message.get("kakaoOptions") or {}
    sms_follows = code.startswith(_OF_KAKAO) and not kakao.get("disableSms")
    return [Verdict(provider_id, "delayed" if sms_follows else "failed", _reason(message))]


def _receipt(status: int, answer: Any) -> Receipt:
    if status >= 400:
        error = if_shaped(answer["errorCode"], r"[A-Za-z]{1,60}")
        reason = KEY_LIMITED_BY_ADDRESS if error == "Forbidden" else error or f"http_{status}"
        return Receipt(Outcome.REFUSED, reason=reason)
    if failed := answer.get("failedMessageList"):  # A failed message still gets HTTP 200.
        return Receipt(Outcome.REFUSED, reason=_reason(failed[0]))
    message_id = if_shaped(answer["messageList"][0]["messageId"], PROVIDER_ID)
    return Receipt(Outcome.ACCEPTED, message_id, will_report=True, reports_by_id=True)


def _reason(message: Any) -> str:
    code = if_shaped(message["statusCode"], r"[0-9]{4}")
    opted_out = _OPT_OUT_WORD in (message.get("statusMessage") or "").replace(" ", "")
    return OPTED_OUT if opted_out else _REASONS.get(code or "", f"solapi_{code}")
