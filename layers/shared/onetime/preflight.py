"""Checks the policy when the layer is built, so that a bad value never fails a request."""

import sys

from onetime.accounts.temporary_password import LONG_DIGITS
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.core.channels import Channel
from onetime.core.errors import ConfigurationError, RefusedError
from onetime.core.limits import Limit
from onetime.core.policy import Policy, load_policy
from onetime.wording.composer import Composer
from onetime.wording.texts import Texts


def check(policy: Policy) -> None:
    """Raise ConfigurationError for what a policy of the right shape can still get wrong."""
    _check_limits(policy)
    _check_texts(policy)
    _check_test_recipients(policy)


def _check_limits(policy: Policy) -> None:
    if unknown := policy.limits.keys() - set(Limit):
        raise ConfigurationError(f"limits.{min(unknown)}: there is no such limit")
    if missing := set(Limit) - policy.limits.keys():
        raise ConfigurationError(f"limits.{min(missing)}: it is missing")


def _check_texts(policy: Policy) -> None:
    texts = Texts(policy.texts, policy.messages.default_locale)
    texts.validate()

    composer = Composer(texts, policy.messages, app_name="")
    phone, codes, recovery = Address.phone(""), policy.codes.sms, policy.recovery
    for locale in texts.locales:
        composer.code(Channel.SMS, phone, [locale], "0" * (codes.digits + 4), life=codes.life)
        composer.temporary_password(phone, [locale], "0" * LONG_DIGITS, life=recovery.life)
        composer.notice(phone, [locale], "phone_changed")
        composer.notice(phone, [locale], "password_changed")


def _check_test_recipients(policy: Policy) -> None:
    for listed in policy.codes.test_recipients:
        try:
            to = AddressParser(default_country=None).either(listed.to)
        except RefusedError as error:
            raise ConfigurationError(f"codes.test_recipients: {listed.to}: {error}") from None
        if to.value != listed.to:
            raise ConfigurationError(f"codes.test_recipients: write {listed.to} as {to.value}")


if __name__ == "__main__":
    try:
        check(load_policy())
    except ConfigurationError as fault:
        sys.exit(f"policy.toml: {fault}")
