"""The phrases that the parts of a story share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from onetime.core.api_keys import Scope
from onetime.core.channels import Channel
from onetime.core.clock import DAY, HOUR, MINUTE
from onetime.core.policy import LinkPolicy
from onetime.support.findings import Conclusion

_CHANNELS = {
    "sms": "SMS",
    "voice": "phone call",
    "whatsapp": "WhatsApp",
    "alimtalk": "KakaoTalk",
    "email": "e-mail",
}


@dataclass(frozen=True)
class Reader:
    """Whom a story is told to, and when."""

    scopes: frozenset[str]
    now: datetime
    features: Mapping[str, bool]
    links: LinkPolicy

    def unless_off(self, feature: str | None, told: Conclusion) -> Conclusion:
        """While a feature is off, no other advice about it can work."""
        if feature is None or self.features[feature]:
            return told
        text = f"The stack has {feature} off, so its links and requests do not work."
        step = f"Whoever runs the stack has to deploy it with {feature}=on."
        return Conclusion(tone="bad", text=text, next_step=step)

    def step(self, scope: Scope, action: str) -> str:
        """Tell the reader to take the action if their key may, and otherwise whom to ask."""
        if scope in self.scopes:
            return f"{capitalised(action)}."
        return f"Ask someone whose key has the `{scope}` scope to {action}."

    def time_until(self, then: datetime) -> str:
        """Give a duration, not a time of day, because the reader's time zone is unknown."""
        return duration(int((then - self.now).total_seconds()))


def duration(seconds: int) -> str:
    """Round up, so that whoever waits this long is not refused again."""
    for unit, length in (("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
        if seconds >= 2 * length:
            return f"about {counted(math.ceil(seconds / length), unit)}"
    return counted(seconds, "second")


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def channel_name(channel: str) -> str:
    return _CHANNELS.get(channel, channel)


def blocked_messages(target: str) -> str:
    if target in list(Channel):
        return f"Messages by {channel_name(target)}"
    if target.startswith("+"):
        return f"Messages to numbers that start with {target}"
    if target.startswith("@"):
        return f"Mails to {target}"
    return f"Messages to numbers in {target}"


def known(**facts: str | None) -> dict[str, str]:
    return {capitalised(name.replace("_", " ")): fact for name, fact in facts.items() if fact}
