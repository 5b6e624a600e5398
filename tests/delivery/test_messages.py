import pytest

from onetime.wording.composer import fits
from tests.support.app import EMAIL

AUTOFILL = '[messages]\nautofill_host = "example.com"\nandroid_app_hash = "FA+9qCX9VSu"'


@pytest.mark.parametrize(
    ("fields", "accept", "word"),
    [
        ({}, "", "code"),
        ({}, "ko-KR,ko;q=0.9", "인증번호"),
        ({}, "it, en;q=0.5, ko;q=0.8", "인증번호"),
        ({}, "ko;q=0, it", "code"),
        ({}, ";;q=1.2.3,*", "code"),
        ({"locale": "ko_KR"}, "en", "인증번호"),
        ({"locale": "xx"}, "", "code"),
    ],
)
def test_a_message_is_in_the_callers_language(app, fields, accept, word):
    app.send(headers={"Accept-Language": accept}, **fields)

    assert word in app.messages()[0]["text"]


@pytest.mark.stack('[texts.it.code_mail]\nsubject = "Il tuo codice {app}"')
def test_a_team_can_add_a_language_one_text_at_a_time(app):
    app.send(EMAIL, locale="it-CH")

    (mail,) = app.messages()
    assert mail["subject"] == "Il tuo codice Onetime"
    assert "within 10 minutes" in mail["text"]


@pytest.mark.parametrize("locale", ["en", "ko"])
def test_a_mail_has_the_code_in_both_bodies_and_not_in_its_subject(app, locale):
    app.send(EMAIL, locale=locale)

    (mail,) = app.messages()
    assert mail["code"] in mail["html"]
    assert f'lang="{locale}"' in mail["html"]
    assert mail["code"] not in mail["subject"]


@pytest.mark.stack(AppName="<b>{code}</b> & Co")
def test_an_app_name_stays_text(app):
    app.send(EMAIL)

    (mail,) = app.messages()
    assert mail["subject"] == "Your <b>{code}</b> & Co verification code"
    assert "&lt;b&gt;{code}&lt;/b&gt; &amp; Co" in mail["html"]
    assert "<b>" not in mail["html"]


@pytest.mark.stack(
    AUTOFILL, AppName="아주 길고 긴 이름을 가진 우리 동네 온라인 장보기 서비스 주식회사"
)
@pytest.mark.parametrize("locale", ["en", "ko"])
def test_a_long_name_gives_way_to_the_origin_line_and_the_app_hash(app, locale):
    sent = app.send(locale=locale)

    text = app.messages()[0]["text"]
    assert text.endswith(f"\n@example.com #{app.code()} FA+9qCX9VSu")
    assert "아주 길고" in text
    assert len(text) <= 70
    assert len(text.encode()) <= 140
    assert app.check(sent).status == 200


@pytest.mark.parametrize(
    ("longest", "retriever"),
    [
        ("a" * 160, False),
        ("€" * 80, False),
        ("가" * 70, False),
        ("😀" * 35, False),
        ("a" * 140, True),
        ("가" * 46 + "aa", True),
    ],
)
def test_the_size_of_one_segment_depends_on_the_alphabet(longest, retriever):
    assert fits(longest, for_sms_retriever=retriever)
    assert not fits(longest + "a", for_sms_retriever=retriever)


TRANSLATED = ["ar", "de", "es", "fr", "hi", "id", "ja", "pt", "ru", "vi", "zh-CN", "zh-TW"]


@pytest.mark.stack(
    '[messages]\nautofill_host = "login.example.com"\nandroid_app_hash = "FA+9qCX9VSu"'
)
def test_the_code_sms_and_mail_come_in_twelve_more_languages(app):
    for number, locale in enumerate(["en", *TRANSLATED]):
        for to in (f"+8210{2000 + number}0000", f"person{number}@example.com"):
            assert app.check(app.send(to, locale=locale)).status == 200

    mails = [message for message in app.messages() if message["subject"]]
    assert len({mail["subject"] for mail in mails}) == 13
    assert ['dir="rtl"' in mail["html"] for mail in mails] == [False, True] + [False] * 11
    texts = [message["text"] for message in app.messages() if not message["subject"]]
    assert all("Onetime" in text and fits(text) for text in texts)
    assert not any(text.startswith("Onetime code") for text in texts[1:])


def test_a_message_that_a_language_lacks_is_in_the_next_one_that_is_wanted(app):
    french_then_korean = {"Accept-Language": "fr, ko;q=0.8"}
    app.link(headers=french_then_korean)
    app.drain()

    assert "링크는" in app.messages()[0]["text"]
    assert '<html lang="ko"' in app.get("/verify-email", headers=french_then_korean).text
    assert '<html lang="en"' in app.get("/verify-email", headers={"Accept-Language": "fr"}).text
