import pytest

from onetime.core.policy import read_toml
from onetime.wording.brands import DEFAULT_LAYOUT
from onetime.wording.texts import CATALOGUE
from onetime_tools import preflight
from tests.support.app import EMAIL, NEW_PASSWORD, PHONE, US_PHONE

FILES = {file.stem: file for file in DEFAULT_LAYOUT.with_name("languages").glob("*.toml")}


@pytest.mark.parametrize("locale", ["en", "ko", "ja", "es", "zh-Hans"])
def test_five_languages_have_every_text(locale):
    texts = read_toml(FILES[locale])

    assert {name: set(parts) for name, parts in texts.items()} == {
        name: set(parts) for name, parts in CATALOGUE.items()
    }


def test_the_texts_that_ship_meet_the_rules_for_a_teams_own():
    texts = {locale: read_toml(file) for locale, file in FILES.items()}
    calls = {"kind": "end_user_messaging", "origination": "+12025550100"}
    settings = {
        "texts": texts,
        "providers": {"calls": calls},
        "routes": {"voice": {"US": ["calls"]}},
    }

    assert preflight.prepare(settings).policy.texts == texts


@pytest.mark.stack(AppName="My Shop")
def test_a_stack_with_no_brands_sends_its_plain_texts(app):
    app.send()
    app.send(US_PHONE, locale="ko")
    app.send(EMAIL)
    app.link("lee@example.com")
    app.drain()

    english, korean, code, link = app.messages()
    assert english["text"] == f"My Shop code: {english['code']}"
    assert korean["text"] == f"[My Shop] 인증번호 {korean['code']}"
    assert code["subject"] == "Your My Shop verification code"
    assert code["text"].split("\n\n") == [
        "Enter this code to continue. It works once, within 10 minutes.",
        code["code"],
        "If you did not ask for it, ignore this mail. Never share the code with anyone.",
    ]
    assert link["text"].split("\n\n")[:2] == [
        "Confirm that this address is yours to continue with My Shop.",
        f"{app.stack.url}/verify-email#token={app.token('lee@example.com')}",
    ]
    assert {code["from"], link["from"]} == {"My Shop <verify@example.com>"}
    assert "<img" not in code["html"] + link["html"]


def test_machine_translations_say_so():
    unmarked = {
        n for n, file in FILES.items() if "Machine-translated" not in file.read_text("utf-8")
    }

    assert unmarked == {"en", "ko"}


@pytest.mark.parametrize(
    ("locale", "word"), [("ja", "パスワード"), ("es-MX", "contraseña"), ("zh-CN", "密码")]
)
def test_a_whole_recovery_is_in_one_language(app, locale, word):
    app.account(locale=locale)

    app.post("/v1/recovery/sms", {"login": EMAIL, "phone": PHONE})
    app.post("/v1/recovery/email", {"login": EMAIL})
    app.confirm(app.token(), password=NEW_PASSWORD)
    app.drain()

    assert [word in message["text"].lower() for message in app.messages()] == [True] * 3


@pytest.mark.stack(
    'texts.ja.confirm_mail.button = "進む"\ntexts.zh.confirm_mail.subject = "我们自己的"'
)
def test_a_teams_texts_lie_over_a_language_that_ships(app):
    app.link(locale="ja")
    app.link("lee@example.com", "user-2", locale="zh-CN")
    app.drain()

    (japanese,), (chinese,) = app.messages(EMAIL), app.messages("lee@example.com")
    assert "進む" in japanese["html"]
    assert japanese["subject"] == read_toml(FILES["ja"])["confirm_mail"]["subject"]
    assert chinese["subject"] == "我们自己的"
    assert read_toml(FILES["zh-Hans"])["link_mail"]["copy"] in chinese["html"]
    assert read_toml(FILES["zh-Hans"])["confirm_mail"]["button"] in chinese["html"]


@pytest.mark.parametrize(
    ("locale", "start"),
    [
        pytest.param(
            "es", "Movil Facil y Mas: ", marks=pytest.mark.stack(AppName="Móvil Fácil y Más")
        ),
        pytest.param("es", "どんぐりペイ: ", marks=pytest.mark.stack(AppName="どんぐりペイ")),
        pytest.param(
            "es",
            "Acorn: ",
            marks=pytest.mark.stack(
                f'brands.default.name = {{ en = "Acorn", es = "{"가" * 20}" }}'
            ),
        ),
        pytest.param(
            "ja",
            "【Onetime】",
            marks=pytest.mark.stack('messages.android_app_hash = "FA+9qCX9VSu"'),
        ),
    ],
)
def test_a_notice_keeps_the_name_where_there_is_room(app, locale, start):
    path = app.account(email=None, locale=locale)

    app.admin("POST", f"{path}/secure")
    app.drain()

    assert app.messages()[0]["text"].startswith(start)
