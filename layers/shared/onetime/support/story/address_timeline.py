"""What happened to one address's messages, codes and links."""

from collections.abc import Iterator
from datetime import datetime

from onetime.codes.support import CodeUse
from onetime.core.channels import Channel
from onetime.delivery.support import SentMessage
from onetime.support.findings import Happening, RecipientReport, Tone
from onetime.support.story import causes
from onetime.support.story.words import channel_name, counted, known

_LINKS = {
    "sign_up": "sign-up link",
    "activation": "link to activate the account",
    "change_email": "link to change the address",
    "reset": "link to reset the password",
    "provisional_reset": "link to reset the password",
    "take_back": "link to take the account back",
}
_OUTCOMES: dict[str, tuple[Tone, str]] = {
    "accepted": ("neutral", "was taken by the provider, which has said nothing since"),
    "unknown": ("warning", "may have been sent: the provider's answer did not arrive"),
    "delayed": ("warning", "was held up by the receiving side"),
    "delivered": ("good", "was delivered"),
    "complained": ("warning", "was delivered, and marked as spam"),
}
TEST_RECIPIENT = "test_recipient"


def happenings(recipient: RecipientReport, now: datetime) -> Iterator[Happening]:
    """Yield the address's events, causes first, so that those in one second stay in order."""
    for sent in recipient.sends:
        tone, outcome = outcome_of(sent)
        facts = known(
            to=recipient.to, provider=sent.provider, reason=sent.reason, message_id=sent.provider_id
        )
        yield Happening(at=sent.at, tone=tone, text=f"A {name_of(sent)} {outcome}.", facts=facts)
    for at in recipient.earlier_confirmations:
        text = "A code was confirmed."
        yield Happening(at=at, tone="good", text=text, facts=known(to=recipient.to))
    for replaced in recipient.replaced_codes:
        yield from _guesses(replaced, known(to=recipient.to))
    for code in recipient.codes:
        facts = known(to=recipient.to, purpose=code.purpose, reference=code.reference)
        yield from _guesses(code, facts)
        if code.state == "expired":
            text = "A code expired without being confirmed."
            yield Happening(at=code.expires_at, tone="warning", text=text, facts=facts)
    for link in recipient.links:
        name, facts = _LINKS.get(link.kind, "link"), known(to=recipient.to, link=link.link_id)
        if link.confirmed_at:
            text = f"A {name} was confirmed."
            yield Happening(at=link.confirmed_at, tone="good", text=text, facts=facts)
        elif link.expires_at <= now:
            text = f"The time to confirm a {name} ran out."
            yield Happening(at=link.expires_at, tone="neutral", text=text, facts=facts)


def kind_of(sent: SentMessage) -> str:
    return sent.kind.replace("_", " ")


def name_of(sent: SentMessage) -> str:
    return f"{kind_of(sent)} by {channel_name(sent.channel)}"


def outcome_of(sent: SentMessage) -> tuple[Tone, str]:
    """Give a tone, and the end of a sentence such as "A code by SMS …"."""
    if sent.reason == TEST_RECIPIENT:
        return "neutral", "was not sent, because this is a test recipient"
    if sent.outcome == "delayed" and sent.channel is Channel.ALIMTALK:
        return "warning", f"was turned into an SMS: {causes.of_failure(sent).text}"
    if sent.outcome in _OUTCOMES:
        return _OUTCOMES[sent.outcome]
    what = "was not sent" if sent.outcome == "refused" else "was reported as undelivered"
    return "bad", f"{what}: {causes.of_failure(sent).text}"


def _guesses(code: CodeUse, facts: dict[str, str]) -> Iterator[Happening]:
    wrong = counted(code.wrong_guesses, "wrong code")
    if code.confirmed_at:
        text = f"A code was confirmed{f', after {wrong}' if code.wrong_guesses else ''}."
        yield Happening(at=code.confirmed_at, tone="good", text=text, facts=facts)
    elif code.last_guess_at:
        text = f"The last of {wrong}" if code.wrong_guesses > 1 else "A wrong code"
        yield Happening(
            at=code.last_guess_at, tone="warning", text=f"{text} was entered.", facts=facts
        )
