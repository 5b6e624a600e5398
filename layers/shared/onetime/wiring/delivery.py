"""Addresses, wording, routes and providers."""

from onetime.addresses.parsing import AddressParser, parse_email
from onetime.delivery.dispatcher import Dispatcher
from onetime.delivery.history import History
from onetime.delivery.routes import Routes
from onetime.wiring.stack import once, policy, settings, table
from onetime.wording.composer import Composer
from onetime.wording.texts import Texts


@once
def addresses() -> AddressParser:
    return AddressParser(default_country=next(iter(settings().sms_countries), None))


@once
def texts() -> Texts:
    return Texts(policy().texts, policy().messages.default_locale)


@once
def composer() -> Composer:
    return Composer(texts(), policy().messages, settings().app_name)


@once
def routes() -> Routes:
    return Routes.from_parameters(settings())


@once
def dispatcher() -> Dispatcher:
    return Dispatcher(routes(), settings())


@once
def history() -> History:
    return History(table())


def phone_parser() -> None:
    """Read one number, since the library loads a country's rules on first use."""
    from onetime.addresses.phone_numbers import load_rules

    for country in settings().sms_countries[:1]:
        load_rules(country)


def email_parser() -> None:
    parse_email("someone@example.com")
