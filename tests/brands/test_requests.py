"""A request names its brand, which changes how its message looks and nothing else."""

import base64
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from twilio.base.exceptions import TwilioRestException
from twilio.rest import Client

from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, PHONE, PROVIDERS, TWILIO_SERVICE, basic, claims_in
from tests.support.brands import (
    PARTNER,
    PARTNER_HASH,
    PARTNER_SERVICE,
    SHOP,
    SHOP_HASH,
    logo_in,
    with_brands,
)
from tests.support.faults import requests_of
from tests.support.permissions import statements_of

pytestmark = with_brands()


def test_each_brand_has_its_own_sms_mail_and_proof(app):
    for brand in (None, "partner"):
        sent = app.send(brand=brand)
        verified = app.check(sent)
        app.send(EMAIL, brand=brand)
        app.advance(5)

        body = {"proof": verified["proof"], "purpose": "verify"}
        consumed = app.admin("POST", "/proofs/consume", body)
        in_the_proof = claims_in({"token": verified["proof"]})["brand"]
        assert {verified["brand"], in_the_proof, consumed["brand"]} == {brand or "default"}

    (shop, partner), mails = app.messages(PHONE), app.messages(EMAIL)
    assert shop["text"] == "Acorn code: {0}\n@acorn.example #{0} {1}".format(
        shop["code"], SHOP_HASH
    )
    assert partner["text"] == f"Oak Pro code: {partner['code']}\n{PARTNER_HASH}"
    assert [mail["from"] for mail in mails] == [SHOP, PARTNER]
    assert [logo_in(mail["html"]).size for mail in mails] == [(400, 100), (64, 64)]
    assert ["#0f766e" in mail["html"] for mail in mails] == [True, False]


def test_brands_share_a_numbers_window(app):
    for brand in ("default", "partner", "default"):
        assert app.send(brand=brand).outcome == 201
        app.advance(5)

    ours, theirs = app.send(), app.send(brand="partner")

    assert ours.outcome == "SEND_LIMIT_EXCEEDED"
    assert theirs.everything == ours.everything  # So nobody learns which app a number uses.


@with_brands(SmsPerHour="5")
def test_brands_share_the_budget(app):
    brands = ["default", "partner"] * 3
    sent = [app.send(f"+82102345678{n}", brand=b, bearer=ADMIN_KEY) for n, b in enumerate(brands)]

    assert [reply.outcome for reply in sent] == [201] * 4 + ["RATE_LIMITED"] * 2


def test_a_resend_keeps_its_verification_only_within_its_brand(app):
    owners = app.send(brand="partner")
    app.advance(5)
    assert app.send(brand="partner")["verification_id"] == owners["verification_id"]
    app.advance(5)

    app.send(ip="192.0.2.1")  # A stranger's, whose code the owner then types.

    assert app.check(owners).outcome == "EXPIRED"


def test_a_retry_is_the_same_send_and_another_brand_is_another_request(app):
    first = app.send(brand="partner", key="k")

    assert app.send(brand="partner", key="k").json == first.json
    assert app.send(key="k").outcome == "IDEMPOTENCY_CONFLICT"


@pytest.mark.parametrize("brand", ["nobody", "Partner", ""])
def test_an_unknown_brand_is_refused_by_every_request_that_takes_one(app, brand):
    path = app.account()
    replies = [
        app.send(brand=brand),
        app.link(brand=brand),
        app.post("/v1/accounts", {"email": EMAIL, "brand": brand}),
        app.post("/v1/recovery/email", {"login": EMAIL, "brand": brand}),
        app.admin("POST", "/accounts", {"username": "lee", "brand": brand}),
        app.admin("PATCH", path, {"brand": brand}),
        app.admin("POST", "/authenticators", {"subject": "1", "label": "kim", "brand": brand}),
    ]
    app.drain()

    assert {(reply.status, reply["detail"][:7]) for reply in replies} == {(422, "`brand`")}
    assert app.messages() == []


@pytest.mark.parametrize(
    ("brand", "locale", "name"),
    [
        ("default", "ja-JP", "エイコーン"),
        ("default", "ko", "Acorn"),
        ("partner", "ko", "오크 프로"),
        ("partner", "ja", "Oak Pro"),
    ],
)
def test_the_name_is_in_the_messages_language(app, brand, locale, name):
    app.send(EMAIL, brand=brand, locale=locale)

    (mail,) = app.messages()
    assert name in mail["subject"]
    assert mail["from"].startswith(f"{name} <")


@pytest.mark.stack(
    """[messages]\ndefault_locale = "ko"\nandroid_app_hash = "FA+9qCX9VSu"
    [brands]\ndefault.name.en = "Shop"\nbare = {}\nweb = { android_app_hash = "" }""",
    AppName="가게",
)
def test_what_a_brand_leaves_out_is_the_stacks(app):
    asked = [("default", "ko"), ("default", "fr"), ("bare", "en"), ("web", "en")]
    for number, (brand, locale) in enumerate(asked):
        app.send(f"+82102345678{number}", brand=brand, locale=locale)

    assert [sms["text"].replace(sms["code"], "0") for sms in app.messages()] == [
        "[가게] 인증번호 0\nFA+9qCX9VSu",
        "Code Shop : 0\nFA+9qCX9VSu",
        "가게 code: 0\nFA+9qCX9VSu",
        "가게 code: 0",
    ]


@with_brands(
    'texts.en.code_mail.subject = "Pro code"\n'
    '[texts.en.code_mail]\nsubject = "Our code"\noutro = "Bye from {app}"'
)
def test_a_brands_texts_lie_over_the_teams(app):
    app.send(EMAIL, brand="partner")
    app.send("lee@example.com")

    assert [(m["subject"], m["text"].split("\n")[-1]) for m in app.messages()] == [
        ("Pro code", "Bye from Oak Pro"),
        ("Our code", "Bye from Acorn"),
    ]


