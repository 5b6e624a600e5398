"""Wording, routes and providers."""

from functools import cache

from onetime.core.channels import Channel
from onetime.delivery.destinations import Destinations
from onetime.delivery.dispatcher import Dispatcher
from onetime.delivery.history import History
from onetime.delivery.routes import Routes
from onetime.providers.port import Context, secret_name
from onetime.wiring.stack import clock, once, policy, root_key, secret, settings, table
from onetime.wording.composer import Composer
from onetime.wording.texts import Texts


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
def dispatcher() -> Dispatcher:
    @cache  # Each keeps its credentials for a few minutes.
    def context_for(name: str) -> Context:
        credentials = secret(secret_name(settings().stack_name, name))
        return Context(name, settings(), credentials, root_key(), clock())

    return Dispatcher(routes(), context_for, clock())


@once
def destinations() -> Destinations:
    return Destinations(routes(), table(), clock())


@once
def history() -> History:
    return History(table())


def warm_up_mailing() -> None:
    dispatcher().warm_up(Channel.EMAIL, "")
