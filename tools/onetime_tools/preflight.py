"""Checks the policy when the layer is built, so that a bad value never fails a request."""

import re
import sys
from itertools import chain
from typing import Any

import phonenumbers
from pydantic import ValidationError

from onetime.accounts.temporary_password import LONG_DIGITS
from onetime.addresses.address import Address
from onetime.addresses.parsing import AddressParser
from onetime.core import aws
from onetime.core.channels import AddressKind, Channel
from onetime.core.errors import ConfigurationError, RefusedError
from onetime.core.policy import Limit, Policy, load_policy
from onetime.delivery.destinations import DEFAULT, route_named
from onetime.providers.port import provider_of_kind
from onetime.wording.composer import Composer
from onetime.wording.texts import SMS_TOPICS, Texts


def check(policy: Policy) -> None:
    """Raise ConfigurationError for what a policy of the right shape can still get wrong."""
    _check_limits(policy)
    _check_routes(policy)
    _check_texts(policy)
    _check_voices(policy)
    _check_test_recipients(policy)


def _check_limits(policy: Policy) -> None:
    if unknown := policy.limits.keys() - set(Limit):
        raise ConfigurationError(f"limits.{min(unknown)}: there is no such limit")
    if missing := set(Limit) - policy.limits.keys():
        raise ConfigurationError(f"limits.{min(missing)}: it is missing")


def _check_routes(policy: Policy) -> None:
    for name, options in policy.providers.items():
        _check_provider(name, options)
    for country in policy.country_budgets:
        _require_country(f"country_budgets.{country}", country)
    channels = {channel.value: channel for channel in Channel}
    for name, by_country in policy.routes.items():
        if name not in channels:
            raise ConfigurationError(f"routes.{name}: the channels are {', '.join(channels)}")
        for country, providers in by_country.items():
            _check_route(policy, channels[name], country, providers)


def _check_provider(name: str, options: dict[str, Any]) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
        raise ConfigurationError(f"providers.{name}: a name is 1 to 32 letters, digits, _ and -")
    kinds = sorted({kind for channel in Channel for kind in channel.providers})
    if options.get("kind") not in kinds:
        raise ConfigurationError(f"providers.{name}.kind: it is one of {', '.join(kinds)}")
    model = provider_of_kind(options["kind"]).Options
    try:
        model.model_validate({key: value for key, value in options.items() if key != "kind"})
    except ValidationError as error:
        fault = error.errors()[0]
        setting, problem = str(fault["loc"][0]), fault["msg"]
        if (field := model.model_fields.get(setting)) is None:
            known = ", ".join(model.model_fields)
            problem = f"this kind takes only {known}. Credentials belong in Secrets Manager"
        elif fault["type"] == "string_pattern_mismatch" and field.examples:
            problem = f"it is written like {field.examples[0]}"
        raise ConfigurationError(f"providers.{name}.{setting}: {problem}") from None


def _check_route(policy: Policy, channel: Channel, country: str, providers: list[str]) -> None:
    where = f"routes.{channel}.{country}"
    if country != DEFAULT:
        if channel.address_kind is not AddressKind.PHONE:
            raise ConfigurationError(f"{where}: mail has no country, so name its route `default`")
        _require_country(where, country)
    if len(set(providers)) < len(providers):
        raise ConfigurationError(f"{where}: it names a provider twice")
    for name in providers:
        if name not in policy.providers:
            raise ConfigurationError(f"{where}: there is no [providers.{name}]")
        route = route_named(name, policy)
        if route.kind not in channel.providers:
            raise ConfigurationError(
                f"{where}: {name} is of the kind {route.kind}, which cannot carry {channel}"
            )
        options = provider_of_kind(route.kind).Options.model_validate(route.options)
        if obstacle := options.obstacle(channel, country):
            raise ConfigurationError(f"{where}: {name} {obstacle}")


def _require_country(where: str, country: str) -> None:
    if country not in phonenumbers.SUPPORTED_REGIONS:
        raise ConfigurationError(f"{where}: a country is its ISO code in capitals, such as GB")


def _check_texts(policy: Policy) -> None:
    texts = Texts.build(policy)
    texts.validate()

    composer = Composer(texts, policy.messages, app_name="")
    phone, codes, recovery = Address.phone(""), policy.codes.sms, policy.recovery
    for locale in texts.locales:
        composer.code(Channel.SMS, phone, [locale], "0" * (codes.digits + 4), life=codes.life)
        composer.temporary_password(phone, [locale], "0" * LONG_DIGITS, life=recovery.life)
        for topic in SMS_TOPICS:
            composer.notice(phone, [locale], topic)


def _check_voices(policy: Policy) -> None:
    """A team's own function may have other voices, so only End User Messaging's are known."""
    callers = chain.from_iterable(policy.routes.get(Channel.VOICE, {}).values())
    if not any(route_named(name, policy).kind == "end_user_messaging" for name in callers):
        return
    voices = aws.session().get_service_model("pinpoint-sms-voice-v2").shape_for("VoiceId")
    known = voices.metadata["enum"]
    for locale, texts in policy.texts.items():
        if texts.get("code_call", {}).get("voice", known[0]).upper() not in known:
            where = f"texts.{locale}.code_call.voice"
            raise ConfigurationError(f"{where}: it is one of {', '.join(known)}")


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
        sys.exit(f"The policy is refused: {fault}")