@with_brands('link_url = "https://oak.example/{locale}/confirm"')
def test_a_link_opens_its_brands_address(app):
    app.link(brand="partner", locale="ja")
    app.link("lee@example.com", "user-2", locale="ja")

    token, shops = app.token(), app.token("lee@example.com")
    assert [mail["link"] for mail in (*app.messages(EMAIL), *app.messages("lee@example.com"))] == [
        f"https://oak.example/ja/confirm#token={token}",
        f"{app.stack.url}/verify-email?locale=ja#token={shops}",
    ]
    assert app.confirm(token)["status"] == "VERIFIED"


@pytest.mark.parametrize(
    ("asked", "shown"),
    [("ko", "ko"), ("en", "en"), ("zh-CN", "zh-hans"), ("it", "en"), (None, "es")],
)
def test_a_links_page_has_its_mails_brand_and_language(app, asked, shown):
    app.link(brand="partner", locale=asked)
    app.drain()

    link = urlsplit(app.messages()[0]["link"])
    page = app.get(f"{link.path}?{link.query}", headers={"Accept-Language": "es"})

    assert f'<html lang="{shown}"' in page.text
    assert logo_in(page.text).size == (64, 64)
    assert "img-src data:;" in page.headers["Content-Security-Policy"]


@pytest.mark.stack('[messages]\ndefault_locale = "ja"')
def test_a_mail_in_the_teams_own_default_language_opens_in_it(app):
    app.link()
    app.drain()

    assert "/verify-email?locale=ja#token=" in app.messages()[0]["link"]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("locale=ko&brand=partner%23token=" + "a" * 43, "오크 프로"),
        ("brand=gone", "Acorn"),
        ("brand=%3Cscript%3E&locale=%22" + "x" * 500, "Acorn"),
    ],
)
def test_a_mangled_link_or_one_of_a_removed_brand_still_opens(app, query, name):
    page = app.get(f"/verify-email?{query}")

    assert f"<title>{name}</title>" in page.text
    assert "a" * 43 not in page.text + str(app.logs)


@with_brands(TurnstileSiteKey="site", TurnstileSecretKey="secret")
def test_the_captcha_page_takes_a_brand(app):
    page = app.get("/captcha?action=send_code&brand=partner&locale=ko&utm_source=x")

    assert "<title>오크 프로</title>" in page.text
    assert "--accent: #fee500; --on-accent: #000000" in page.text
    assert app.get("/captcha?action=send_code&brand=nobody").status == 422


def test_a_subjects_authenticator_is_issued_by_the_brand(app):
    body = {"subject": "1", "label": "kim", "brand": "partner"}

    uri = app.admin("POST", "/authenticators", body)["uri"]

    assert parse_qs(urlsplit(uri).query)["issuer"] == ["Oak Pro"]


def test_the_functions_may_send_from_each_brands_address_and_no_other(app):
    (mailing,) = (
        s for s in statements_of(app.stack.template, "send_code") if "ses:SendEmail" in s["Action"]
    )

    allowed = mailing["Condition"]["StringEqualsIfExists"]["ses:FromAddress"]
    assert allowed == ["verify@example.com", "hello@oak.example"]


@with_brands(f'{PROVIDERS}\n[routes]\nemail.default = ["own"]')
def test_a_teams_own_function_is_given_the_brand_its_sender_and_its_logo(app):
    given = requests_of(app, "lambda:", lambda: app.send(EMAIL, brand="partner")).request.get_json(
        force=True
    )

    assert (given["brand"], f"{given['sender_name']} <{given['sender']}>") == ("partner", PARTNER)
    assert base64.b64decode(given["logo"]).startswith(b"\x89PNG")
    assert 'src="cid:logo"' in given["html"]


class TestTwilio:
    def start(self, app, service, **form):
        data, headers = urlencode({"To": PHONE, "Channel": "sms", **form}), basic(ADMIN_KEY)
        return app.post(f"{service}/Verifications", data=data, headers={"Authorization": headers})

    def test_a_service_stands_for_a_brand_and_shares_the_window(self, served):
        client = Client("AC" + "0" * 32, ADMIN_KEY)
        client.verify.base_url = served.stack.url
        shop, partner = map(client.verify.v2.services, [TWILIO_SERVICE[-34:], PARTNER_SERVICE])

        for service, name in ((shop, "Acorn"), (partner, "Oak Pro"), (partner, "오크 프로")):
            service.verifications.create(to=PHONE, channel="sms", custom_friendly_name=name)
            served.advance(5)
        with pytest.raises(TwilioRestException) as refused:
            shop.verifications.create(to=PHONE, channel="sms")
        partner.verifications.create(to=EMAIL, channel="email", app_hash=PARTNER_HASH)

        texts = [sms["text"] for sms in served.messages(PHONE)]
        assert [(text[:3], text[-11:]) for text in texts[:2]] == [
            ("Aco", SHOP_HASH),
            ("Oak", PARTNER_HASH),
        ]
        assert refused.value.code == 60203
        assert served.messages(EMAIL)[0]["from"] == PARTNER
        assert partner.verification_checks.create(to=PHONE, code=served.code(PHONE)).valid

    @pytest.mark.parametrize(
        "form", [{"AppHash": SHOP_HASH}, {"CustomFriendlyName": "Acorn"}, {"Brand": "default"}]
    )
    def test_a_request_cannot_ask_for_another_brands_settings(self, app, form):
        reply = self.start(app, f"/v2/Services/{PARTNER_SERVICE}", **form)

        assert (reply.status, reply["code"]) == (400, 60200)
