"""SMS through Twilio's Messaging API, and its status callbacks."""

import base64
import hmac
import re
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field

from onetime.core.channels import Channel
from onetime.core.clock import HOUR
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Callback, Model
from onetime.providers.port import (
    OPTED_OUT,
    PROVIDER_ID,
    Context,
    Fate,
    Outcome,
    ProviderOptions,
    Receipt,
    Verdict,
    get,
    if_shaped,
    post,
    report_url,
)
from onetime.wording.message import Message

_REASONS = {
    21610: OPTED_OUT,
    30003: "unreachable",
    30004: "blocked",
    30005: "invalid",
    30007: "blocked_as_spam",
    30034: "no_origination_identity",
}
_FATES: dict[str, Fate] = {"delivered": "delivered", "failed": "failed", "undelivered": "failed"}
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
        account = f"/2010-04-01/Accounts/{self._credentials.account_sid}"
        self._messages = f"{context.stack.twilio_url}{account}/Messages"
        self._headers = {
            "Authorization": self._credentials.authorization,
            "User-Agent": context.user_agent,
        }

    def send(self, message: Message) -> Receipt:
        origination = self._options.origination
        is_service = re.fullmatch(r"MG[0-9a-f]{32}", origination)
        form: dict[str, object] = {"To": message.to.value, "Body": message.text}
        form["MessagingServiceSid" if is_service else "From"] = origination
        if message.life:
            form["ValidityPeriod"] = min(message.life, _LONGEST_LIFE)
        if message.public_url:
            form["StatusCallback"] = report_url(message.public_url, self._context.name)
        headers = self._headers | {"Content-Type": "application/x-www-form-urlencoded"}
        return post(f"{self._messages}.json", urlencode(form), headers, _receipt)

    def read_callback(self, callback: Callback, url: str) -> tuple[list[Verdict], bool]:
        fields = parse_qsl(callback.body.decode(), keep_blank_values=True, max_num_fields=100)
        # Twilio signs with the account's auth token, unless the account has a shared key for that.
        has_shared_key = "x-twilio-webhooks-signature-settings" in callback.headers
        can_verify = not (self._credentials.api_key or has_shared_key)
        signature = callback.headers.get("x-twilio-signature", "")
        if can_verify and not is_signed(url, fields, signature, self._credentials.auth_token):
            detail = f"`X-Twilio-Signature` does not fit {url} and this provider's auth token."
            raise RefusedError(Refusal.FORBIDDEN, detail, reason="forged_report")
        form = dict(fields)
        said = form["MessageSid"], form["MessageStatus"], form.get("ErrorCode"), form.get("To")
        return _verdicts(*said), can_verify

    def ask_about(self, provider_id: str) -> list[Verdict]:
        return get(
            f"{self._messages}/{provider_id}.json",
            self._headers,
            lambda _, sms: _verdicts(sms["sid"], sms["status"], sms["error_code"]),
        )


def is_signed(url: str, fields: list[tuple[str, str]], signature: str, token: str) -> bool:
    """Check Twilio's signature, which covers the URL sometimes with its port and sometimes not."""
    parts, pairs = urlsplit(url), "".join(name + value for name, value in sorted(set(fields)))
    port = parts.port or (443 if parts.scheme == "https" else 80)
    urls = (parts._replace(netloc=f"{parts.hostname}{end}").geturl() for end in ("", f":{port}"))
    digests = (hmac.digest(token.encode(), (each + pairs).encode(), "sha1") for each in urls)
    return any(hmac.compare_digest(base64.b64encode(d), signature.encode()) for d in digests)


def _verdicts(
    sid: str, status: str, code: str | int | None, to: str | None = None
) -> list[Verdict]:
    """A status such as `queued` or `sent` is no verdict yet."""
    if status not in _FATES:
        return []
    return [Verdict(sid, _FATES[status], _reason(code) if code else None, to)]


def _receipt(status: int, answer: Any) -> Receipt:
    if status >= 400:
        return Receipt(Outcome.REFUSED, reason=_reason(answer["code"]))
    sid = if_shaped(answer["sid"], PROVIDER_ID)
    return Receipt(Outcome.ACCEPTED, sid, will_report=True, reports_by_id=True)


def _reason(code: str | int) -> str:
    return _REASONS.get(int(code), f"twilio_{int(code)}")
