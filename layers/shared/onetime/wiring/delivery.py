"""Wording, routes and providers."""

from functools import cache

from onetime.core.channels import Channel
from onetime.delivery.admission import Admission
from onetime.delivery.destinations import Destinations, Routes
from onetime.delivery.sender import Sender
from onetime.delivery.shortages import Shortages
from onetime.providers.port import Context, secret_name
from onetime.wiring.abuse import refusals, send_limits
from onetime.wiring.stack import clock, once, policy, root_key, secret, settings, table
from onetime.wording.composer import Composer
from onetime.wording.texts import Texts

_READS_OF_ONE_ITEM = 2000  # A second. DynamoDB allows 3,000.


@once
def texts() -> Texts:
    return Texts(policy().texts, policy().messages.default_locale)


@once
def composer() -> Composer:
    return Composer(texts(), policy().messages, settings().app_name)


@once
def routes() -> Routes:
    return Routes.of(policy(), settings())


@once
def sender() -> Sender:
    @cache  # Each keeps its credentials for a few minutes.
    def context_for(name: str) -> Context:
        credentials = secret(secret_name(settings().stack_name, name))
        return Context(name, settings(), credentials, root_key(), clock())

    return Sender(destinations(), send_limits(), context_for, table(), root_key(), clock())


@once
def destinations() -> Destinations:
    is_busy = settings().sends_per_second > _READS_OF_ONE_ITEM
    return Destinations(routes(), table(), clock(), controls_kept_for=2 if is_busy else 0)


@once
def shortages() -> Shortages:
    return Shortages(send_limits(), table())


@once
def admission() -> Admission:
    return Admission(destinations(), send_limits(), refusals(), shortages(), table())


def warm_up_mailing() -> None:
    sender().warm_up(Channel.EMAIL, "")
