"""Checks the policy when the layer is built, so that a bad value never fails a request."""

import re
import sys
from pathlib import Path

from onetime.accounts.temporary_password import LONG_DIGITS
from onetime.core.errors import ConfigurationError, RefusedError
from onetime.core.policy import Policy, load_policy
from onetime.delivery.composer import Composer
from onetime.delivery.messages import Recipient
from onetime.delivery.recipients import parse_email, parse_phone
from onetime.delivery.texts import Texts


def check(policy: Policy) -> None:
    """Raise ConfigurationError for what a policy of the right shape can still get wrong."""
    _check_limits(policy)
    _check_texts(policy)
    _check_test_recipients(policy)


def _check_limits(policy: Policy) -> None:
    """A limit is declared by using it, so the source is the list of the names that exist."""
    source = "".join(path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.py"))
    used = set(re.findall(r'(?:limiter\.hit|limiter\.check|attempt\.count)\(\s*"(\w+)"', source))
    if unknown := policy.limits.keys() - used:
        raise ConfigurationError(f"limits.{min(unknown)}: there is no such limit")
    if missing := used - policy.limits.keys():
        raise ConfigurationError(f"limits.{min(missing)}: it is missing")


def _check_texts(policy: Policy) -> None:
    texts = Texts(policy.texts, policy.messages.default_locale)
    texts.validate()

    composer = Composer(texts, policy.messages, app_name="")
    phone, codes, recovery = Recipient("sms", ""), policy.codes.sms, policy.recovery
    for locale in texts.locales:
        composer.code(phone, locale, "0" * (codes.digits + 4), life=codes.life)
        composer.temporary_password(phone, locale, "0" * LONG_DIGITS, life=recovery.life)
        composer.notice(phone, locale, "phone_changed")
        composer.notice(phone, locale, "password_changed")


def _check_test_recipients(policy: Policy) -> None:
    for listed in policy.codes.test_recipients:
        try:
            to = parse_email(listed.to) if "@" in listed.to else parse_phone(listed.to, None)
        except RefusedError as error:
            raise ConfigurationError(f"codes.test_recipients: {listed.to}: {error}") from None
        if to.address != listed.to:
            raise ConfigurationError(f"codes.test_recipients: write {listed.to} as {to.address}")


if __name__ == "__main__":
    try:
        check(load_policy())
    except ConfigurationError as fault:
        sys.exit(f"policy.toml: {fault}")
