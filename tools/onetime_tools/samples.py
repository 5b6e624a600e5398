"""Every message that a stack can send, with made-up secrets, for the build and the preview."""

from collections.abc import Iterator
from functools import partial

from onetime.accounts.temporary_password import LONG_DIGITS
from onetime.addresses.address import Address
from onetime.core.channels import Channel
from onetime.core.policy import Policy
from onetime.wording.brands import Brand
from onetime.wording.composer import Composer
from onetime.wording.message import Message
from onetime.wording.texts import CATALOGUE, MAIL_TOPICS, SMS_TOPICS

Samples = Iterator[tuple[str, Message]]
"""Each message, with the name of its text."""

_PHONE, _INBOX = Address.phone("+12025550143"), Address.email("reader@example.com")
_DIGITS, _TOKEN = "40713958264071", "sample-" * 6 + "x"


def to_a_phone(brand: Brand, policy: Policy, locale: str, *, longest: bool = False) -> Samples:
    """With `longest`, the secrets are as long as they grow under attack."""
    composer, codes, recovery = Composer(brand), policy.codes.sms, policy.recovery
    code = _DIGITS[: codes.digits + 4 * longest]
    password = _DIGITS[: LONG_DIGITS if longest else recovery.digits]
    yield "code_sms", composer.code(Channel.SMS, _PHONE, [locale], code, life=codes.life)
    yield (
        "temporary_password_sms",
        composer.temporary_password(_PHONE, [locale], password, life=recovery.life),
    )
    for topic in SMS_TOPICS:
        yield f"{topic}_sms", composer.notice(_PHONE, [locale], topic)
    yield "code_call", composer.code(Channel.VOICE, _PHONE, [locale], code, life=codes.life)


def to_an_inbox(brand: Brand, policy: Policy, locale: str, public_url: str) -> Samples:
    composer, codes = Composer(brand), policy.codes.email
    code, url = _DIGITS[: codes.digits], partial(brand.link, public_url, _TOKEN, is_asked_for=True)
    yield "code_mail", composer.code(Channel.EMAIL, _INBOX, [locale], code, life=codes.life)
    for name in (name for name, parts in CATALOGUE.items() if {"subject", "button"} <= set(parts)):
        life = policy.links.reset_life if name == "reset_mail" else policy.links.life
        yield name, composer.link(_INBOX, [locale], name, url, life=life, account="old@example.com")
    yield "take_back_mail", composer.notice(_INBOX, [locale], "email_changed", url=url)
    for topic in MAIL_TOPICS:
        yield f"{topic}_mail", composer.notice(_INBOX, [locale], topic)
