"""Reading phone numbers and e-mail addresses."""

from onetime.addresses.parsing import AddressParser, parse_email
from onetime.wiring.stack import once, settings


@once
def addresses() -> AddressParser:
    return AddressParser(default_country=next(iter(settings().sms_countries), None))


def warm_up_phones() -> None:
    """Read one number, since the library loads a country's rules on first use."""
    from onetime.addresses.phone_numbers import load_rules

    for country in settings().sms_countries[:1]:
        load_rules(country)


def warm_up_emails() -> None:
    parse_email("someone@example.com")
