"""SMS through Twilio's Messaging API."""

import base64
import re
from typing import Any
from urllib.parse import urlencode

from pydantic import Field

from onetime.core.channels import Channel
from onetime.core.clock import HOUR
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

_UNSUBSCRIBED = 21610
_LONGEST_LIFE = 10 * HOUR
_LONGEST_SHORT_CODE = 8


class Options(ProviderOptions):
    origination: str = Field(
        pattern=r"^(\+[0-9]{5,15}|MG[0-9a-f]{32}|[A-Za-z0-9 ]{1,11})$", examples=["+12025550100"]
    )
    """A number, a short code, a sender ID, or a Messaging Service's SID."""

    def obstacle(self, channel: Channel, country: str) -> str | None:
        is_long_number = self.origination.isdigit() and len(self.origination) > _LONGEST_SHORT_CODE
        return "needs a + and the country code in its `origination`" if is_long_number else None


class Credentials(Model):
    account_sid: str = Field(pattern=r"^AC[0-9a-fA-F]{32}$")
    auth_token: str = Field(min_length=1, repr=False)
    api_key: str | None = None
    """An API key's SID. If it is set, `auth_token` holds that key's secret."""

    @property
    def authorization(self) -> str:
        pair = f"{self.api_key or self.account_sid}:{self.auth_token}"
        return f"Basic {base64.b64encode(pair.encode()).decode()}"


class Sender:
    def __init__(self, options: Options, context: Context) -> None:
        self._options, self._context = options, context
        self._credentials = context.credentials(Credentials)

    def send(self, message: Message) -> Receipt:
        origination = self._options.origination
        is_service = re.fullmatch(r"MG[0-9a-f]{32}", origination)
        form: dict[str, object] = {"To": message.to.value, "Body": message.text}
        form["MessagingServiceSid" if is_service else "From"] = origination
        if message.life:
            form["ValidityPeriod"] = min(message.life, _LONGEST_LIFE)
        headers = {
            "Authorization": self._credentials.authorization,
            "Content-Type": "application/x-www-form-urlencoded",
            "User-Agent": self._context.user_agent,
        }
        account = f"/2010-04-01/Accounts/{self._credentials.account_sid}"
        url = f"{self._context.stack.twilio_url}{account}/Messages.json"
        return post(url, urlencode(form), headers, _receipt)


def _receipt(status: int, answer: Any) -> Receipt:
    if status < 400:
        return Receipt(Outcome.ACCEPTED, provider_id=if_shaped(answer["sid"], PROVIDER_ID))
    code = int(answer["code"])
    return Receipt(Outcome.REFUSED, reason=OPTED_OUT if code == _UNSUBSCRIBED else f"twilio_{code}")
