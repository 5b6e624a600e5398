"""SMS to Korean numbers through SOLAPI, which delivers without the label of a foreign sender."""

import hmac
import json
import secrets
from typing import Any

from pydantic import Field

from onetime.core.channels import Channel
from onetime.core.clock import moment
from onetime.core.models import Model
from onetime.providers.port import (
    OPTED_OUT,
    PROVIDER_ID,
    Context,
    Outcome,
    ProviderOptions,
    Receipt,
    if_shaped,
    post,
)
from onetime.wording.message import Message

_OPT_OUT_WORD = "수신거부"


class Options(ProviderOptions):
    origination: str = Field(pattern=r"^[0-9][0-9-]{6,14}$", examples=["02-123-4567"])
    """A number that is registered with SOLAPI, in its national spelling."""

    def obstacle(self, channel: Channel, country: str) -> str | None:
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
        sms = {
            "from": self._options.origination.replace("-", ""),
            "to": "0" + message.to.value.removeprefix("+82"),
            "text": message.text,
            "country": "82",
            "autoTypeDetect": True,
        }
        body = {"messages": [sms], "showMessageList": True, "allowDuplicates": False}
        headers = {
            "Authorization": self._credentials.authorization(self._context.clock.now()),
            "Content-Type": "application/json",
            "User-Agent": self._context.user_agent,
        }
        url = f"{self._context.stack.solapi_url}/messages/v4/send-many/detail"
        return post(url, json.dumps(body), headers, _receipt)


def _receipt(status: int, answer: Any) -> Receipt:
    if status >= 400:
        return Receipt(Outcome.REFUSED, reason=if_shaped(answer["errorCode"], r"[A-Za-z]{1,60}"))
    if failed := answer.get("failedMessageList"):  # A failed message still gets HTTP 200.
        code = if_shaped(failed[0]["statusCode"], r"[0-9]{4}")
        opted_out = _OPT_OUT_WORD in failed[0].get("statusMessage", "").replace(" ", "")
        reason = OPTED_OUT if opted_out else f"solapi_{code}"
        return Receipt(Outcome.REFUSED, reason=reason)
    message_id = answer["messageList"][0]["messageId"]
    return Receipt(Outcome.ACCEPTED, provider_id=if_shaped(message_id, PROVIDER_ID))
