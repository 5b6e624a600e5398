"""What is typed is read as what was meant."""

import json
import unicodedata

import pytest

from onetime.accounts import shapes
from onetime.accounts.credentials import passwords
from onetime.core.building import built
from onetime.core.keys import RootKey
from onetime.core.typed_text import fold_keeping_blanks
from onetime.redeem import store
from onetime.web import dialect
from onetime_tools import project
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, codes_in

INVISIBLE = ["\u200b", "\ufe0f", "\u00ad", "\u3164", "\u034f", "\U000e0100"]
COMPOSED = "caf\u00e9 au lait 한글 2031"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


@pytest.mark.parametrize("unseen", INVISIBLE, ids=ascii)
def test_characters_that_cannot_be_seen_count_in_no_field_but_a_password(app, unseen):
    def pasted(text):
        return f"{text[:2]}{unseen}{text[2:]}{unseen}"

    def post(path, bearer=None, **fields):
        return app.post(path, {name: pasted(text) for name, text in fields.items()}, bearer=bearer)

    sent = post("/v1/codes", channel="sms", to=PHONE, purpose="sign_up", country="KR")
    checked = post("/v1/codes/check", verification_id=sent["verification_id"], code=app.code())
    assert checked["purpose"] == "sign_up"

    path = app.account(username=pasted("kim"))
    assert app.admin("GET", path + unseen)["username"] == "kim"
    assert [app.log_in(login=pasted(login)).status for login in ("kim", EMAIL)] == [200, 200]
    assert app.log_in(pasted(PASSWORD)).status == 401

    app.campaign(bound=True, max_per_subject=1, benefit="❤\ufe0f")
    first, second = codes_in(app.issue(bindings=[{"subject": pasted("pat")}, {"subject": "pat"}]))
    assert app.redeem(first, "pat")["benefit"] == "❤\ufe0f"
    assert (
        post("/v1/redemptions", ADMIN_KEY, code=first, subject="pat").outcome == "ALREADY_REDEEMED"
    )
    assert post("/v1/redemptions", ADMIN_KEY, code=second, subject="pat").outcome == "CODE_INVALID"


def test_what_format_1_stored_with_invisible_characters_is_still_found(app, monkeypatch):
    name = "kim\ufe0f"
    with monkeypatch.context() as format_1:
        format_1.setattr(shapes, "fold", fold_keeping_blanks)
        for module in (dialect, store):
            format_1.setattr(module, "visible", str)
        app.account(username=name, email=None)
        app.campaign(bound=True)
        (code,) = codes_in(app.issue(bindings=[{"subject": name, "order_id": name}]))

    assert app.me(app.log_in(login=name))["username"] == name
    app.post("/v1/recovery/sms", {"login": name, "phone": PHONE})
    assert app.redeem(code, name, order_id=name).status == 201
    assert (len(app.events("redemption.granted")), len(app.messages())) == (1, 1)


@pytest.mark.parametrize("blank", ["   ", "\t", "\u00a0\u3000", "\u200b", " \u3164 "], ids=ascii)
def test_a_blank_id_is_refused(app, blank):
    (code,) = app.coupons()
    app.campaign("bound", bound=True)

    replies = [
        app.redeem(code, blank),
        app.redeem(code, order_id=blank),
        app.link(subject=blank),
        app.issue(campaign="bound", bindings=[{"subject": blank}]),
    ]

    assert [reply.status for reply in replies] == [422] * 4


def test_a_curly_apostrophe_finds_the_same_account(app):
    app.account(email="o'neil@example.com")

    assert app.log_in(login="O’Neil@example.com").status == 200
    app.post("/v1/recovery/email", {"login": "o’neil@example.com"})
    assert app.confirm(app.token("o'neil@example.com"), password=NEW_PASSWORD).status == 200


class TestAccents:
    @pytest.mark.parametrize("chosen", [COMPOSED, DECOMPOSED], ids=["composed", "decomposed"])
    def test_a_password_logs_in_however_its_accents_are_typed(self, app, chosen):
        app.account(password=chosen)

        assert [app.log_in(typed).status for typed in (COMPOSED, DECOMPOSED)] == [200, 200]

    @pytest.mark.parametrize("chosen", [DECOMPOSED, "caf\u00e9 cre\u0300me 2031"], ids=ascii)
    def test_one_that_was_stored_as_typed_still_works(self, app, monkeypatch, chosen):
        as_typed = passwords.keyed_hash(chosen, built(RootKey))
        monkeypatch.setattr(passwords.Passwords, "hash", lambda *_: as_typed)
        app.account()

        assert app.log_in(chosen).status == 200

    def test_its_length_is_counted_in_whole_characters(self, app):
        def create(password):
            fields = {"username": "kim", "password": unicodedata.normalize("NFD", password)}
            return app.admin("POST", "/accounts", fields)

        assert create("한글비밀번호열한글자임")["reason"] == "too_short"
        assert create("".join(chr(0xAC00 + 97 * n % 11000) for n in range(128))).status == 201


LANGUAGES = "".join(
    f'[texts.{locale}.code_sms]\ntext = "{locale} {{code}}"\n'
    for locale in ("zh-Hant", "zh-Hans", "pt-BR", "ru", "he")
)


@pytest.mark.stack(LANGUAGES)
@pytest.mark.parametrize(
    ("locale", "start"),
    [
        ("zh-TW", "zh-Hant"),
        ("zh-HK", "zh-Hant"),
        ("zh", "zh-Hans"),
        ("pt", "pt-BR"),
        ("pt_PT.UTF-8", "pt-BR"),
        ("iw", "he"),
        ("zh-Hant-TW-u-ca-chinese-nu-hanidec-hc-h23", "zh-Hant"),
        ("uk", "Onetime"),
        ("not a tag!", "Onetime"),
        ("", "Onetime"),
    ],
)
def test_a_message_is_in_the_nearest_language(app, locale, start):
    app.send(locale=locale)
    app.send("+821099998888", headers={"Accept-Language": f"{locale},en;q=0.5"})

    assert [message["text"].split()[0] for message in app.messages()] == [start] * 2


@pytest.mark.parametrize(
    ("operation", "part", "name", "text", "status"),
    [
        ("get_me", "headers", "Authorization", "Bearer \ud800.a.b", 401),
        ("get_me", "headers", "Authorization", "Bearer 한.글.x", 401),
        ("get_status", "headers", "Authorization", "Bearer \udfff", 401),
        ("redeem_code", "headers", "Authorization", "Bearer a.\ud800.b", 401),
        ("send_code", "headers", "Idempotency-Key", "\ud800", 201),
        ("send_code", "headers", "Origin", "http://\ud800", 403),
        ("get_account", "pathParameters", "account_id", "\ud800", 404),
        ("show_captcha", "queryStringParameters", "action", "\ud800", 422),
    ],
    ids=ascii,
)
def test_text_that_cannot_be_encoded_is_no_fault(app, operation, part, name, text, status):
    event = json.loads((project.ROOT / "events" / f"{operation}.json").read_text())
    event[part][name] = text

    assert app.stack.invoke(operation, event)[0]["statusCode"] == status
