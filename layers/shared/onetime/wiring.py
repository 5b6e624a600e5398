"""Builds each object once per process.

Factories import what they build, so a cold start loads only what its own operation needs.
"""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING

from onetime.core import aws
from onetime.core.clock import DAY, HOUR, Clock, SystemClock
from onetime.core.keys import RootKey, Secret
from onetime.core.policy import Policy, load_policy
from onetime.core.settings import Settings
from onetime.core.table import Table

if TYPE_CHECKING:
    from onetime.abuse.captcha import Gate
    from onetime.abuse.limiter import Limiter
    from onetime.abuse.message_guard import MessageGuard
    from onetime.codes.check import CodeChecker
    from onetime.codes.proofs import ProofConsumer
    from onetime.codes.send import CodeSender
    from onetime.codes.store import CodeStore
    from onetime.core.tokens import Tokens
    from onetime.delivery.composer import Composer
    from onetime.delivery.messages import Sender
    from onetime.delivery.recipients import Recipients


@cache
def settings() -> Settings:
    return Settings.from_environment(os.environ)


@cache
def policy() -> Policy:
    return load_policy()


def clock() -> Clock:
    return SystemClock()


@cache
def table() -> Table:
    return Table(aws.client("dynamodb"), settings().table_name)


def _secret(secret_id: str) -> Secret:
    return Secret(aws.client("secretsmanager"), secret_id, clock())


@cache
def root_key() -> RootKey:
    return RootKey(_secret(settings().root_secret).current())


@cache
def admin_secret() -> Secret:
    return _secret(settings().admin_secret)


@cache
def tokens() -> Tokens:
    from onetime.core.tokens import Tokens

    return Tokens(_secret(settings().signing_secret), clock())


@cache
def recipients() -> Recipients:
    from onetime.delivery.recipients import Recipients

    return Recipients(settings().sms_countries, email_enabled=bool(settings().email_sender))


@cache
def composer() -> Composer:
    from onetime.delivery.composer import Composer
    from onetime.delivery.texts import Texts

    texts = Texts(policy().texts, policy().messages.default_locale)
    return Composer(texts, policy().messages, settings().app_name)


@cache
def sender() -> Sender:
    from onetime.delivery.senders import FunctionSender, SenderByChannel, SesSender, SnsSender

    stack = settings()

    def sms() -> Sender:
        if stack.sms_function:
            region = stack.sms_function.split(":")[3]
            return FunctionSender(aws.client("lambda", region), stack.sms_function)
        client = aws.client("sns", stack.sms_region)
        return SnsSender(client, stack.sms_sender_id, stack.sms_origination_number)

    def email() -> Sender:
        return SesSender(aws.client("sesv2"), stack.email_sender, stack.app_name)

    return SenderByChannel({"sms": sms, "email": email})


@cache
def gate() -> Gate:
    from onetime.abuse.captcha import Gate
    from onetime.abuse.turnstile import Turnstile

    stack = settings()
    if not stack.turnstile_site_key:
        return Gate(None, root_key())
    secret = _secret(stack.turnstile_secret)
    captcha = Turnstile(
        stack.turnstile_url, stack.turnstile_site_key, secret, stack.allowed_origins
    )
    return Gate(captcha, root_key())


@cache
def limiter() -> Limiter:
    from onetime.abuse.limiter import TableLimiter

    return TableLimiter(table(), policy().limits, root_key(), clock())


@cache
def message_guard() -> MessageGuard:
    from onetime.abuse.budgets import Budgets
    from onetime.abuse.message_guard import MessageGuard

    stack = settings()
    budgets = {
        "sms": {HOUR: stack.sms_per_hour, DAY: stack.sms_per_day},
        "email": {HOUR: stack.mails_per_hour},
    }
    return MessageGuard(
        limiter(), Budgets(table(), budgets, clock()), table(), stack.public_sending
    )


@cache
def code_store() -> CodeStore:
    from onetime.codes.store import CodeStore

    return CodeStore(table(), policy().codes)


@cache
def code_sender() -> CodeSender:
    from onetime.codes.send import CodeSender

    return CodeSender(
        code_store(),
        recipients(),
        composer(),
        sender(),
        gate(),
        message_guard(),
        policy().codes,
        root_key(),
        clock(),
    )


@cache
def code_checker() -> CodeChecker:
    from onetime.codes.check import CodeChecker

    return CodeChecker(code_store(), tokens(), gate(), policy().codes, root_key(), clock())


@cache
def proof_consumer() -> ProofConsumer:
    from onetime.codes.proofs import ProofConsumer

    return ProofConsumer(table(), tokens(), root_key())
