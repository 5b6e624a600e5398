import phonenumbers
import pytest
from phonenumbers import PhoneNumberFormat

from onetime.addresses.parsing import parse_phone
from onetime.core.errors import RefusedError
from tests.support.app import NO_ALLOWANCES, PHONE

pytestmark = pytest.mark.stack(SmsCountries="KR,US,MX,BR,JP,IE")

SPELLINGS = {
    PHONE: [
        "010-2345-6789",
        "+82 10 2345 6789",
        "+8201023456789",
        "０１０-２３４５-６７８９",
        "(+82) 10.2345.6789",
        "\u202a+82\u00a010\u20112345\u20116789\u202c",
        "+82 10\ufe0f-2345\u3164-67\u200b89",
        "0082 10 2345 6789",
        "+0082 10 2345 6789",
        "001 82 10 2345 6789",
        "tel:+82-10-2345-6789",
        "TEL:%2B821023456789",
        "tel:10-2345-6789;phone-context=+82",
        "sms:010-2345-6789?body=Hello",
        "TEL;TYPE=CELL:+82 10 2345 6789",
        "010-2345-6789 (mobile)",
        "sms:+821023456789&body=Hello",
        "Pat Lee <+82 10 2345 6789>",
    ],
    "+353850123456": ["00353 85 012 3456", "(00) 353 85 012 3456"],
    "pat@example.com": [
        "mailto:pat@example.com",
        "MAILTO:p%61t@example.com?subject=Hello",
        "Pat Lee <pat@example.com>",
        "Lee, Pat J. <pat@example.com>",
        '"김민수" <mailto:pat@example.com>',
        "Pat Lee [mailto:pat@example.com]",
        "'pat@example.com' <pat@example.com>",
        "<pat@example.com>",
        "Pat [Sales] <pat@example.com>;",
        "Pat (pat@example.com)",
        "pat@example.com (Pat Lee)",
        "EMAIL;TYPE=work:pat@example.com",
        "p\u034fat@exam\ufe0fple.com\u200e",
    ],
    "o'neil@example.com": ["o’neil@example.com", "O‘Neil@example.com"],
    "a" * 64 + "@example.com": ["A" * 64 + "@example.com"],
    "+525512345678": ["+5215512345678", "+52 55 1234 5678"],
    "kim+shop@example.com": [" Kim+shop@Example.COM ", "ｋｉｍ+shop@example.com"],
    "a@xn--bcher-kva.example.com": ["a@bücher.example.com", "a@xn--bcher-kva.example.com"],
}


@pytest.mark.stack(NO_ALLOWANCES)
@pytest.mark.parametrize(("address", "spellings"), SPELLINGS.items())
def test_every_spelling_is_one_recipient(app, address, spellings):
    for spelling in spellings:
        app.advance(600)
        assert app.send(spelling)["to"] == address
        assert app.messages()[-1]["to"] == address
        assert app.send(address).outcome == "SEND_LIMIT_EXCEEDED"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("+82 2 312 3456", "cannot take an SMS"),
        ("+1 900 234 5678", "cannot take an SMS"),
        ("+551187654321", "missing digit"),
        ("010-2345-6789 ext. 1", "only digits"),
        ("+1 800 FLOWERS", "only digits"),
        ("+999123456", "country code"),
        ("", "only digits"),
        ("0081 90 1234 5678", "with +"),
        ("102345680.0", "in full"),
        ("010-2345-680/1", "in full"),
        ("010-2345-678", "missing digit"),
        ("+82 10 2345 678", "missing digit"),
        ("tel:+821023456789;ext=1", "only digits"),
        ("010-9999-8888 <010-2345-6789>", "only digits"),
        ("a" * 65 + "@example.com", "too long"),
        ("a@example.com <b@example.com>", "cannot be delivered"),
        ("A <a@example.com>, B <b@example.com>", "cannot be delivered"),
        ("mailto:a@example.com,b@example.com", "cannot be delivered"),
        ("김@example.com", "cannot be delivered"),
        ("kim@example", "cannot be delivered"),
        ("kim@example.com\r\nBcc: x@example.com", "cannot be delivered"),
        ("a@example.com, b@example.com", "cannot be delivered"),
    ],
)
def test_an_address_that_cannot_take_the_message_is_refused(app, typed, cause):
    refused = app.send(typed)

    assert (refused.status, refused.outcome) == (422, "INVALID_RECIPIENT")
    assert cause in refused["detail"]
    is_on_record = refused["reason"] == "phone_landline"  # Support can look that number up.
    assert refused.calls == (refused.table_calls if is_on_record else [])


@pytest.mark.parametrize("default", "KR US GB JP AU BR SG ID RU MX IT IL TH HK KE".split())  # noqa: SIM905
def test_every_regions_example_mobile_is_read_as_itself_or_refused(default):
    def read(typed, country):
        try:
            return parse_phone(typed, country).value
        except RefusedError:
            return None

    refused = 0
    for region in phonenumbers.SUPPORTED_REGIONS:
        number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        if number is None:
            continue
        itself, international, national = (
            phonenumbers.format_number(number, spelling)
            for spelling in (
                PhoneNumberFormat.E164,
                PhoneNumberFormat.INTERNATIONAL,
                PhoneNumberFormat.NATIONAL,
            )
        )
        with_00 = read("00" + international[1:], default)

        assert read(international, default) == read(national, region) == itself
        assert with_00 in (itself, None), international
        refused += with_00 is None
    assert refused < len(phonenumbers.SUPPORTED_REGIONS) / 8


@pytest.mark.stack(SmsCountries="KR,GB")
def test_00_is_read_as_plus(app):
    assert app.send("0044 7400 123456")["to"] == "+447400123456"


def test_a_national_number_can_name_its_country(app):
    assert app.send("(202) 555-0143", country="us")["to"] == "+12025550143"


@pytest.mark.parametrize("number", ["+447400123456", "+18762101234"], ids=["GB", "JM shares +1"])
def test_sms_goes_only_to_listed_countries(app, number):
    refused = app.send(number)

    assert (refused.status, refused.outcome) == (403, "DESTINATION_NOT_ALLOWED")
    assert refused.calls == refused.table_calls


@pytest.mark.stack(SmsCountries="", EmailSender="")
@pytest.mark.parametrize("to", [PHONE, "kim@example.com"])
def test_a_stack_sends_nowhere_until_it_is_told_where(app, to):
    assert app.send(to).outcome == "DESTINATION_NOT_ALLOWED"
