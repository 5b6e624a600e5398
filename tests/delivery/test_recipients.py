import pytest

from tests.support.app import PHONE

pytestmark = pytest.mark.stack(SmsCountries="KR,US,MX,BR")

SPELLINGS = {
    PHONE: [
        "010-2345-6789",
        "+82 10 2345 6789",
        "+8201023456789",
        "０１０-２３４５-６７８９",
        "(+82) 10.2345.6789",
        "\u202a+82\u00a010\u20112345\u20116789\u202c",
    ],
    "+525512345678": ["+5215512345678", "+52 55 1234 5678"],
    "kim+shop@example.com": [" Kim+shop@Example.COM ", "ｋｉｍ+shop@example.com"],
    "a@xn--bcher-kva.example.com": ["a@bücher.example.com", "a@xn--bcher-kva.example.com"],
}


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
    assert refused.calls == []


def test_a_national_number_can_name_its_country(app):
    assert app.send("(202) 555-0143", country="us")["to"] == "+12025550143"


@pytest.mark.parametrize("number", ["+447400123456", "+18762101234"], ids=["GB", "JM shares +1"])
def test_sms_goes_only_to_listed_countries(app, number):
    refused = app.send(number)

    assert (refused.status, refused.outcome, refused.calls) == (403, "DESTINATION_NOT_ALLOWED", [])


@pytest.mark.stack(SmsCountries="", EmailSender="")
@pytest.mark.parametrize("to", [PHONE, "kim@example.com"])
def test_a_stack_sends_nowhere_until_it_is_told_where(app, to):
    assert app.send(to).outcome == "DESTINATION_NOT_ALLOWED"
